#include <string>

#include <algorithm>
#include <span>

#include "bindings/convert.hpp"
#include "rows/key_index.hpp"

namespace ols::python {

namespace {

using Codes = py::array_t<std::int32_t>;

// `code_of` takes a whole number or a text. `spell` turns any other object into text or None.
template <class CodeOf>
std::int32_t code_of_object(const py::handle& key, const py::function& spell,
                            const CodeOf& code_of) {
  if (PyLong_Check(key.ptr()) != 0) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(key.ptr(), &overflow);
    if (overflow == 0) return code_of(number);
  }
  const py::object text =
      PyUnicode_Check(key.ptr()) != 0 ? py::reinterpret_borrow<py::object>(key) : spell(key);
  if (text.is_none()) return -1;
  Py_ssize_t size = 0;
  if (const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size))
    return code_of(std::string_view(bytes, size));
  PyErr_Clear();
  const auto bytes = text.attr("encode")("utf-8", "surrogatepass").cast<std::string>();
  return code_of(std::string_view(bytes));
}

// `keys` holds int64 values or objects.
template <class CodeOf>
Codes codes_of(const KeyIndex& index, const py::array& keys, const py::function& spell,
               const CodeOf& code_of) {
  if (keys.ndim() != 1) throw py::value_error("the keys must have one axis");
  const Index count = keys.shape(0);
  Codes codes(count);
  std::int32_t* out = codes.mutable_data();
  if (keys.dtype().kind() == 'O') {
    for (const py::handle key : keys.attr("tolist")()) *out++ = code_of_object(key, spell, code_of);
    return codes;
  }
  constexpr Index kAhead = 16;
  const auto numbers = keys.cast<py::array_t<std::int64_t, kPacked>>();
  const std::int64_t* data = numbers.data();
  for (Index i = 0; i < count; ++i) {
    if (i + kAhead < count) index.expect(data[i + kAhead]);
    out[i] = code_of(data[i]);
  }
  return codes;
}

py::tuple add(KeyIndex& index, const py::array& keys, const py::function& spell) {
  const Index before = index.size();
  if (keys.dtype().kind() == 'O') {
    // Text may spell serial numbers too.
    index.reserve(keys.size(), keys.size() + 1);
  } else if (keys.size() > 0) {
    const auto numbers = keys.cast<py::array_t<std::int64_t, kPacked>>();
    index.reserve(keys.size(), static_cast<std::uint64_t>(
                                   std::ranges::max(std::span(numbers.data(), numbers.size()))) +
                                   1);
  }
  const Codes codes = codes_of(index, keys, spell, [&](auto key) { return index.add(key); });
  return py::make_tuple(codes, to_array(first_positions(codes.data(), before, index.size())));
}

Codes find(const KeyIndex& index, const py::array& keys, const py::function& spell) {
  return codes_of(index, keys, spell, [&](auto key) { return index.find(key); });
}

}  // namespace

void bind_keys(const py::module_& module) {
  py::class_<KeyIndex>(module, "KeyIndex").def(py::init<>()).def("add", add).def("find", find);
}

}  // namespace ols::python
