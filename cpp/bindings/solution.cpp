#include <array>
#include <cmath>

#include "bindings/state.hpp"
#include "moments/accumulate.hpp"
#include "moments/describe.hpp"
#include "solve/hypothesis.hpp"
#include "solve/solve.hpp"
#include "solve/turned.hpp"

namespace ols::python {

namespace {

// A read-only array in the user's units.
template <class Value>
py::array_t<double> per_coefficient(const Solution& solution, const Value& value) {
  py::array_t<double> array(length(solution.params));
  double* out = array.mutable_data();
  for (Index j = 0; j < length(solution.params); ++j)
    out[j] = solution.unscaled(value(j), kCoefficient, j);
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

// If the dimension has a column, the last axis runs over the coefficients.
py::array_t<double> unscaled(const Solution& solution, const Doubles& values, int response,
                             int column, int root_weight) {
  const Index count = column == 0 ? values.size() : length(solution.params);
  if (column != 0 && (values.ndim() == 0 || values.shape(values.ndim() - 1) != count)) {
    throw py::value_error("the last axis needs a value for each coefficient");
  }
  py::array_t<double> result(
      std::vector<py::ssize_t>(values.shape(), values.shape() + values.ndim()));
  const double* in = values.data();
  double* out = result.mutable_data();
  for (Index done = 0; done < values.size(); done += count) {
    for (Index j = 0; j < count; ++j)
      out[done + j] = solution.unscaled(in[done + j], {response, column, root_weight}, j);
  }
  return result;
}

// The codes of messages.toml, in the order of `Concern`.
py::list concern_codes(const Solution& solution, Index observations) {
  constexpr std::array kCodes{"aliased",   "no_residual_df",   "constant_response",
                              "exact_fit", "nearly_dependent", "tiny_residuals"};
  py::list codes;
  for (const Concern concern : solution.concerns(observations))
    codes.append(kCodes[static_cast<int>(concern)]);
  return codes;
}

py::object plain_coefficients(const Solution& solution) {
  const std::optional<PlainCoefficients> plain = solution.plain_coefficients();
  if (!plain) return py::none();
  return py::make_tuple(plain->shift, plain->intercept, to_array(plain->slopes));
}

py::tuple hypothesis(const Solution& solution, const Doubles& weights, const Doubles& target,
                     int threads) {
  const View<const double> rows = view_of<double>(weights);
  const std::span values(target.data(), target.size());
  Hypothesis result = released(threads, [&](const Executor& executor) {
    return orthonormalized(solution, rows, values, executor);
  });
  return py::make_tuple(to_array(std::move(result.basis)), to_array(result.coordinates));
}

Solution load(const py::object& state) {
  Solution solution;
  restore(solution, state);
  solution.validate();
  return solution;
}

// Both steps of a fit in one call, which matters when they take microseconds.
// Returns None for input that needs a conversion or a message.
py::object fit_arrays(const py::array& x, const py::array& y,
                      const std::optional<py::array>& weights, bool frequency, bool drop_missing,
                      bool intercept, int threads, Index most_columns) {
  const Index rows = y.ndim() == 1 ? y.shape(0) : 0;
  const auto readable = [&](const py::array& array, Index most_axes) {
    return type_of(array) && array.ndim() >= 1 && array.ndim() <= most_axes &&
           array.shape(0) == rows;
  };
  if (!readable(x, 2) || !readable(y, 1) || (weights && !readable(*weights, 1))) return py::none();
  ColumnLayout layout;
  layout.outcomes = 1;
  layout.direct = x.ndim() == 2 ? x.shape(1) : 1;
  if (layout.direct < 1 || layout.direct >= std::min(most_columns, rows)) return py::none();
  Batch batch;
  batch.rows = rows;
  batch.drop_missing = drop_missing;
  batch.weight_rule = frequency ? WeightRule::whole : WeightRule::not_negative;
  append_strips(x, rows, batch.numbers);
  append_strips(y, rows, batch.numbers);
  if (weights) batch.weights = column_of(*weights, rows);

  try {
    auto solved = released(threads, [&](const Executor& executor) {
      std::optional<std::pair<CrossMoments, Solution>> result;
      CrossMoments sums = accumulate(layout, batch, false, executor);
      if (sums.counts.used <= layout.direct) return result;
      Solution solution = solve(sums, ModelColumns::all_of(layout, intercept), executor);
      result.emplace(std::move(sums), std::move(solution));
      return result;
    });
    if (!solved) return py::none();
    auto& [moments, solution] = *solved;
    // Reading these from Python would take a twentieth of a small fit's time.
    const Index nobs = frequency ? std::llround(weight_sum(moments)) : moments.counts.used;
    const Index df_resid = nobs - solution.rank;
    const bool is_final = solution.is_final();
    return py::make_tuple(std::move(moments), std::move(solution), nobs, df_resid, is_final);
  } catch (const BadValue&) {
    return py::none();
  } catch (const std::overflow_error&) {
    return py::none();
  }
}

}  // namespace

void bind_solution(py::module_& module) {
  py::class_<Solution> type(module, "Solution");
  bind_state(type, &load);
  type.def_readonly("rank", &Solution::rank)
      .def("turned",
           [](const Solution& self, const CrossMoments& moments, const Doubles& axes, int threads) {
             const View<const double> rows = view_of<double>(axes);
             return released(threads, [&](const Executor& executor) {
               return turned(self, moments, rows, executor);
             });
           })
      .def("combined",
           [](const Solution& self, const Doubles& weights, int threads) {
             const View<const DoubleDouble> rows = view_of<DoubleDouble>(weights);
             return to_array(released(threads, [&](const Executor& executor) {
               return combined(self, rows, executor);
             }));
           })
      .def("inverse_r_entries",
           [](const Solution& self) {
             const SparseEntries entries = self.inverse_r_entries();
             return py::make_tuple(
                 to_array(entries.values),
                 py::make_tuple(to_array(entries.rows), to_array(entries.columns)));
           })
      .def_readonly("weight", &Solution::weight)
      .def_readonly("rss", &Solution::rss)
      .def_readonly("ess", &Solution::ess)
      .def_readonly("spans_constant", &Solution::spans_constant)
      .def_readonly("constant_response", &Solution::constant_response)
      .def_property_readonly("worst_error", &Solution::worst_error)

      .def_readonly("needs_extended", &Solution::needs_extended)
      .def_property_readonly("is_final", &Solution::is_final)
      .def_property_readonly("slots", [](const Solution& self) { return length(self.model.slots); })
      .def_property_readonly("is_full_rank", &Solution::is_full_rank)

      .def_property_readonly("scaled_params",
                             [](const Solution& self) { return to_array(self.params); })
      .def_property_readonly("inverse_diagonal",
                             [](const Solution& self) { return to_array(self.inverse_diagonal); })
      .def("params",
           [](const Solution& self) {
             return per_coefficient(self, [&](Index j) { return self.params[j]; });
           })
      .def("classical_errors",
           [](const Solution& self, double df) {
             return per_coefficient(self, [&](Index j) { return self.classical_error(j, df); });
           })
      .def("unscaled", unscaled, py::arg("values"), py::arg("response") = 0, py::arg("column") = 0,
           py::arg("root_weight") = 0)
      .def("concerns", concern_codes)
      .def("plain_coefficients", plain_coefficients)
      .def("refined",
           [](const Solution& self, const Doubles& gram) {
             return refined(self, matrix_of(gram), Executor(1));
           })
      .def("inverse_r", [](const Solution& self) { return to_array(self.inverse_r()); })
      .def("null_space", [](const Solution& self) { return to_array(self.null_space()); })
      .def("orthonormalized", hypothesis)
      .def("r_factor", [](const Solution& self) { return to_array(self.r_factor()); })
      .def("r_shifts", [](const Solution& self) { return to_array(self.r_shifts()); });
  module.def("solve", [](const CrossMoments& moments, std::vector<Index> slots,
                         std::vector<Index> coefficients, Index response,
                         std::vector<Index> first_factor, int threads) {
    ModelColumns model{std::move(slots), std::move(coefficients), response,
                       std::move(first_factor)};
    return released(threads,
                    [&](const Executor& executor) { return solve(moments, model, executor); });
  });
  module.def("fit_arrays", fit_arrays);
  module.def("certified", [](const CrossMoments& moments, int threads) {
    return released(threads,
                    [&](const Executor& executor) { return certified(moments, executor); });
  });
}

}  // namespace ols::python
