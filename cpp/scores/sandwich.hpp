// Sandwich covariances. Each is made of sums of the scores u = w e x, and is kept as
// V = R⁻¹ meat R⁻ᵀ, with R'R = X'WX. That meat is well conditioned even when V is not.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "scores/second_pass.hpp"

namespace ols {

// What multiplies a row's u u'.
enum class Adjustment : std::uint8_t {
  none,
  leverage,          // 1 / (1 - h)
  squared_leverage,  // 1 / (1 - h)²
  saturated,         // rows of leverage 1 alone, and w in place of (w e)²
  gram,              // w in place of (w e)²
};

// Rows numbered by group, from zero.
struct Groups {
  Column codes;
  Index count;
};

struct RowProducts {
  // By slot.
  Matrix<DoubleDouble> sums;
  Index used = 0;
  // The rows of leverage 1, which the leverage adjustments leave out.
  std::vector<Index> saturated;
  // Whether an adjustment has met a leverage so near 1 that float64 loses the difference.
  bool fragile = false;
};

// The sum of u u'. With frequency weights a row counts as its copies would. If `groups` is given,
// each row is also multiplied by its group's factor.
RowProducts row_products(const SecondPass& second, Adjustment adjustment,
                         const std::optional<Groups>& groups, std::span<const double> factors,
                         const Executor& executor);

// The sum of u in each group, by slot. The last dense slot counts the rows used instead.
template <class T>
Matrix<T> group_totals(const SecondPass& second, Groups groups, const Executor& executor);

// Sums of scores by slot, in the solution's orthonormal basis: each row u' becomes u' R⁻¹. With
// `both_sides`, a sum of u u' becomes the meat R⁻ᵀ (Σ u u') R⁻¹.
Matrix<double> in_basis(const Solution& solution, View<const double> sums, bool both_sides,
                        const Executor& executor);
Matrix<double> in_basis(const Solution& solution, View<const DoubleDouble> sums, bool both_sides,
                        const Executor& executor);

// A variance below this, along a unit vector, is the meat's rounding error. A meat that is `turned`
// was summed in double-double along its principal axes.
double variance_floor(View<const double> meat, bool turned);

// The root of a' meat a, for each row a of `loadings`. Zero within the floor, and NaN below.
std::vector<double> standard_errors(View<const double> loadings, View<const double> meat,
                                    bool turned, const Executor& executor);

struct MeatRank {
  // Directions whose variance is large enough, beside the largest, to have kept ten digits.
  Index strong = 0;
  // Members of the eliminated block that have no variance at all.
  Index zero = 0;
};

MeatRank rank_of_meat(const Solution& solution, Matrix<double> meat, const Executor& executor);

}  // namespace ols
