// How far a pivot can be trusted, and whether it is anything more than the data's own rounding.
//
// Pivot j is a'Aa, where `a` combines columns 0..j into what is new in column j. Errors of
// relative size e in A therefore move it by about e times the sum of a_i² A_ii.
#pragma once

#include <vector>

#include "solve/reduce.hpp"

namespace ols {

struct Reading {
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

class Gauge {
 public:
  Gauge(const Moments& moments, const Reduced& reduced);

  // `roundoff` is that of the factorization's arithmetic.
  [[nodiscard]] Reading read(const std::vector<double>& direction, double pivot, double roundoff,
                             bool is_response);

 private:
  struct Size {
    double reduced;
    // The norm of the rounding that the column's dtype allows.
    double slack;
    // Sums of whole numbers are exact.
    bool counted;
  };

  [[nodiscard]] double summing_noise(const std::vector<double>& direction, double constant);

  const Moments& moments_;
  const Reduced& reduced_;
  std::vector<Size> sizes_;
  std::vector<double> by_variable_;
};

}  // namespace ols
