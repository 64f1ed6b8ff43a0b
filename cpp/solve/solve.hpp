// How β is obtained. With A = [X y]'W[X y], less the block that schur.hpp eliminates, factorize
// A = L D L'. Column j of L⁻ᵀ takes from column j its projection on the earlier columns. The last
// one does that to y, so it is (-β, 1), and the last pivot is the residual sum of squares. The
// diagonal of (X'WX)⁻¹ is that of L⁻ᵀ D⁻¹ L⁻¹.
#pragma once

#include <optional>

#include "solve/solution.hpp"

namespace ols {

// Factorizes in double where the estimated error allows, and in double-double otherwise.
// The moments must have at least one row.
Solution solve(const CrossMoments& moments, ModelColumns model, const Executor& executor);

// CholeskyQR2: factorizes `second_gram`, which is nearly diagonal and so loses no digits, and
// multiplies the two factors. The result is as accurate as a QR factorization of the rows.
Solution refined(Solution solution, Matrix<double> gram, const Executor& executor);

// The same moments marked as extended, if they will stay accurate enough whatever rows are added.
// Adding rows only enlarges every pivot, so errors that are small beside these rows' own pivots are
// small for good. For a layout without factors.
std::optional<CrossMoments> certified(CrossMoments moments, const Executor& executor);

}  // namespace ols
