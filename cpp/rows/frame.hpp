// The origin and units in which sums are taken. Both changes are undone exactly afterwards.
#pragma once

#include <cmath>
#include <vector>

#include "rows/layout.hpp"

namespace ols {

struct Frame {
  // A source is multiplied by 2^exponent, to keep its powers and squares in range.
  std::vector<int> exponents;
  int weight_exponent = 0;
  // Subtracted from each dense variable after scaling.
  std::vector<double> shifts;
  // The relative rounding error of each source's dtype.
  std::vector<double> roundoffs;

  bool operator==(const Frame&) const = default;

  [[nodiscard]] double scale(Index source) const {
    return exponents[source] == 0 ? 1 : std::ldexp(1.0, exponents[source]);
  }
  [[nodiscard]] int exponent(const Layout& layout, Index variable) const {
    int sum = 0;
    layout.for_each_source(variable, [&](Index source) { sum += exponents[source]; });
    return sum;
  }
  [[nodiscard]] double roundoff(const Layout& layout, Index variable) const {
    double sum = 0;
    layout.for_each_source(variable, [&](Index source) { sum += roundoffs[source]; });
    return sum;
  }
};

// What a pass saw, apart from the sums.
struct Tally {
  Tally() = default;
  explicit Tally(const Layout& layout)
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

  bool operator==(const Tally&) const = default;
  void add(const Tally& other);
  void clear();
};

// Shifts each variable by a typical value. Exact sums need that only for a large offset.
Frame choose_frame(const Layout& layout, const Batch& batch, bool exact);

// Changes the units if those of the pass just made risked overflow or underflow.
bool rescale(Frame& frame, const Layout& layout, const Batch& batch, bool exact,
             const Tally& tally);

}  // namespace ols
