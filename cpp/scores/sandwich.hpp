// Sums of the scores u = w e x, from which every robust and design-based variance is made.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "scores/rows.hpp"

namespace ols {

// What multiplies a row's u u'.
enum class Adjustment : std::uint8_t {
  none,
  leverage,          // 1 / (1 - h)
  squared_leverage,  // 1 / (1 - h)²
  saturated,         // rows of leverage 1 alone, and w in place of (w e)²
};

// Rows numbered by group, from zero.
struct Groups {
  Column codes;
  Index count;
};

struct RowProducts {
  // By slot.
  Matrix<Wide> sums;
  Index used = 0;
  // The rows of leverage 1, which the leverage adjustments leave out.
  std::vector<Index> saturated;
};

// The sum of u u'. With frequency weights a row counts as its copies would. If `groups` is given,
// each row is also multiplied by its group's factor.
RowProducts row_products(const Scoring& scoring, Adjustment adjustment,
                         const std::optional<Groups>& groups, std::span<const double> factors,
                         const Executor& executor);

// The sum of u in each group, by slot. The response's slot counts the rows used instead.
template <class T>
Matrix<T> group_totals(const Scoring& scoring, Groups groups, const Executor& executor);

}  // namespace ols
