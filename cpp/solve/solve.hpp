#pragma once

#include "solve/solution.hpp"

namespace ols {

// Factorizes in double where the estimated error allows, and in double-double otherwise.
// The moments must have at least one row.
Solution solve(const Moments& moments, Model model, const Executor& executor);

}  // namespace ols
