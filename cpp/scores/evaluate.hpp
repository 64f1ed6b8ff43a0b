#pragma once

#include <functional>
#include <vector>

#include "scores/second_pass.hpp"

namespace ols {

// A value for every row of the batch, times `factor`; NaN in the rows that were not used.
struct RowOutput {
  const RowForm* form;
  double factor;
  double* out;
};

// Called once a tile's outputs are written.
using Finish = std::function<void(const Tile&)>;

void evaluate(const SecondPass& second, const std::vector<RowOutput>& outputs,
              const Executor& executor, const Finish& finish = {});

// A frequency's row is measured as one of its copies.
void influence(const SecondPass& second, double df_resid, const Influence& out,
               const Executor& executor);

}  // namespace ols
