// Plain sums lose what is new in a column that earlier ones nearly explain. Summing the column
// less a rough fit keeps it, for the price of one compensated product per row.
#pragma once

#include <vector>

#include "moments/moments.hpp"
#include "rows/tile.hpp"

namespace ols {

std::vector<Rebased> choose_rebasing(const Moments& sample, const Executor& executor);

// `scratch` needs low halves.
void rebase(Tile& tile, const Rebased& column, Output scratch);

// Turns sums of the rebased columns into sums of the variables themselves.
void undo_rebasing(Moments& moments);

}  // namespace ols
