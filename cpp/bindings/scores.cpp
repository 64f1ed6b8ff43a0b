#include <pybind11/native_enum.h>

#include "bindings/convert.hpp"
#include "scores/evaluate.hpp"
#include "scores/replicates.hpp"
#include "scores/residual_shape.hpp"
#include "scores/sandwich.hpp"
#include "scores/second_gram.hpp"

namespace ols::python {

namespace {

// Calls `visit` with a double, or with a DoubleDouble if the solution is sensitive.
template <class Visit>
py::object in_precision(const Solution& solution, const Visit& visit) {
  return solution.sensitive ? visit(DoubleDouble{}) : visit(double{});
}

py::list evaluate_rows(const Solution& solution, const HeldBatch& batch,
                       const std::vector<std::pair<const RowForm*, double>>& wanted, int threads) {
  py::list arrays;
  std::vector<RowOutput> outputs;
  for (const auto& [form, factor] : wanted) {
    if (form == nullptr || form->slots() != length(solution.model.slots)) {
      throw py::value_error("the form is not that of this solution");
    }
    py::array_t<double> array(batch.rows);
    outputs.push_back({form, factor, array.mutable_data()});
    arrays.append(array);
  }
  released(threads, [&](const Executor& executor) {
    return evaluate({solution, batch}, outputs, executor);
  });
  return arrays;
}

// Returns None for input that needs a conversion or a message.
py::object evaluate_array(const Solution& solution, const py::array& x, const RowForm* form,
                          double factor, int threads) {
  if (!type_of(x) || x.ndim() != 2 || x.shape(1) != solution.layout.direct) return py::none();
  HeldBatch batch;
  batch.rows = x.shape(0);
  batch.drop_missing = true;
  append_strips(x, batch.rows, batch.numbers);
  batch.numbers.insert(batch.numbers.end(), solution.layout.outcomes, strip_of(kAbsent));
  try {
    return evaluate_rows(solution, batch, {{form, factor}}, threads)[0];
  } catch (const BadValue&) {
    return py::none();
  }
}

py::array_t<double> measure_influence(const Solution& solution, const HeldBatch& batch,
                                      double df_resid, int threads) {
  py::array_t<double> measures({Index{6}, batch.rows});
  const auto row = [&, data = measures.mutable_data()](Index at) { return data + at * batch.rows; };
  released(threads, [&](const Executor& executor) {
    influence({solution, batch}, df_resid, {row(0), row(1), row(2), row(3), row(4), row(5)},
              executor);
  });
  return measures;
}

py::tuple sum_row_products(const Solution& solution, const HeldBatch& batch, Adjustment adjustment,
                           const std::optional<std::pair<py::array, Doubles>>& codes_and_factors,
                           int threads) {
  std::optional<Groups> groups;
  std::span<const double> by_group;
  if (codes_and_factors) {
    const auto& [codes, factors] = *codes_and_factors;
    groups = Groups{column_of(codes, batch.rows), factors.size()};
    by_group = std::span(factors.data(), factors.size());
  }
  RowProducts result = released(threads, [&](const Executor& executor) {
    return row_products({solution, batch}, adjustment, groups, by_group, executor);
  });
  return py::make_tuple(to_array(std::move(result.sums)), result.used, result.saturated,
                        result.fragile);
}

py::object sum_by_group(const Solution& solution, const HeldBatch& batch, const py::array& codes,
                        Index count, int threads) {
  const Groups groups{column_of(codes, batch.rows), count};
  return in_precision(solution, [&](auto real) -> py::object {
    return to_array(released(threads, [&](const Executor& executor) {
      return group_totals<decltype(real)>({solution, batch}, groups, executor);
    }));
  });
}

py::object sum_replicates(const Solution& solution, const HeldBatch& batch,
                          const std::vector<py::array>& weights, int threads) {
  std::vector<Column> columns;
  columns.reserve(weights.size());
  for (const py::array& array : weights) columns.push_back(column_of(array, batch.rows));
  return in_precision(solution, [&](auto real) -> py::object {
    return to_array(released(threads, [&](const Executor& executor) {
      return replicate_products<decltype(real)>({solution, batch}, columns, executor);
    }));
  });
}

py::object replicate_shifts(const Solution& solution, const Doubles& products, int threads) {
  return in_precision(solution, [&](auto real) -> py::object {
    const auto view = view_of<decltype(real)>(products);
    ReplicateShifts result = released(threads, [&](const Executor& executor) {
      return solve_replicates(solution, view, executor);
    });
    return py::make_tuple(to_array(std::move(result.shifts)), result.lost);
  });
}

py::array_t<double> sums_in_basis(const Solution& solution, const Doubles& sums, bool both_sides,
                                  int threads) {
  const auto run = [&](auto view) {
    return to_array(released(threads, [&](const Executor& executor) {
      return in_basis(solution, view, both_sides, executor);
    }));
  };
  return sums.ndim() == 2 ? run(view_of<double>(sums)) : run(view_of<DoubleDouble>(sums));
}

}  // namespace

void bind_scores(py::module_& module) {
  py::native_enum<Adjustment>(module, "Adjustment", "enum.Enum")
      .value("NONE", Adjustment::none)
      .value("LEVERAGE", Adjustment::leverage)
      .value("SQUARED_LEVERAGE", Adjustment::squared_leverage)
      .value("SATURATED", Adjustment::saturated)
      .value("GRAM", Adjustment::gram)
      .finalize();
  py::class_<RowForm>(module, "RowForm")

      .def_static("residual", &RowForm::residual)
      .def_static("fitted", &RowForm::fitted)
      .def_static("departure", &RowForm::departure)
      .def_static("variance",
                  [](const Solution& solution, const std::optional<Doubles>& meat, int threads) {
                    const Matrix<double> inner = meat ? matrix_of(*meat) : Matrix<double>();
                    return released(threads, [&](const Executor& executor) {
                      return RowForm::variance(solution, inner, executor);
                    });
                  });
  module.def("evaluate", evaluate_rows);
  module.def("evaluate_array", evaluate_array);
  module.def("second_gram", [](const Solution& solution, const HeldBatch& batch, int threads) {
    return to_array(released(threads, [&](const Executor& executor) {
      return second_gram({solution, batch}, executor);
    }));
  });
  module.def("residual_shape", [](const Doubles& residuals) {
    const auto [mean, variance, skewness, kurtosis, durbin_watson] =
        residual_shape(std::span(residuals.data(), residuals.size()));
    return py::make_tuple(mean, variance, skewness, kurtosis, durbin_watson);
  });
  module.def("anderson_darling", [](const Doubles& ordered, double mean, double deviation) {
    return anderson_darling(std::span(ordered.data(), ordered.size()), mean, deviation);
  });
  module.def("influence", measure_influence);
  module.def("row_products", sum_row_products);
  module.def("group_totals", sum_by_group);
  module.def("replicate_products", sum_replicates);
  module.def("replicate_shifts", replicate_shifts);
  module.def("in_basis", sums_in_basis);
}

}  // namespace ols::python
