#pragma once

#include "scores/rows.hpp"

namespace ols {

// The lower triangle of the weighted products of the solution's directions, taken from the rows.
// They would be orthogonal if the solution were exact; `refine` makes them so.
Matrix<double> direction_products(const Scoring& scoring, const Executor& executor);

}  // namespace ols
