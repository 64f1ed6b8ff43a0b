#pragma once

#include <vector>

#include "moments/moments.hpp"

namespace ols {

// For each factor, the new code of each old one.
using Recoding = std::vector<std::vector<Index>>;

// The same sums under new codes. Levels that share a new code are pooled.
CrossMoments relabelled(const CrossMoments& moments, const std::vector<Index>& levels,
                        const Recoding& recoding);

// The sums over both sets of rows. Layouts must agree; frames need not.
CrossMoments merged(CrossMoments a, CrossMoments b);

// With the direct regressors in another order: `order` has the old position of each.
CrossMoments reordered(const CrossMoments& moments, const std::vector<Index>& order);

}  // namespace ols
