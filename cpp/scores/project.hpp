#pragma once

#include "scores/evaluate.hpp"

namespace ols {

// A linear output of plain, complete numbers, for which filling tiles would be most of the work.
// False if the model or a row needs more than that; `output` then holds nothing of use.
bool project_rows(const SecondPass& second, const RowOutput& output, const Executor& executor);

}  // namespace ols
