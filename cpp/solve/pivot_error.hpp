// How far a pivot can be trusted, and whether it is anything more than the data's own rounding.
//
// Pivot j is a'Aa, where a is column j of L⁻ᵀ. Independent errors of relative size e in A therefore
// move it by about e times the sum of a_i² A_ii. docs/error-model.md has the derivation.
#pragma once

#include <vector>

#include "solve/schur.hpp"

namespace ols {

struct PivotError {
  // Nothing but rounding is left of the column.
  bool dependent;
  // The relative error of the pivot: from the sums, and from the factorization. For a dependent
  // column each is 0 or, if that source of error is too large to be sure, 1.
  double sum_error;
  double solve_error;
  // How much relative errors in the shifted columns are magnified in the pivot.
  double amplification;
  // The largest pivot that rounding of the data could explain.
  double tolerance;
};

class PivotErrorModel {
 public:
  PivotErrorModel(const CrossMoments& moments, const SchurComplement& schur);

  // `roundoff` is that of the factorization's arithmetic.
  [[nodiscard]] PivotError of(const std::vector<double>& direction, double pivot, double roundoff,
                              bool is_response);

 private:
  struct Size {
    double schur;
    // The norm of the rounding that the column's dtype allows.
    double slack;
    // Sums of whole numbers are exact.
    bool counted;
  };

  [[nodiscard]] double summing_noise(const std::vector<double>& direction, double constant);

  const CrossMoments& moments_;
  const SchurComplement& schur_;
  std::vector<Size> sizes_;
  std::vector<double> by_variable_;
};

}  // namespace ols
