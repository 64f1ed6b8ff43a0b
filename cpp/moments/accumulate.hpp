#pragma once

#include "moments/moments.hpp"
#include "runtime/executor.hpp"

namespace ols {

// The first pass. With `exact`, or when the batch is so small that it is free, every product and
// sum is in double-double. Throws BadValue.
Moments accumulate(const Layout& layout, const Batch& batch, bool exact, const Executor& executor);

}  // namespace ols
