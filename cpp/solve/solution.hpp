// A solved model. Everything here is in the frame's units.
//
// "Whitened" coordinates are those of an orthonormal basis of the model's columns: one for each
// member of the head, then one for each later column that was kept.
#pragma once

#include <vector>

#include "solve/reduce.hpp"

namespace ols {

// The estimated relative error that still leaves ten correct digits with room to spare.
constexpr double kErrorLimit = 3e-11;
// Past this, the user is told how many digits are sure.
constexpr double kDoubtfulError = 10 * kErrorLimit;

struct Solution {
  Layout layout;
  Frame frame;
  Model model;
  // Without its Gram matrix.
  Reduced reduced;
  // Zero for an aliased column.
  std::vector<double> pivots;
  // By slot: what is new in each of the reduced columns; last, the residual.
  Matrix<Wide> directions;
  // L, for the reduced columns, the response and the constant.
  Matrix<double> loadings;

  // By coefficient, and NaN where aliased.
  std::vector<double> params;
  std::vector<double> inverse_diagonal;
  // Each coefficient's column was multiplied by 2^exponent.
  std::vector<int> exponents;

  Index rank = 0;
  double weight = 0;
  double rss = 0;
  // About the mean if the columns span a constant.
  double ess = 0;
  bool spans_constant = false;
  bool constant_response = false;
  // Estimated relative errors of the inverse, and of `rss`.
  double error = 0;
  double rss_error = 0;
  // For each direction, the sum of squares that the data's own rounding could explain.
  std::vector<double> roundings;
  // The sums were plain, and exact ones are needed. Nothing else here is then to be used.
  bool needs_exact = false;
  // Even double-double has lost digits, which `refine` would recover.
  bool needs_refining = false;
  // Later passes must work in double-double.
  bool sensitive = false;

  [[nodiscard]] Index tail() const { return length(reduced.coefficients); }
  [[nodiscard]] bool is_full_rank() const { return rank == length(params); }
  [[nodiscard]] Index heads() const { return length(reduced.head.slots); }

  // Q, a row for each coefficient, with Q Q' the inverse of X'WX. NaN where aliased.
  [[nodiscard]] Matrix<double> inverse_root() const;
  // The whitened coordinates of each shifted column, of the shifted response and of the constant.
  [[nodiscard]] Matrix<double> root() const;
  // The shifts that `root` leaves out.
  [[nodiscard]] std::vector<double> root_shifts() const;
  // The coefficient that each whitened coordinate stems from.
  [[nodiscard]] std::vector<Index> coordinates() const;
  // The whitened basis in terms of the slots.
  template <class T>
  [[nodiscard]] Matrix<T> basis() const;

  void find_coefficients();
};

}  // namespace ols
