#include <pybind11/gil_safe_call_once.h>
#include <pybind11/native_enum.h>

#include "bindings/convert.hpp"
#include "kernels/dispatch.hpp"
#include "rows/layout.hpp"

namespace ols::python {

namespace {

HeldBatch make_batch(Index rows, const std::vector<py::array>& numbers,
                     const std::vector<py::array>& codes, const std::optional<py::array>& weights,
                     const std::optional<py::array>& subset, bool frequency, bool drop_missing) {
  HeldBatch batch;
  batch.rows = rows;
  batch.weight_rule = frequency ? WeightRule::whole : WeightRule::not_negative;
  batch.drop_missing = drop_missing;
  batch.arrays = numbers;
  const auto hold = [&](const py::array& array) {
    batch.arrays.push_back(array);
    return column_of(array, rows);
  };
  for (const py::array& array : numbers) append_strips(array, rows, batch.numbers);
  for (const py::array& array : codes) batch.codes.push_back(hold(array));
  if (weights) batch.weights = hold(*weights);
  if (subset) batch.subset = hold(*subset);
  if (subset && batch.subset->type != Type::u8) throw py::type_error("a subset must be boolean");
  return batch;
}

Layout make_layout(Index direct, Index raw, std::vector<std::vector<Index>> products,
                   Index dense_products,
                   const std::vector<std::pair<std::vector<Index>, Index>>& terms,
                   std::vector<Index> levels) {
  Layout layout{direct, raw, std::move(products), dense_products, {}, std::move(levels)};
  for (const auto& [factors, variable] : terms) layout.terms.push_back({factors, variable});
  layout.validate();
  return layout;
}

py::tuple layout_arguments(const Layout& layout) {
  py::list terms;
  for (const Term& term : layout.terms) terms.append(py::make_tuple(term.factors, term.variable));
  return py::make_tuple(layout.direct, layout.raw, layout.products, layout.dense_products, terms,
                        layout.levels);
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
      py::call_guard<py::gil_scoped_release>());
  py::class_<HeldBatch>(module, "Batch").def(py::init(&make_batch));
  py::class_<Layout>(module, "Layout")
      .def(py::init(&make_layout))
      .def("term_starts", &Layout::term_starts)
      .def("__reduce__", [](const py::object& self) {
        return py::make_tuple(py::type::of(self), layout_arguments(self.cast<const Layout&>()));
      });
}

}  // namespace ols::python
