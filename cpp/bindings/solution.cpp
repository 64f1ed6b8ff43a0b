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
  return !solution.needs_exact && !solution.needs_refining &&
         solution.rank == length(solution.params) && rows > solution.rank && solution.rss > 0;
}

// Both steps of a plain fit in one call, which matters when they take microseconds.
// Returns None for input that needs a conversion or a message.
py::object fit_arrays(const py::array& x, const py::array& y, bool intercept, int threads,
                      Index most_columns) {
  if (!type_of(x) || !type_of(y) || y.ndim() != 1 || x.ndim() < 1 || x.ndim() > 2)
    return py::none();
  Layout layout;
  layout.direct = x.ndim() == 2 ? x.shape(1) : 1;
  Batch batch;
  batch.rows = y.shape(0);
  if (x.shape(0) != batch.rows || layout.direct < 1 ||
      layout.direct >= std::min(most_columns, batch.rows)) {
    return py::none();
  }
  append_strips(x, batch.rows, batch.numbers);
  append_strips(y, batch.rows, batch.numbers);
  Model model{std::vector<Index>(layout.dense()), {}, {}};
  std::iota(model.slots.begin(), model.slots.end(), 0);
  model.coefficients.assign(model.slots.begin() + (intercept ? 0 : 1), model.slots.end() - 1);
  try {
    auto [moments, solution] = released(threads, [&](const Executor& executor) {
      Moments sums = accumulate(layout, batch, false, executor);
      Solution solved = solve(sums, std::move(model), executor);
      return std::pair(std::move(sums), std::move(solved));
    });
    const bool settled = unremarkable(solution, batch.rows);
    return py::make_tuple(std::move(moments), std::move(solution), settled);
  } catch (const BadValue&) {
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
      .def_property_readonly("slots", [](const Solution& self) { return length(self.model.slots); })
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
}

}  // namespace ols::python
