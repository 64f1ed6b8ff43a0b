// Category codes from fixed-width values and from text, read in place through Arrow's C interface.
#include <deque>
#include <limits>
#include <string_view>

#include "bindings/convert.hpp"
#include "rows/encoder.hpp"

namespace ols::python {

namespace {

// The binary layout of these three is fixed by the Arrow C data and stream interfaces.
struct Schema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t child_count;
  Schema** children;
  Schema* dictionary;
  void (*release)(Schema*);
  void* private_data;
};

struct Chunk {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t buffer_count;
  std::int64_t child_count;
  const char** buffers;
  Chunk** children;
  Chunk* dictionary;
  void (*release)(Chunk*);
  void* private_data;
};

struct Stream {
  int (*get_schema)(Stream*, Schema*);
  int (*get_next)(Stream*, Chunk*);
  const char* (*get_last_error)(Stream*);
  void (*release)(Stream*);
  void* private_data;
};

template <class T>
struct Owned : T {
  Owned() : T{} {}
  Owned(const Owned&) = delete;
  Owned(Owned&&) = delete;
  Owned& operator=(const Owned&) = delete;
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

template <class T>
T read(const char* at) {
  T value;
  std::memcpy(static_cast<void*>(&value), at, sizeof(T));
  return value;
}

// Each of these gives a function from a chunk's row to its text.
template <class Offset>
auto text_by_offsets(const Chunk& chunk) {
  return [offsets = chunk.buffers[1], data = chunk.buffers[2]](Index row) {
    const auto start = read<Offset>(offsets + row * sizeof(Offset));
    return std::string_view(data + start,
                            read<Offset>(offsets + (row + 1) * sizeof(Offset)) - start);
  };
}

constexpr Index kViewBytes = 16;
constexpr Index kInlineBytes = 12;

auto text_by_views(const Chunk& chunk) {
  return [buffers = chunk.buffers](Index row) {
    const char* view = buffers[1] + row * kViewBytes;
    const auto size = read<std::int32_t>(view);
    if (size <= kInlineBytes) return std::string_view(view + 4, size);
    return std::string_view(
        buffers[2 + read<std::int32_t>(view + 8)] + read<std::int32_t>(view + 12), size);
  };
}

// `fill(out)` is tried with ever wider codes, and returns false when they run out.
template <class Fill>
py::array narrowest_codes(Index rows, const Fill& fill) {
  const auto attempt = [&](auto sample) -> std::optional<py::array> {
    py::array_t<decltype(sample)> codes(rows);
    if (!fill(codes.mutable_data())) return {};
    return codes;
  };
  if (auto codes = attempt(std::int8_t{})) return *codes;
  if (auto codes = attempt(std::int16_t{})) return *codes;
  return attempt(std::int32_t{}).value_or(py::array());
}

template <class Code, class CodeOf>
bool encode_rows(const Chunk& chunk, Code* __restrict out, const CodeOf code_of) {
  const char* valid = chunk.null_count != 0 ? chunk.buffers[0] : nullptr;
  const Index end = chunk.offset + chunk.length;
  for (Index row = chunk.offset; row < end; ++row) {
    const bool present = valid == nullptr || (valid[row / 8] >> (row % 8) & 1) != 0;
    const std::int32_t code = present ? code_of(row) : -1;
    if (code > std::numeric_limits<Code>::max()) return false;
    *out++ = static_cast<Code>(code);
  }
  return true;
}

template <class Code, class Text>
bool encode_chunk(Encoder& encoder, const Chunk& chunk, const Text text, Code* out) {
  return encode_rows(chunk, out, [&encoder, text](Index row) { return encoder.code(text(row)); });
}

// A short text lies within its view, so equal views mean equal texts, and need no lookup.
template <class Code>
bool encode_views(Encoder& encoder, const Chunk& chunk, Code* __restrict out) {
  struct Seen {
    std::uint64_t head = UINT64_MAX;
    std::uint64_t tail = 0;
    std::int32_t code = 0;
  };
  constexpr int kBits = 10;
  std::vector<Seen> seen(1 << kBits);
  const char* views = chunk.buffers[1];
  return encode_rows(chunk, out, [&, recent = seen.data(), text = text_by_views(chunk)](Index row) {
    const auto head = read<std::uint64_t>(views + row * kViewBytes);
    const auto tail = read<std::uint64_t>(views + row * kViewBytes + 8);
    Seen& entry = recent[(head + tail * kOddHash) * kOddHash >> (64 - kBits)];
    if (entry.head == head && entry.tail == tail) [[likely]]
      return entry.code;
    const std::string_view label = text(row);
    const std::int32_t code = encoder.code(label);
    if (length(label) <= kInlineBytes) entry = {head, tail, code};
    return code;
  });
}

py::tuple encode_text(const py::capsule& capsule) {
  auto* stream = static_cast<Stream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw py::error_already_set();
  Owned<Schema> schema;
  std::deque<Owned<Chunk>> chunks;
  Index rows = 0;
  bool failed = stream->release == nullptr || stream->get_schema(stream, &schema) != 0;
  while (!failed) {
    failed = stream->get_next(stream, &chunks.emplace_back()) != 0;
    if (chunks.back().release == nullptr) break;
    rows += chunks.back().length;
  }
  if (failed) throw py::value_error("the Arrow stream could not be read");
  chunks.pop_back();
  const std::string_view format = schema.format;
  if (format != "u" && format != "U" && format != "vu") throw py::type_error("not a text column");
  Encoder encoder;
  const py::array codes = narrowest_codes(rows, [&](auto* out) {
    const WithoutGil release;
    for (const Chunk& chunk : chunks) {
      const auto encode = [&](auto text) { return encode_chunk(encoder, chunk, text, out); };
      if (format == "vu" && !encode_views(encoder, chunk, out)) return false;
      if (format == "u" && !encode(text_by_offsets<std::int32_t>(chunk))) return false;
      if (format == "U" && !encode(text_by_offsets<std::int64_t>(chunk))) return false;
      out += chunk.length;
    }
    return true;
  });
  return py::make_tuple(codes, encoder.labels());
}

// A str is compared by its text, and any other object by its address.
std::string_view object_bytes(const char* item) {
  auto* object = read<PyObject*>(item);
  if (object != nullptr && PyUnicode_Check(object) != 0) {
    Py_ssize_t size = 0;
    if (const char* text = PyUnicode_AsUTF8AndSize(object, &size)) {
      return {text, static_cast<std::size_t>(size)};
    }
    PyErr_Clear();
  }
  return {item, sizeof(PyObject*)};
}

// Items of one or two bytes are few enough to have a place each, which beats hashing.
template <class Item, class Code>
bool encode_small(Encoder& encoder, const Chunk& all, const char* data, Index stride, Code* out) {
  std::vector<std::int32_t> known(std::size_t{1} << (8 * sizeof(Item)), -1);
  return encode_rows(all, out, [&encoder, data, stride, codes = known.data()](Index row) {
    const char* item = data + row * stride;
    std::int32_t& code = codes[read<Item>(item)];
    if (code < 0) [[unlikely]] {
      code = encoder.code({item, sizeof(Item)});
    }
    return code;
  });
}

// Returns the codes, and the row in which each first appears.
py::tuple encode_items(const py::array& array) {
  if (array.ndim() != 1) throw py::value_error("the array must have one axis");
  const auto* data = static_cast<const char*>(array.data());
  const Index stride = array.strides(0);
  const auto size = static_cast<std::size_t>(array.itemsize());
  const bool objects = array.dtype().kind() == 'O';
  const Chunk all{array.shape(0), 0, 0, 0, 0, nullptr, nullptr, nullptr, nullptr, nullptr};
  Encoder encoder;
  std::vector<Index> first_rows;
  const py::array codes = narrowest_codes(all.length, [&](auto* out) {
    const auto encode = [&](auto bytes) {
      return encode_chunk(encoder, all, [=](Index row) { return bytes(data + row * stride); }, out);
    };
    std::optional<WithoutGil> release;
    if (!objects) release.emplace();
    const bool fits = [&] {
      if (objects) return encode([](const char* item) { return object_bytes(item); });
      if (size == 1) return encode_small<std::uint8_t>(encoder, all, data, stride, out);
      if (size == 2 && all.length > UINT16_MAX) {
        return encode_small<std::uint16_t>(encoder, all, data, stride, out);
      }
      if (size == 8) return encode([](const char* item) { return std::string_view(item, 8); });
      return encode([=](const char* item) { return std::string_view(item, size); });
    }();
    if (fits) first_rows = first_positions(out, 0, length(encoder.labels()));
    return fits;
  });
  return py::make_tuple(codes, to_array(first_rows));
}

}  // namespace

void bind_encoders(py::module_& module) {
  module.def("encode_text", encode_text);
  module.def("encode_items", encode_items);
}

}  // namespace ols::python
