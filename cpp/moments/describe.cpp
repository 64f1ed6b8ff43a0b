#include "moments/describe.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/multiplier.hpp"
#include "numeric/ldlt.hpp"

namespace ols {

namespace {

std::vector<double> in_column_units(const CrossMoments& moments, const std::vector<Index>& columns,
                                    std::vector<double> values) {
  const std::vector<Index> variables = moments.layout.variables_of(columns);
  for (Index i = 0; i < length(values); ++i) {
    const int exponent = moments.scaling.exponent(moments.layout, variables[i]);
    values[i] = moments.scaling.unscaled(values[i], kColumn, 0, exponent);
  }
  return values;
}

DoubleDouble scaled_mean(const CrossMoments& moments, Index column, DoubleDouble sum) {
  const double shift = column < moments.layout.dense() ? moments.scaling.shifts[column] : 0;
  return sum / moments(0, 0) + DoubleDouble{shift};
}

// The lower triangle for the dense variables after the constant, about their means.
Matrix<double> centred_products(const CrossMoments& moments) {
  const Index count = moments.layout.dense() - 1;
  Matrix<double> result(count, count);
  for (Index i = 0; i < count; ++i) {
    const DoubleDouble mean = moments(i + 1, 0) / moments(0, 0);
    for (Index j = 0; j <= i; ++j)
      result(i, j) = (moments(i + 1, j + 1) - mean * moments(j + 1, 0)).hi;
  }
  return result;
}

}  // namespace

double weight_sum(const CrossMoments& moments) {
  return moments.scaling.unscaled(moments(0, 0).hi, kWeight);
}

double log_weights(const CrossMoments& moments) {
  return moments.counts.log_weights - static_cast<double>(moments.counts.used) *
                                          moments.scaling.weight_exponent * std::numbers::ln2;
}

std::vector<double> means(const CrossMoments& moments, const std::vector<Index>& columns,
                          double DoubleDouble::* half) {
  const Index constant = 0;
  const Matrix<DoubleDouble> sums = moments.gram(columns, {&constant, 1});
  std::vector<double> result(columns.size());
  for (Index i = 0; i < length(columns); ++i)
    result[i] = scaled_mean(moments, columns[i], sums(i, 0)).*half;
  return in_column_units(moments, columns, std::move(result));
}

std::vector<double> standard_deviations(const CrossMoments& moments,
                                        const std::vector<Index>& columns) {
  std::vector<double> result;
  result.reserve(columns.size());
  for (const Index column : columns) {
    const std::array<Index, 2> pair{0, column};
    const Matrix<DoubleDouble> sums = moments.gram(pair, pair);
    const DoubleDouble squares = sums(1, 1) - sums(1, 0) * (sums(1, 0) / sums(0, 0));
    result.push_back(std::sqrt(std::max(0.0, (squares / sums(0, 0)).hi)));
  }
  return in_column_units(moments, columns, std::move(result));
}

std::vector<double> slopes_on(const CrossMoments& moments, const std::vector<Index>& columns,
                              Index other) {
  const std::array<Index, 2> pair{0, other};
  const Matrix<DoubleDouble> own = moments.gram(pair, pair);
  const Matrix<DoubleDouble> sums = moments.gram(columns, pair);
  const DoubleDouble mean = own(1, 0) / own(0, 0);
  const double size = std::sqrt((own(1, 1) - own(1, 0) * mean).hi) * std::sqrt(own(0, 0).hi);
  std::vector<double> result(columns.size());
  for (Index i = 0; i < length(columns) && size > 0; ++i) {
    result[i] = (sums(i, 1) - sums(i, 0) * mean).hi / size;
  }
  return in_column_units(moments, columns, std::move(result));
}

Matrix<double> correlations(const CrossMoments& moments) {
  Matrix<double> result = centred_products(moments);
  std::vector<double> norms(result.rows());
  for (Index i = 0; i < result.rows(); ++i) {
    norms[i] = result(i, i) > 0 ? std::sqrt(result(i, i)) : std::nan("");
    result(i, i) = result(i, i) > 0 ? 1 : std::nan("");
    for (Index j = 0; j < i; ++j) {
      result(i, j) = result(j, i) = std::clamp(result(i, j) / (norms[i] * norms[j]), -1.0, 1.0);
    }
  }
  return result;
}

Index rank(const CrossMoments& moments, double tolerance, const Executor& executor) {
  Matrix<double> lower = centred_products(moments);
  std::vector<double> mean(lower.rows());
  for (Index i = 0; i < lower.rows(); ++i) {
    mean[i] = scaled_mean(moments, i + 1, moments(i + 1, 0)).hi;
    for (Index j = 0; j <= i; ++j) lower(i, j) += moments(0, 0).hi * mean[i] * mean[j];
  }
  LDLT<double, Multiplier> factors{Multiplier(executor)};
  return factors.compute(std::move(lower), tolerance).rank();
}

}  // namespace ols
