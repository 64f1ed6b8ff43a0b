#include "scores/residual_shape.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "numeric/double_double.hpp"
#include "rows/batch.hpp"

namespace ols {

namespace {

// Sums of so many terms are added up in double-double.
constexpr Index kRun = 64;

double log_density(double z) { return -z * z / 2 - std::log(2 * std::numbers::pi) / 2; }

// log Φ(z). Where Φ underflows, Mills' ratio has an asymptotic series.
double log_cdf(double z) {
  if (z > 0) return std::log1p(-std::erfc(z / std::numbers::sqrt2) / 2);
  if (z > -35) return std::log(std::erfc(-z / std::numbers::sqrt2) / 2);
  const double u = 1 / (z * z);
  return log_density(z) - std::log(-z) + std::log1p(-u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u))));
}

// log Φ near a point, by Taylor's series to the second order.
struct Parabola {
  explicit Parabola(double z)
      : value(log_cdf(z)),
        slope(std::exp(log_density(z) - value)),
        curve(-slope * (z + slope) / 2) {}
  double operator()(double offset) const { return value + offset * (slope + offset * curve); }

  double value;
  double slope;
  double curve;
};

}  // namespace

ResidualShape residual_shape(std::span<const double> residuals) {
  const Index count = length(residuals);
  const auto n = static_cast<double>(count);
  DoubleDouble total{};
  for (Index first = 0; first < count; first += kRun) {
    double sum = 0;
    for (Index i = first; i < std::min(first + kRun, count); ++i) sum += residuals[i];
    total += DoubleDouble{sum};
  }
  const double mean = total.hi / n;
  std::array<DoubleDouble, 4> totals{};
  for (Index first = 0; first < count; first += kRun) {
    std::array<double, 4> sums{};
    for (Index i = first; i < std::min(first + kRun, count); ++i) {
      const double centred = residuals[i] - mean;
      const double square = centred * centred;
      const double step = residuals[i] - residuals[std::max<Index>(i - 1, 0)];
      sums = {sums[0] + square, sums[1] + square * centred, sums[2] + square * square,
              sums[3] + step * step};
    }
    for (Index j = 0; j < length(sums); ++j) totals[j] += DoubleDouble{sums[j]};
  }
  const double variance = totals[0].hi / n;
  return {mean, variance, totals[1].hi / n / (variance * std::sqrt(variance)),
          totals[2].hi / n / (variance * variance), totals[3].hi / n / (variance + mean * mean)};
}

double anderson_darling(std::span<const double> ordered, double mean, double deviation) {
  // Within a narrower run a parabola stands in for log Φ, with an error of the width cubed.
  const double narrow = 3e-4 * deviation;
  const Index count = length(ordered);
  const double per_row = 1 / static_cast<double>(count);
  const double per_deviation = 1 / deviation;
  DoubleDouble total{};
  for (Index first = 0; first < count; first += kRun) {
    const Index end = std::min(first + kRun, count);
    const auto sum_from = [&](double origin, const auto& below, const auto& above) {
      double sum = 0;
      for (Index i = first; i < end; ++i) {
        const double z = (ordered[i] - origin) * per_deviation;
        const double weight = static_cast<double>(2 * i + 1) * per_row;
        sum += 1 + weight * below(z) + (2 - weight) * above(-z);
      }
      return DoubleDouble{sum};
    };
    const double middle = ordered[(first + end) / 2];
    const double z = (middle - mean) * per_deviation;
    total += ordered[end - 1] - ordered[first] < narrow
                 ? sum_from(middle, Parabola(z), Parabola(-z))
                 : sum_from(mean, log_cdf, log_cdf);
  }
  return -total.hi;
}

}  // namespace ols
