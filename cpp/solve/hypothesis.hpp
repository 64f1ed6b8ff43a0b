// A hypothesis C β = c, as orthonormal directions among the effects.
//
// The rows of C R⁻¹ can be nearly parallel, as those of a level and of its slope are when the
// number has a large offset. Cholesky QR in double-double separates them without loss.
#pragma once

#include <span>
#include <vector>

#include "solve/solution.hpp"

namespace ols {

struct Hypothesis {
  // Orthonormal rows. The first j span the first j rows of C R⁻¹.
  Matrix<double> basis;
  // Along each, how far the effects are from the hypothesis.
  std::vector<double> coordinates;
};

// `weights` is C, with a column for each coefficient, and `target` is c.
Hypothesis orthonormalized(const Solution& solution, View<const double> weights,
                           std::span<const double> target, const Executor& executor);

// The loadings of each row's combination of the coefficients, with its estimate as one more column.
Matrix<double> combined(const Solution& solution, View<const DoubleDouble> weights,
                        const Executor& executor);

}  // namespace ols
