// Descriptive statistics from cross moments, weighted and in the user's units.
#pragma once

#include <span>
#include <vector>

#include "moments/moments.hpp"
#include "runtime/executor.hpp"

namespace ols {

double weight_sum(const CrossMoments& moments);
// The sum of the logarithms of the weights.
double log_weights(const CrossMoments& moments);

std::vector<double> means(const CrossMoments& moments, const std::vector<Index>& columns,
                          double DoubleDouble::* half = &DoubleDouble::hi);
// With the sum of the weights as the divisor.
std::vector<double> standard_deviations(const CrossMoments& moments,
                                        const std::vector<Index>& columns);

// How much each column rises with one standard deviation of another. Zero if that does not vary.
std::vector<double> slopes_on(const CrossMoments& moments, const std::vector<Index>& columns,
                              Index other);

// Of the dense variables after the constant. NaN for one that does not vary.
Matrix<double> correlations(const CrossMoments& moments);
// The rank of the same variables, not centred. A pivot of at most `tolerance` times its column's
// sum of squares counts as zero.
Index rank(const CrossMoments& moments, double tolerance, const Executor& executor);

}  // namespace ols
