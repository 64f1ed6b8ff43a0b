// The core's values as dicts of built-ins and arrays, for pickles. The keys are part of the storage
// format: renaming a member must not change them.
#pragma once

#include <type_traits>

#include "bindings/convert.hpp"
#include "solve/solution.hpp"

namespace ols::python {

// Calls field(key, member) for each member that is stored. T may be const.
template <class T, class Field>
void for_each_field(T& value, const Field& field) {
  using Type = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Type, FactorTerm>) {
    field("factors", value.factors);
    field("variable", value.variable);
  } else if constexpr (std::is_same_v<Type, ColumnLayout>) {
    field("direct", value.direct);
    field("outcomes", value.outcomes);
    field("raw", value.raw);
    field("products", value.products);
    field("dense_products", value.dense_products);
    field("terms", value.terms);
    field("levels", value.levels);
  } else if constexpr (std::is_same_v<Type, Scaling>) {
    field("exponents", value.exponents);
    field("weight_exponent", value.weight_exponent);
    field("shifts", value.shifts);
    field("roundoffs", value.roundoffs);
  } else if constexpr (std::is_same_v<Type, RowCounts>) {
    field("rows", value.rows);
    field("in_subset", value.in_subset);
    field("zero_weight", value.zero_weight);
    field("used", value.used);
    field("missing", value.missing);
    field("magnitudes", value.magnitudes);
    field("log_weights", value.log_weights);
    field("whole_weights", value.whole_weights);
  } else if constexpr (std::is_same_v<Type, CellSums>) {
    field("sums", value.sums);
  } else if constexpr (std::is_same_v<Type, Residualized>) {
    field("variable", value.variable);
    field("direction", value.direction);
    field("norm", value.norm);
  } else if constexpr (std::is_same_v<Type, CrossMoments>) {
    field("layout", value.layout);
    field("scaling", value.scaling);
    field("counts", value.counts);
    field("extended", value.extended);
    field("weighted", value.weighted);
    field("dense", value.dense);
    field("tables", value.tables);
    field("residualized", value.residualized);
  } else {
    static_assert(std::is_same_v<Type, Solution>);
    field("layout", value.layout);
    field("scaling", value.scaling);
    field("slots", value.model.slots);
    field("coefficients", value.model.coefficients);
    field("response", value.model.response);
    field("block_slots", value.schur.block.slots);
    field("block_coefficients", value.schur.block.coefficients);
    field("block_base", value.schur.block.base);
    field("block_constant", value.schur.block.constant);
    field("block_weights", value.schur.block_weights);
    field("block_means", value.schur.means);
    field("remaining_coefficients", value.schur.coefficients);
    field("remaining_slots", value.schur.slots);
    field("remaining_shifts", value.schur.shifts);
    field("remaining_squares", value.schur.squares);
    field("pivots", value.pivots);
    field("lower", value.lower);
    field("inverse_lt", value.inverse_lt);
    field("params", value.params);
    field("inverse_diagonal", value.inverse_diagonal);
    field("exponents", value.exponents);
    field("response_exponent", value.response_exponent);
    field("rank", value.rank);
    field("weight", value.weight);
    field("rss", value.rss);
    field("ess", value.ess);
    field("spans_constant", value.spans_constant);
    field("constant_response", value.constant_response);
    field("error", value.error);
    field("rss_error", value.rss_error);
    field("roundings", value.roundings);
    field("sensitive", value.sensitive);
  }
}

template <class T>
constexpr bool kIsNumberList =
    std::is_same_v<T, std::vector<Index>> || std::is_same_v<T, std::vector<int>> ||
    std::is_same_v<T, std::vector<double>>;

template <class T>
py::object state_of(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || kIsNumberList<T>) {
    return py::cast(value);
  } else if constexpr (std::is_same_v<T, Storage<DoubleDouble>>) {
    return py::array_t<double>(2 * length(value), reinterpret_cast<const double*>(value.data()));
  } else if constexpr (requires { value.cols(); }) {
    return to_array(value);
  } else if constexpr (requires { value.begin(); }) {
    py::list items;
    for (const auto& item : value) items.append(state_of(item));
    return items;
  } else {
    py::dict state;
    for_each_field(value,
                   [&](const char* key, const auto& member) { state[key] = state_of(member); });
    return state;
  }
}

// The caller validates the result.
template <class T>
void restore(T& value, const py::handle& state) {
  if constexpr (std::is_arithmetic_v<T> || kIsNumberList<T>) {
    value = state.cast<T>();
  } else if constexpr (std::is_same_v<T, Storage<DoubleDouble>>) {
    const auto halves = state.cast<Doubles>();
    const auto* first = reinterpret_cast<const DoubleDouble*>(halves.data());
    value.assign(first, first + halves.size() / 2);
  } else if constexpr (requires { value.cols(); }) {
    value = matrix_of<std::remove_reference_t<decltype(value(0, 0))>>(state.cast<Doubles>());
  } else if constexpr (requires { value.begin(); }) {
    const auto items = state.cast<py::list>();
    value.resize(items.size());
    for (std::size_t at = 0; at < items.size(); ++at) restore(value[at], items[at]);
  } else {
    for_each_field(value, [&](const char* key, auto& member) { restore(member, state[key]); });
  }
}

// Adds `state()`, `from_state(state)`, and pickling between processes that run one version.
template <class T, class Load>
void bind_state(py::class_<T>& type, const Load& load) {
  type.def("state", state_of<T>)
      .def_static("from_state", load)
      .def(py::pickle([](const T& value) { return state_of(value); }, Load(load)));
}

}  // namespace ols::python
