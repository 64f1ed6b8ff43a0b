#pragma once

#include "solve/solution.hpp"

namespace ols {

// Factorizes in double where the estimated error allows, and in double-double otherwise.
// The moments must have at least one row.
Solution solve(const Moments& moments, Model model, const Executor& executor);

// Factorizes the products of the solution's own directions, which are nearly orthogonal, and so
// loses nothing. This is what makes a second Cholesky pass as accurate as QR.
void refine(Solution& solution, Matrix<double> products, const Executor& executor);

}  // namespace ols
