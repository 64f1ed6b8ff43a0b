#include <numeric>

#include "bindings/state.hpp"
#include "moments/accumulate.hpp"
#include "moments/describe.hpp"
#include "moments/merge.hpp"
#include "moments/sparse.hpp"

namespace ols::python {

namespace {

CrossMoments load(const py::object& state) {
  // The layout decides which tables there are.
  ColumnLayout layout;
  restore(layout, state["layout"]);
  layout.validate();
  CrossMoments moments(layout, {}, true);
  restore(moments, state);
  moments.validate();
  return moments;
}

py::array_t<double> dense_gram(const CrossMoments& moments) {
  std::vector<Index> columns(moments.layout.dense());
  std::iota(columns.begin(), columns.end(), 0);
  return to_array(moments.gram(columns, columns));
}

using Indices = py::array_t<std::int32_t, kPacked>;

std::optional<CrossMoments> sum_sparse(Index columns, const Indices& starts, const Indices& indices,
                                       const py::array& values, const HeldBatch& batch,
                                       int threads) {
  const SparseMatrix matrix{columns, std::span(starts.data(), starts.size()),
                            std::span(indices.data(), indices.size()),
                            column_of(values, indices.size())};
  return released(threads, [&](const Executor& executor) {
    return accumulate_sparse(matrix, batch, executor);
  });
}

template <class Field>
auto counted(Field RowCounts::* field) {
  return [field](const CrossMoments& moments) { return moments.counts.*field; };
}

}  // namespace

void bind_moments(py::module_& module) {
  py::class_<CrossMoments> type(module, "CrossMoments");
  bind_state(type, &load);
  type.def_readonly("layout", &CrossMoments::layout)
      .def_readonly("extended", &CrossMoments::extended)
      .def_property_readonly("rows", counted(&RowCounts::rows))
      .def_property_readonly("in_subset", counted(&RowCounts::in_subset))
      .def_property_readonly("zero_weight", counted(&RowCounts::zero_weight))
      .def_property_readonly("used", counted(&RowCounts::used))
      .def_property_readonly("missing", counted(&RowCounts::missing))
      .def_property_readonly("weight_sum", weight_sum)
      .def_property_readonly("log_weights", log_weights)
      .def("cell_counts",
           [](const CrossMoments& self, Index term) { return to_array(self.cell_counts(term)); })
      .def("means",
           [](const CrossMoments& self, const std::vector<Index>& columns) {
             return to_array(means(self, columns));
           })
      .def("low_means",
           [](const CrossMoments& self, const std::vector<Index>& columns) {
             return to_array(means(self, columns, &DoubleDouble::lo));
           })
      .def("standard_deviations",
           [](const CrossMoments& self, const std::vector<Index>& columns) {
             return to_array(standard_deviations(self, columns));
           })
      .def("slopes_on", [](const CrossMoments& self, const std::vector<Index>& columns,
                           Index other) { return to_array(slopes_on(self, columns, other)); })
      .def("correlations", [](const CrossMoments& self) { return to_array(correlations(self)); })
      .def("rank",
           [](const CrossMoments& self, double tolerance, int threads) {
             return released(threads, [&](const Executor& executor) {
               return rank(self, tolerance, executor);
             });
           })
      .def("dense_gram", dense_gram)
      .def("gram",
           [](const CrossMoments& self, const std::vector<Index>& rows,
              const std::vector<Index>& columns) { return to_array(self.gram(rows, columns)); })
      .def("reordered", reordered)
      .def("same_as", &CrossMoments::same_as)
      .def("relabelled", relabelled, py::call_guard<WithoutGil>())
      .def(
          "__add__", [](const CrossMoments& a, const CrossMoments& b) { return merged(a, b); },
          py::call_guard<WithoutGil>());
  module.def("accumulate_sparse", sum_sparse);
  module.def("accumulate",
             [](const ColumnLayout& layout, const HeldBatch& batch, bool extended, int threads) {
               return released(threads, [&](const Executor& executor) {
                 return accumulate(layout, batch, extended, executor);
               });
             });
}

}  // namespace ols::python
