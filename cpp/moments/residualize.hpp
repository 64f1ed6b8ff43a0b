// Float64 sums lose the digits of a column that earlier ones nearly explain. Summing its residual
// from a rough fit keeps them, for one compensated dot product per row: the rough fit preconditions
// X'X, and is added back in double-double.
#pragma once

#include <vector>

#include "moments/moments.hpp"
#include "rows/tile.hpp"

namespace ols {

std::vector<Residualized> choose_residualized(const CrossMoments& sample, const Executor& executor);

// `scratch` needs low halves.
void residualize(Tile& tile, const Residualized& column, Output scratch);

// Turns sums of the residualized columns into sums of the variables themselves.
void undo_residualizing(CrossMoments& moments);

}  // namespace ols
