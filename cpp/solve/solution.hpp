// A solved model, in the scaled units of its moments. `unscaled` gives the user's.
//
// The factorization defines √W X = Q R with Q orthonormal, though Q is never formed. Q has a column
// for each member of the eliminated block, then one for each remaining column that was kept. As in
// R, the coordinates Q'√W y are called the effects, and β = R⁻¹ effects.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "solve/schur.hpp"

namespace ols {

// The estimated relative error that still leaves ten correct digits with room to spare.
constexpr double kErrorLimit = 3e-11;

// What the user must be warned of.
enum class Concern : std::uint8_t {
  aliased,
  no_residual_df,
  constant_response,
  exact_fit,
  nearly_dependent,
  tiny_residuals,
};

// y = shift + intercept + x . slopes, in the user's units.
struct PlainCoefficients {
  double shift;
  double intercept;
  std::vector<double> slopes;
};

struct SparseEntries {
  std::vector<Index> rows;
  std::vector<Index> columns;
  std::vector<double> values;
};

struct Solution {
  ColumnLayout layout;
  Scaling scaling;
  ModelColumns model;
  // Without its Gram matrix.
  SchurComplement schur;
  // D, which is zero for an aliased column.
  std::vector<double> pivots;
  // L, with rows for the remaining columns, the response and, if nothing is eliminated, the
  // constant.
  Matrix<double> lower;
  // L⁻ᵀ, with a row for each slot. Its last column gives the residual.
  Matrix<DoubleDouble> inverse_lt;

  // By coefficient, and NaN where aliased.
  std::vector<double> params;
  std::vector<double> inverse_diagonal;
  // Each coefficient's column, and the response, was multiplied by 2^exponent.
  std::vector<int> exponents;
  int response_exponent = 0;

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
  // For each pivot, the value that the data's own rounding could explain.
  std::vector<double> roundings;
  // The sums were in float64, and must be in double-double. Nothing else here is then to be used.
  bool needs_extended = false;
  // Even double-double has lost digits, which `refined` would recover.
  bool needs_refining = false;
  // Later passes must work in double-double.
  bool sensitive = false;
  // If not empty, this takes the place of `basis`. See `turned`.
  Matrix<DoubleDouble> turned_basis;
  // Whether that basis is orthonormal to about 30 digits, and not just 16.
  bool polished = false;

  [[nodiscard]] Index eliminated() const { return length(schur.block.slots); }
  [[nodiscard]] Index remaining() const { return length(schur.coefficients); }
  [[nodiscard]] bool is_full_rank() const { return rank == length(params); }
  [[nodiscard]] bool is_final() const { return !needs_extended && !needs_refining; }
  // `coefficient` names the column, if the dimension has one.
  [[nodiscard]] double unscaled(double value, Dimension dimension, Index coefficient = 0) const {
    return scaling.unscaled(value, dimension, response_exponent,
                            dimension.column == 0 ? 0 : exponents[coefficient]);
  }

  [[nodiscard]] double classical_error(Index coefficient, double df_resid) const {
    return df_resid > 0 ? std::sqrt(rss / df_resid * inverse_diagonal[coefficient]) : std::nan("");
  }

  // R⁻¹, with a row for each coefficient. NaN where aliased.
  [[nodiscard]] Matrix<double> inverse_r() const;
  // Its entries other than zeros, for a model with a large block. Aliased rows have none.
  [[nodiscard]] SparseEntries inverse_r_entries() const;
  // R⁻¹ in double-double, with β as one more column. Zero where aliased.
  [[nodiscard]] Matrix<DoubleDouble> extended_inverse_r() const;
  // For each aliased coefficient, a column v with X v = 0 that is 1 for that coefficient.
  [[nodiscard]] Matrix<double> null_space() const;
  // Q'√W times the shifted columns, the shifted response and the constant.
  [[nodiscard]] Matrix<double> r_factor() const;
  // The shifts that `r_factor` leaves out.
  [[nodiscard]] std::vector<double> r_shifts() const;
  // R⁻ᵀ in terms of the slots: it takes a shifted row of the model matrix to its row of Q.
  template <class T>
  [[nodiscard]] Matrix<T> basis() const;
  // Nothing unless the columns are plain numbers and a float64 dot product keeps the digits.
  [[nodiscard]] std::optional<PlainCoefficients> plain_coefficients() const;

  // `observations` counts a frequency's row as its copies.
  [[nodiscard]] std::vector<Concern> concerns(Index observations) const;
  // The estimated relative error of the results.
  [[nodiscard]] double worst_error() const;

  void find_coefficients();
  // Throws std::invalid_argument unless the parts agree, so that no index can go astray.
  void validate() const;
};

}  // namespace ols
