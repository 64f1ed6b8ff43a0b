// A solution for a second pass that must keep the digits of small variances beside large ones.
#pragma once

#include "runtime/executor.hpp"
#include "solve/solution.hpp"

namespace ols {

// Its later passes work in double-double, and its basis is turned onto `axes`, which are
// orthonormal rows. Along a meat's own principal axes, float64 can hold each variance however
// small. `moments` are the solution's, in double-double.
Solution turned(Solution solution, const CrossMoments& moments, View<const double> axes,
                const Executor& executor);

}  // namespace ols
