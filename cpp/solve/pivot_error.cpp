#include "solve/pivot_error.hpp"

#include <algorithm>
#include <cmath>

namespace ols {

namespace {

// Typical relative errors of plain sums, allowing for data whose roundings do not cancel.
constexpr double kDenseRoundoff = 8 * kRoundoff;
constexpr double kTableRoundoff = 32 * kRoundoff;
// Where values repeat, the roundings of double-double sums all fall one way, and can reach this.
constexpr double kWorstExtendedRoundoff = 0x1p-88;
// A pivot within this many times its noise could be zero.
constexpr double kDoubt = 4;

double square(double value) { return value * value; }

}  // namespace

PivotErrorModel::PivotErrorModel(const CrossMoments& moments, const SchurComplement& schur)
    : moments_(moments), schur_(schur), sizes_(schur.slots.size()) {
  const bool whole = !moments.weighted || moments.counts.whole_weights;
  for (Index i = 0; i < length(sizes_); ++i) {
    const Index variable = schur.variables[i];
    sizes_[i] = {
        std::abs(schur.gram(i, i).hi),
        moments.scaling.roundoff(moments.layout, variable) * std::sqrt(schur.raw_squares[i]),
        whole && variable == 0};
  }
}

// Errors were made in the columns as they were summed, which residualizing may have made far
// smaller.
double PivotErrorModel::summing_noise(const std::vector<double>& direction, double constant) {
  const double weight = moments_(0, 0).hi;
  if (!moments_.residualized.empty()) {
    by_variable_.assign(moments_.layout.dense(), 0);
    for (Index i = 0; i < length(direction); ++i) by_variable_[schur_.slots[i]] += direction[i];
    double sum = 0;
    for (const Residualized& column : moments_.residualized) {
      const double share = by_variable_[column.variable];
      for (Index v = 0; v <= column.variable; ++v) by_variable_[v] -= share * column.direction[v];
      sum += square(share * column.norm);
    }
    for (Index v = 1; v < length(by_variable_); ++v)
      sum += square(by_variable_[v]) * moments_(v, v).hi;
    if (schur_.block.slots.empty()) sum += square(by_variable_[0] + constant) * weight;
    return 2 * kDenseRoundoff * sum;
  }
  double all = square(constant) * weight;
  double inexact = all;
  for (Index i = 0; i < length(direction); ++i) {
    const double part = square(direction[i]) * schur_.squares[i];
    all += part;
    if (!sizes_[i].counted) inexact += part;
  }
  const double roundoff = moments_.layout.terms.empty() ? kDenseRoundoff : kTableRoundoff;
  return 2 * roundoff * std::sqrt(inexact) * std::sqrt(all);
}

PivotError PivotErrorModel::of(const std::vector<double>& direction, double pivot, double roundoff,
                               bool is_response) {
  double shifted = 0;
  double schur = 0;
  double slack = 0;
  double constant = 0;
  for (Index i = 0; i < length(direction); ++i) {
    shifted += square(direction[i]) * schur_.squares[i];
    schur += square(direction[i]) * sizes_[i].schur;
    slack += std::abs(direction[i]) * sizes_[i].slack;
    constant += direction[i] * schur_.shifts[i];
  }
  if (!schur_.block.slots.empty()) constant = 0;
  const double finest = kExtendedRoundoff * std::max(shifted, schur);
  const double sum_noise = moments_.extended ? 0 : summing_noise(direction, constant);
  const double solve_noise = std::max(roundoff * schur, finest);
  const double rounding = square(2 * slack) + kDoubt * finest;
  const bool tight = is_response && !moments_.extended;
  const double tolerance =
      rounding + (tight ? 0 : kWorstExtendedRoundoff * std::max(shifted, schur));
  if (!(pivot > tolerance + kDoubt * (sum_noise + solve_noise - finest))) {
    const auto doubt = [&](double noise) { return kDoubt * noise > tolerance ? 1.0 : 0.0; };
    return {true, doubt(sum_noise), doubt(solve_noise), 0, rounding};
  }
  const double amplification = (shifted + square(constant) * moments_(0, 0).hi) / pivot;
  // Plain tiles round each shifted value. Those errors mostly cancel over the rows.
  const double averaging = std::max(0.02, 1 / std::sqrt(static_cast<double>(moments_.counts.used)));
  const double shifting = moments_.extended ? 0 : kRoundoff * std::sqrt(amplification) * averaging;
  return {false, sum_noise / pivot + shifting, solve_noise / pivot, amplification, rounding};
}

}  // namespace ols
