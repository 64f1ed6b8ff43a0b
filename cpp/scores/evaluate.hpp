#pragma once

#include <vector>

#include "scores/rows.hpp"

namespace ols {

// A value for every row of the batch, times `factor`; NaN in the rows that were not used.
struct RowOutput {
  const Coefficients* coefficients;
  double factor;
  double* out;
};

Tally evaluate(const Scoring& scoring, const std::vector<RowOutput>& outputs,
               const Executor& executor);

}  // namespace ols
