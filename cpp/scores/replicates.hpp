// Refitting the residuals under other weights gives each replicate's change in the coefficients
// directly, with no difference of nearly equal numbers.
#pragma once

#include <vector>

#include "scores/second_pass.hpp"

namespace ols {

// For each column of weights, X'WX by slot, with the residual as the response. Stacked by rows.
// The weights must be finite in the rows used.
template <class T>
Matrix<T> replicate_products(const SecondPass& second, const std::vector<Column>& weights,
                             const Executor& executor);

struct ReplicateShifts {
  // The change in the effects, one row per replicate.
  Matrix<double> shifts;
  // For each replicate, the directions among the effects in which it has no rows.
  std::vector<std::vector<std::vector<double>>> lost;
};

template <class T>
ReplicateShifts solve_replicates(const Solution& solution, View<const T> products,
                                 const Executor& executor);

}  // namespace ols
