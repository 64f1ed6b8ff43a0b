#include <cmath>
#include <numeric>

#include "bindings/convert.hpp"
#include "moments/accumulate.hpp"
#include "solve/solve.hpp"

namespace ols::python {

namespace {

int response_exponent(const Solution& solution) {
  return solution.frame.exponents[solution.layout.direct];
}

bool transforms_regressors(const Solution& solution) {
  for (Index source = 0; source < solution.layout.direct; ++source) {
    if (solution.frame.exponents[source] != 0 || solution.frame.shifts[source + 1] != 0)
      return true;
  }
  return false;
}

// A read-only array in the units of the coefficients.
template <class Value>
py::array_t<double> per_coefficient(const Solution& solution, const Value& value) {
  py::array_t<double> array(length(solution.params));
  double* out = array.mutable_data();
  for (Index j = 0; j < length(solution.params); ++j) {
    const int exponent = solution.exponents[j] - response_exponent(solution);
    out[j] = exponent == 0 ? value(j) : std::ldexp(value(j), exponent);
  }
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

// Nothing about it calls for a message or another pass.
bool unremarkable(const Solution& solution, Index rows) {
  return !solution.needs_exact && !solution.needs_refining && solution.is_full_rank() &&
         rows > solution.rank && solution.rss > 0 &&
         std::max(solution.error, solution.rss_error) <= kDoubtfulError;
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
  Layout layout;
  layout.direct = x.ndim() == 2 ? x.shape(1) : 1;
  if (layout.direct < 1 || layout.direct >= std::min(most_columns, rows)) return py::none();
  Batch batch;
  batch.rows = rows;
  batch.drop_missing = drop_missing;
  batch.weight_rule = frequency ? WeightRule::whole : WeightRule::not_negative;
  append_strips(x, rows, batch.numbers);
  append_strips(y, rows, batch.numbers);
  if (weights) batch.weights = column_of(*weights, rows);
  Model model{std::vector<Index>(layout.dense()), {}, {}};
  std::iota(model.slots.begin(), model.slots.end(), 0);
  model.coefficients.assign(model.slots.begin() + (intercept ? 0 : 1), model.slots.end() - 1);
  try {
    auto solved = released(threads, [&](const Executor& executor) {
      std::optional<std::pair<Moments, Solution>> result;
      Moments sums = accumulate(layout, batch, false, executor);
      if (sums.tally.used <= layout.direct) return result;
      Solution solution = solve(sums, std::move(model), executor);
      result.emplace(std::move(sums), std::move(solution));
      return result;
    });
    if (!solved) return py::none();
    auto& [moments, solution] = *solved;
    const Index used = moments.tally.used;
    const bool settled = unremarkable(solution, used);
    return py::make_tuple(std::move(moments), std::move(solution), used, settled);
  } catch (const BadValue&) {
    return py::none();
  } catch (const std::overflow_error&) {
    return py::none();
  }
}

}  // namespace

void bind_solution(py::module_& module) {
  py::class_<Solution>(module, "Solution")
      .def_readonly("rank", &Solution::rank)
      .def_readonly("weight", &Solution::weight)
      .def_readonly("rss", &Solution::rss)
      .def_readonly("ess", &Solution::ess)
      .def_readonly("spans_constant", &Solution::spans_constant)
      .def_readonly("constant_response", &Solution::constant_response)
      .def_readonly("error", &Solution::error)
      .def_readonly("rss_error", &Solution::rss_error)
      .def_readonly("needs_refining", &Solution::needs_refining)
      .def_readonly("needs_exact", &Solution::needs_exact)
      .def_readonly("sensitive", &Solution::sensitive)
      .def_property_readonly("transforms_regressors", transforms_regressors)
      .def_property_readonly("response_shift",
                             [](const Solution& self) { return self.frame.shifts.back(); })
      .def_property_readonly("slots", [](const Solution& self) { return length(self.model.slots); })
      .def_property_readonly("is_full_rank", &Solution::is_full_rank)
      .def_property_readonly("response_exponent", response_exponent)
      .def_property_readonly("weight_exponent",
                             [](const Solution& self) { return self.frame.weight_exponent; })
      .def_property_readonly("exponents",
                             [](const Solution& self) { return to_array(self.exponents); })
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
             const double variance = df > 0 ? self.rss / df : std::nan("");
             return per_coefficient(
                 self, [&](Index j) { return std::sqrt(variance * self.inverse_diagonal[j]); });
           })
      .def("in_units",
           [](const Solution& self, const Doubles& scaled) {
             if (scaled.size() != length(self.params)) throw py::value_error("the length is wrong");
             return per_coefficient(self, [&](Index j) { return scaled.data()[j]; });
           })
      .def("refine",
           [](Solution& self, const Doubles& products) {
             refine(self, matrix_of(products), Executor(1));
           })
      .def("inverse_root", [](const Solution& self) { return to_array(self.inverse_root()); })
      .def("root", [](const Solution& self) { return to_array(self.root()); })
      .def("root_shifts", [](const Solution& self) { return to_array(self.root_shifts()); })
      .def("coordinates", [](const Solution& self) { return to_array(self.coordinates()); });
  module.def(
      "solve", [](const Moments& moments, std::vector<Index> slots, std::vector<Index> coefficients,
                  std::vector<Index> partition, int threads) {
        Model model{std::move(slots), std::move(coefficients), std::move(partition)};
        return released(threads,
                        [&](const Executor& executor) { return solve(moments, model, executor); });
      });
  module.def("fit_arrays", fit_arrays);
  module.attr("ERROR_LIMIT") = kErrorLimit;
  module.attr("DOUBTFUL_ERROR") = kDoubtfulError;
}

}  // namespace ols::python
