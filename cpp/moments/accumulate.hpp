#pragma once

#include "moments/moments.hpp"
#include "runtime/executor.hpp"

namespace ols {

// The first pass. With `extended`, or when the batch is so small that it is free, every product and
// sum is in double-double. Throws BadValue.
CrossMoments accumulate(const ColumnLayout& layout, const Batch& batch, bool extended,
                        const Executor& executor);

}  // namespace ols
