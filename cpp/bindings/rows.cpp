#include <pybind11/gil_safe_call_once.h>
#include <pybind11/native_enum.h>

#include "bindings/convert.hpp"
#include "kernels/dispatch.hpp"
#include "rows/tile.hpp"

namespace ols::python {

namespace {

using Arrays = std::vector<std::optional<py::array>>;

HeldBatch make_batch(Index rows, const Arrays& numbers, const Arrays& codes,
                     const std::optional<py::array>& weights,
                     const std::optional<py::array>& subset, bool frequency, bool drop_missing) {
  HeldBatch batch;
  batch.rows = rows;
  batch.weight_rule = frequency ? WeightRule::whole : WeightRule::not_negative;
  batch.drop_missing = drop_missing;
  batch.arrays.reserve(numbers.size() + codes.size() + 2);
  const auto hold = [&](const py::array& array) {
    batch.arrays.push_back(array);
    return column_of(array, rows);
  };
  for (const auto& array : numbers) {
    if (array) {
      append_strips(batch.arrays.emplace_back(*array), rows, batch.numbers);
    } else {
      batch.numbers.push_back(strip_of(kAbsent));
    }
  }
  for (const auto& array : codes) batch.codes.push_back(array ? hold(*array) : kAbsent);
  if (weights) batch.weights = hold(*weights);
  if (subset) batch.subset = hold(*subset);
  if (subset && batch.subset->type != Type::u8) throw py::type_error("a subset must be boolean");
  return batch;
}

ColumnLayout make_layout(Index direct, Index outcomes, Index raw,
                         std::vector<std::vector<Index>> products, Index dense_products,
                         const std::vector<std::pair<std::vector<Index>, Index>>& terms,
                         std::vector<Index> levels) {
  ColumnLayout layout{direct, outcomes,         raw, std::move(products), dense_products,
                      {},     std::move(levels)};
  for (const auto& [factors, variable] : terms) layout.terms.push_back({factors, variable});
  layout.validate();
  return layout;
}

py::array_t<bool> used_rows(const ColumnLayout& layout, const HeldBatch& batch, int threads) {
  py::array_t<bool> used(batch.rows);
  bool* out = used.mutable_data();
  released(threads,
           [&](const Executor& executor) { mark_used_rows(layout, batch, out, executor); });
  return used;
}

void bind_bad_value(py::module_& module) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> type;
  type.call_once_and_store_result(
      [&] { return py::exception<BadValue>(module, "BadValue", PyExc_ValueError); });
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const BadValue& bad) {
      py::set_error(type.get_stored(), py::make_tuple(bad.fault, bad.column, bad.row));
    }
  });
}

}  // namespace

void bind_rows(py::module_& module) {
  py::native_enum<Fault>(module, "Fault", "enum.Enum")
      .value("MISSING", Fault::missing)
      .value("INFINITE", Fault::infinite)
      .value("BAD_WEIGHT", Fault::bad_weight)
      .finalize();
  bind_bad_value(module);
  module.def(
      "regular_records",
      [](std::string_view text, char separator, Index fields) {
        return kernels().regular_records(text.data(), static_cast<Index>(text.size()), separator,
                                         fields);
      },
      py::call_guard<WithoutGil>());
  py::class_<HeldBatch>(module, "Batch").def(py::init(&make_batch));
  py::class_<ColumnLayout>(module, "ColumnLayout")
      .def(py::init(&make_layout), py::arg("direct"), py::arg("outcomes") = 0, py::arg("raw") = 0,
           py::arg("products") = py::tuple(), py::arg("dense_products") = 0,
           py::arg("terms") = py::tuple(), py::arg("levels") = py::tuple())
      .def("term_starts", &ColumnLayout::term_starts);
  module.def("used_rows", used_rows);
}

}  // namespace ols::python
