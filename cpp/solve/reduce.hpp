// The first step of solving: columns that are orthogonal and add up to a constant are eliminated
// in double-double. That centres the others exactly, and makes a large factor nearly free.
#pragma once

#include <vector>

#include "moments/moments.hpp"
#include "runtime/executor.hpp"

namespace ols {

// Which of a layout's columns a fit uses.
struct Model {
  // The columns that later passes work with: ascending, and starting with the whole dense block.
  std::vector<Index> slots;
  // The slot of each coefficient. Slot 0, if it comes first, is an intercept.
  std::vector<Index> coefficients;
  // Optionally, the slots of all the levels of one factor that have rows.
  std::vector<Index> partition;

  // The layout's column for each coefficient.
  [[nodiscard]] std::vector<Index> columns() const;
  void validate(const Layout& layout) const;
};

// An intercept, a constant column, or the levels of one factor. May be empty.
struct Head {
  std::vector<Index> slots;
  std::vector<Index> coefficients;
  // The member whose coefficient is that of the constant, if there is one, and the constant.
  Index base = -1;
  double constant = 1;
};

// The heads that would serve, best first. The last one eliminates nothing out of turn.
std::vector<Head> possible_heads(const Moments& moments, const Model& model);

// The remaining coefficients, then the response; then, if there is no head, the constant.
struct Reduced {
  Head head;
  std::vector<Index> coefficients;
  std::vector<Index> slots;
  // Their numeric parts, and their shifts in the frame.
  std::vector<Index> variables;
  std::vector<double> shifts;
  // Their sums of squares as accumulated, and unshifted.
  std::vector<double> squares;
  std::vector<double> raw_squares;
  std::vector<double> head_weights;
  // Their means within each member of the head.
  Matrix<Wide> means;
  // The lower triangle of their products: about those means, or unshifted if there is no head.
  Matrix<Wide> gram;
};

Reduced reduce(const Moments& moments, const Model& model, Head head, const Executor& executor);

}  // namespace ols
