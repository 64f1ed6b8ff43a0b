// Block elimination, the first step of solving. Columns that are mutually orthogonal and add up to
// a constant have a diagonal block of X'WX, which is eliminated in double-double. Its Schur
// complement holds the other columns about their means, so a large factor is nearly free.
#pragma once

#include <vector>

#include "moments/moments.hpp"
#include "runtime/executor.hpp"

namespace ols {

// Which of a layout's columns a fit uses.
struct ModelColumns {
  // The columns that later passes work with: ascending, and starting with the whole dense block.
  std::vector<Index> slots;
  // The slot of each coefficient. Slot 0, if it comes first, is an intercept.
  std::vector<Index> coefficients;
  // The slot of one of the outcomes.
  Index response = 0;
  // Optionally, a factor to eliminate first: the slots of all its levels that have rows.
  std::vector<Index> first_factor;

  // The first outcome on all the regressors of a layout without factors.
  static ModelColumns all_of(const ColumnLayout& layout, bool intercept);
  // The layout's column for each coefficient.
  [[nodiscard]] std::vector<Index> columns() const;
  void validate(const ColumnLayout& layout) const;
};

// An intercept, a constant column, or the levels of one factor. May be empty.
struct EliminatedBlock {
  std::vector<Index> slots;
  std::vector<Index> coefficients;
  // The member whose coefficient is that of the constant, if there is one, and the constant.
  Index base = -1;
  double constant = 1;
};

// The blocks that would serve, best first. The last one eliminates nothing out of turn.
std::vector<EliminatedBlock> possible_blocks(const CrossMoments& moments,
                                             const ModelColumns& model);

// The remaining coefficients, then the response; then, if there is no block, the constant.
struct SchurComplement {
  EliminatedBlock block;
  std::vector<Index> coefficients;
  std::vector<Index> slots;
  // Their numeric parts, and their shifts in the scaling.
  std::vector<Index> variables;
  std::vector<double> shifts;
  // Their sums of squares as accumulated, and unshifted.
  std::vector<double> squares;
  std::vector<double> raw_squares;
  std::vector<double> block_weights;
  // Their means within each member of the block.
  Matrix<DoubleDouble> means;
  // The lower triangle of their products: about those means, or unshifted if there is no block.
  Matrix<DoubleDouble> gram;
};

SchurComplement schur_complement(const CrossMoments& moments, const ModelColumns& model,
                                 EliminatedBlock block, const Executor& executor);

}  // namespace ols
