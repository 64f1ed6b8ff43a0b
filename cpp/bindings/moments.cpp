#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "bindings/convert.hpp"
#include "moments/accumulate.hpp"
#include "moments/merge.hpp"
#include "moments/sparse.hpp"

namespace ols::python {

namespace {

constexpr int kStateVersion = 1;

py::array_t<double> flat(const Storage<Wide>& sums) {
  return py::array_t<double>(2 * length(sums), reinterpret_cast<const double*>(sums.data()));
}

template <class T>
void restore(std::vector<T>& target, const py::handle& saved) {
  auto values = saved.cast<std::vector<T>>();
  if (values.size() != target.size()) throw py::value_error("the saved sums are damaged");
  target = std::move(values);
}

void restore(Storage<Wide>& target, const py::handle& saved) {
  const auto values = saved.cast<Doubles>();
  if (values.size() != 2 * length(target)) throw py::value_error("the saved sums are damaged");
  std::copy_n(reinterpret_cast<const Wide*>(values.data()), target.size(), target.begin());
}

py::dict save(const Moments& moments) {
  using py::literals::operator""_a;
  const Frame& frame = moments.frame;
  const Tally& tally = moments.tally;
  py::list tables;
  for (const Table& table : moments.tables) tables.append(flat(table.sums));
  py::list rebased;
  for (const Rebased& column : moments.rebased) {
    rebased.append(py::make_tuple(column.variable, column.direction, column.norm));
  }
  return py::dict("version"_a = kStateVersion, "layout"_a = moments.layout,
                  "exponents"_a = frame.exponents, "weight_exponent"_a = frame.weight_exponent,
                  "shifts"_a = frame.shifts, "roundoffs"_a = frame.roundoffs, "rows"_a = tally.rows,
                  "in_subset"_a = tally.in_subset, "zero_weight"_a = tally.zero_weight,
                  "used"_a = tally.used, "missing"_a = tally.missing,
                  "magnitudes"_a = tally.magnitudes, "log_weights"_a = tally.log_weights,
                  "whole_weights"_a = tally.whole_weights, "exact"_a = moments.exact,
                  "weighted"_a = moments.weighted, "dense"_a = flat(moments.dense),
                  "tables"_a = tables, "rebased"_a = rebased);
}

Moments load(const py::dict& state) {
  if (state["version"].cast<int>() != kStateVersion) {
    throw py::value_error("this was saved by a later ols_native; upgrade to open it");
  }
  const auto layout = state["layout"].cast<Layout>();
  Moments moments(layout,
                  {std::vector<int>(layout.sources()), state["weight_exponent"].cast<int>(),
                   std::vector<double>(layout.dense()), std::vector<double>(layout.sources())},
                  true);
  restore(moments.frame.exponents, state["exponents"]);
  restore(moments.frame.shifts, state["shifts"]);
  restore(moments.frame.roundoffs, state["roundoffs"]);
  Tally& tally = moments.tally = Tally(layout);
  tally.rows = state["rows"].cast<Index>();
  tally.in_subset = state["in_subset"].cast<Index>();
  tally.zero_weight = state["zero_weight"].cast<Index>();
  tally.used = state["used"].cast<Index>();
  restore(tally.missing, state["missing"]);
  restore(tally.magnitudes, state["magnitudes"]);
  tally.log_weights = state["log_weights"].cast<double>();
  tally.whole_weights = state["whole_weights"].cast<bool>();
  moments.exact = state["exact"].cast<bool>();
  moments.weighted = state["weighted"].cast<bool>();
  restore(moments.dense, state["dense"]);
  const py::list tables = state["tables"];
  for (Index t = 0; t < length(moments.tables); ++t) restore(moments.tables[t].sums, tables[t]);
  for (auto& [variable, direction, norm] :
       state["rebased"].cast<std::vector<std::tuple<Index, std::vector<double>, double>>>()) {
    if (variable < 1 || variable >= layout.dense() || length(direction) != layout.dense()) {
      throw py::value_error("the saved sums are damaged");
    }
    moments.rebased.push_back({variable, std::move(direction), norm});
  }
  return moments;
}

// In the frame's units, but not shifted.
py::array_t<double> means(const Moments& moments, const std::vector<Index>& columns) {
  const Index constant = 0;
  const Matrix<Wide> sums = moments.gram(columns, {&constant, 1});
  std::vector<double> result(columns.size());
  for (Index i = 0; i < length(columns); ++i) {
    const double shift = columns[i] < moments.layout.dense() ? moments.frame.shifts[columns[i]] : 0;
    result[i] = (sums(i, 0) / moments(0, 0) + Wide{shift}).hi;
  }
  return to_array(result);
}

// Each column's sum of squares about its mean, in the frame's units.
py::array_t<double> spreads(const Moments& moments, const std::vector<Index>& columns) {
  std::vector<double> result;
  result.reserve(columns.size());
  for (const Index column : columns) {
    const std::array<Index, 2> pair{0, column};
    const Matrix<Wide> sums = moments.gram(pair, pair);
    result.push_back(std::max(0.0, (sums(1, 1) - sums(1, 0) * (sums(1, 0) / sums(0, 0))).hi));
  }
  return to_array(result);
}

// The dense variables after the constant, about their means, in the frame's units.
py::array_t<double> centred(const Moments& moments) {
  const Index count = moments.layout.dense() - 1;
  Matrix<double> result(count, count);
  for (Index i = 0; i < count; ++i) {
    const Wide mean = moments(i + 1, 0) / moments(0, 0);
    for (Index j = 0; j <= i; ++j) {
      result(i, j) = result(j, i) = (moments(i + 1, j + 1) - mean * moments(j + 1, 0)).hi;
    }
  }
  return to_array(std::move(result));
}

py::array_t<double> dense_products(const Moments& moments) {
  std::vector<Index> columns(moments.layout.dense());
  std::iota(columns.begin(), columns.end(), 0);
  return to_array(moments.gram(columns, columns));
}

using Indices = py::array_t<std::int32_t, kPacked>;

std::optional<Moments> sum_sparse(Index columns, const Indices& starts, const Indices& indices,
                                  const py::array& values, const HeldBatch& batch, int threads) {
  const SparseMatrix matrix{columns, std::span(starts.data(), starts.size()),
                            std::span(indices.data(), indices.size()),
                            column_of(values, indices.size())};
  return released(threads, [&](const Executor& executor) {
    return accumulate_sparse(matrix, batch, executor);
  });
}

template <class Field>
auto tallied(Field Tally::* field) {
  return [field](const Moments& moments) { return moments.tally.*field; };
}

}  // namespace

void bind_moments(py::module_& module) {
  py::class_<Moments>(module, "Moments")
      .def_readonly("layout", &Moments::layout)
      .def_readwrite("exact", &Moments::exact)
      .def_property_readonly("rows", tallied(&Tally::rows))
      .def_property_readonly("in_subset", tallied(&Tally::in_subset))
      .def_property_readonly("zero_weight", tallied(&Tally::zero_weight))
      .def_property_readonly("used", tallied(&Tally::used))
      .def_property_readonly("missing", tallied(&Tally::missing))
      .def_property_readonly("weight_sum",
                             [](const Moments& self) {
                               return std::ldexp(self(0, 0).hi, -self.frame.weight_exponent);
                             })
      .def_property_readonly("log_weights",
                             [](const Moments& self) {
                               return self.tally.log_weights -
                                      static_cast<double>(self.tally.used) *
                                          self.frame.weight_exponent * std::numbers::ln2;
                             })
      .def_property_readonly("exponents", [](const Moments& self) { return self.frame.exponents; })
      .def("headcounts",
           [](const Moments& self, Index term) { return to_array(self.headcounts(term)); })
      .def("means", means)
      .def("dense_products", dense_products)
      .def("spreads", spreads)
      .def("centred", centred)
      .def("same_as", &Moments::same_as)
      .def("relabelled", relabelled, py::call_guard<py::gil_scoped_release>())
      .def(
          "__add__", [](const Moments& a, const Moments& b) { return merged(a, b); },
          py::call_guard<py::gil_scoped_release>())
      .def(py::pickle(&save, &load));
  module.def("accumulate_sparse", sum_sparse);
  module.def("accumulate",
             [](const Layout& layout, const HeldBatch& batch, bool exact, int threads) {
               return released(threads, [&](const Executor& executor) {
                 return accumulate(layout, batch, exact, executor);
               });
             });
}

}  // namespace ols::python
