// Statistics of residuals that tell whether they look like independent normal errors.
#pragma once

#include <span>

namespace ols {

struct ResidualShape {
  double mean;
  // With n as the divisor.
  double variance;
  double skewness;
  double kurtosis;
  double durbin_watson;
};

ResidualShape residual_shape(std::span<const double> residuals);

// Anderson and Darling's A² against a normal law, for values in ascending order.
double anderson_darling(std::span<const double> ordered, double mean, double deviation);

}  // namespace ols
