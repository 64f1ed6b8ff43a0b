// The origin and units in which sums are taken. Both changes are undone exactly afterwards.
#pragma once

#include <cmath>
#include <vector>

#include "rows/layout.hpp"

namespace ols {

// The powers of the response, of a column and of the root of the weights in a quantity's unit.
struct Dimension {
  int response = 0;
  int column = 0;
  int root_weight = 0;
};
constexpr Dimension kResponse{1, 0, 0};
constexpr Dimension kColumn{0, 1, 0};
constexpr Dimension kWeight{0, 0, 2};
constexpr Dimension kCoefficient{1, -1, 0};

struct Scaling {
  // A source is multiplied by 2^exponent, to keep its powers and squares in range.
  std::vector<int> exponents;
  int weight_exponent = 0;
  // Subtracted from each dense variable after scaling.
  std::vector<double> shifts;
  // The relative rounding error of each source's dtype.
  std::vector<double> roundoffs;

  static Scaling identity(const ColumnLayout& layout) {
    return {std::vector<int>(layout.sources()), 0, std::vector<double>(layout.dense()),
            std::vector<double>(layout.sources())};
  }
  bool operator==(const Scaling&) const = default;

  [[nodiscard]] bool fits(const ColumnLayout& layout) const {
    return length(exponents) == layout.sources() && length(roundoffs) == layout.sources() &&
           length(shifts) == layout.dense();
  }
  [[nodiscard]] double scale(Index source) const {
    return exponents[source] == 0 ? 1 : std::ldexp(1.0, exponents[source]);
  }
  [[nodiscard]] int exponent(const ColumnLayout& layout, Index variable) const {
    int sum = 0;
    layout.for_each_source(variable, [&](Index source) { sum += exponents[source]; });
    return sum;
  }
  // The one place where results return to the user's units. What overflows becomes infinite.
  [[nodiscard]] double unscaled(double value, Dimension dimension, int response_exponent = 0,
                                int column_exponent = 0) const {
    const int total = dimension.response * response_exponent + dimension.column * column_exponent +
                      dimension.root_weight * (weight_exponent / 2);
    return total == 0 ? value : std::ldexp(value, -total);
  }
  [[nodiscard]] double roundoff(const ColumnLayout& layout, Index variable) const {
    double sum = 0;
    layout.for_each_source(variable, [&](Index source) { sum += roundoffs[source]; });
    return sum;
  }
};

// What a pass saw, apart from the sums.
struct RowCounts {
  RowCounts() = default;
  explicit RowCounts(const ColumnLayout& layout)
      : missing(layout.sources() + length(layout.levels)), magnitudes(layout.sources()) {}

  Index rows = 0;
  Index in_subset = 0;
  Index zero_weight = 0;
  Index used = 0;
  // By source, then by factor.
  std::vector<Index> missing;
  // The largest sum of absolute values that any tile had.
  std::vector<double> magnitudes;
  double weight_magnitude = 0;
  // Of the scaled weights.
  double log_weights = 0;
  bool whole_weights = true;
  // Depends on the order of the first rows, which sums cannot reveal.
  double order_mark = 0;

  bool operator==(const RowCounts&) const = default;
  void add(const RowCounts& other);
  void clear();
};

// Shifts each variable by a typical value. Extended sums need that only for a large offset.
Scaling choose_scaling(const ColumnLayout& layout, const Batch& batch, bool extended);

// Changes the units if those of the pass just made risked overflow or underflow.
bool rescale(Scaling& scaling, const ColumnLayout& layout, const Batch& batch, bool extended,
             const RowCounts& counts);

}  // namespace ols
