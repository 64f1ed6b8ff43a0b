#include "rows/scaling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "kernels/dispatch.hpp"
#include "numeric/double_double.hpp"

namespace ols {

namespace {

constexpr Index kSamples = 5;
// A weight times two values stays within 2^±kSafeExponent. Robust errors sum the squares of such
// products, which must keep their low halves too.
constexpr int kSafeExponent = 380;
constexpr int kLargestExponent = 1020;

bool usable_apart_from_numbers(const ColumnLayout& layout, const Batch& batch, Index row) {
  const auto value = [&](Column column) { return kernels().value(from_row(column, row)); };
  if (batch.subset && value(*batch.subset) == 0) return false;
  if (batch.weights && value(*batch.weights) == 0) return false;
  for (Index factor = 0; factor < length(batch.codes); ++factor) {
    const double code = value(batch.codes[factor]);
    if (code < 0 || code >= static_cast<double>(layout.levels[factor])) return false;
  }
  return true;
}

bool read_usable_row(const ColumnLayout& layout, const Batch& batch, Index row, double* out) {
  if (!usable_apart_from_numbers(layout, batch, row)) return false;
  const auto value = kernels().value;
  for (const Strip& strip : batch.numbers) {
    Column cell = from_row(strip.first, row);
    for (Index j = 0; j < strip.count; ++j, cell.data += strip.step) {
      // An indirect call for each value would take a twentieth of a small fit's time.
      if (cell.type == Type::f64) {
        std::memcpy(out, cell.data, sizeof(double));
      } else {
        *out = value(cell);
      }
      if (!std::isfinite(*out++)) return false;
    }
  }
  return true;
}

// The median of a few rows that the fit will use, spread over the batch.
void choose_shifts(Scaling& scaling, const ColumnLayout& layout, const Batch& batch,
                   bool extended) {
  const Index sources = layout.sources();
  std::vector<double> rows(kSamples * sources);
  Index found = 0;
  for (Index part = 0; part < kSamples; ++part) {
    const Index end = batch.rows * (part + 1) / kSamples;
    Index row = batch.rows * part / kSamples;
    while (row < end && !read_usable_row(layout, batch, row, rows.data() + found * sources)) ++row;
    if (row < end) ++found;
  }
  scaling.shifts.assign(layout.dense(), 0);
  for (Index variable = 1; variable < layout.dense() && found > 0; ++variable) {
    std::array<double, kSamples> values{};
    values.fill(1);
    layout.for_each_source(variable, [&](Index source) {
      const double scale = scaling.scale(source);
      for (Index i = 0; i < found; ++i) values[i] *= rows[i * sources + source] * scale;
    });
    for (Index i = 0; i < found; ++i) {
      const double value = values[i];
      Index at = i;
      for (; at > 0 && values[at - 1] > value; --at) values[at] = values[at - 1];
      values[at] = value;
    }
    const double median = values[found / 2];
    // Subtracting a value within a factor of two is exact, which keeps extended sums on a fast
    // path.
    const bool large_offset = values[found - 1] - values[0] < std::abs(median) / 16;
    if ((!extended || large_offset) && std::abs(median) < 0x1p900)
      scaling.shifts[variable] = median;
  }
}

int exponent_for(double magnitude) {
  return magnitude > 0 ? -std::clamp(std::ilogb(magnitude), -kLargestExponent, kLargestExponent)
                       : 0;
}

}  // namespace

void RowCounts::add(const RowCounts& other) {
  rows += other.rows;
  in_subset += other.in_subset;
  zero_weight += other.zero_weight;
  used += other.used;
  for (Index j = 0; j < length(missing); ++j) missing[j] += other.missing[j];
  for (Index j = 0; j < length(magnitudes); ++j) {
    magnitudes[j] = std::max(magnitudes[j], other.magnitudes[j]);
  }
  weight_magnitude = std::max(weight_magnitude, other.weight_magnitude);
  log_weights += other.log_weights;
  whole_weights = whole_weights && other.whole_weights;
  order_mark += other.order_mark;
}

void RowCounts::clear() {
  rows = in_subset = zero_weight = used = 0;
  std::ranges::fill(missing, 0);
  std::ranges::fill(magnitudes, 0);
  weight_magnitude = log_weights = order_mark = 0;
  whole_weights = true;
}

Scaling choose_scaling(const ColumnLayout& layout, const Batch& batch, bool extended) {
  Scaling scaling;
  scaling.exponents.resize(layout.sources());
  scaling.roundoffs.reserve(layout.sources());
  for (const Strip& strip : batch.numbers) {
    scaling.roundoffs.insert(scaling.roundoffs.end(), strip.count,
                             strip.first.type == Type::f32 ? 0x1p-24 : kRoundoff);
  }
  choose_shifts(scaling, layout, batch, extended);
  return scaling;
}

bool rescale(Scaling& scaling, const ColumnLayout& layout, const Batch& batch, bool extended,
             const RowCounts& counts) {
  const auto wanted = [&](Index source) {
    const Index variable = layout.variable_of_source(source);
    const double shift = variable < layout.dense() ? std::abs(scaling.shifts[variable]) : 0;
    return exponent_for(std::max(counts.magnitudes[source], shift));
  };
  const int room = kSafeExponent - std::abs(exponent_for(counts.weight_magnitude));
  bool safe = true;
  for (Index variable = 1; variable < layout.variables() && safe; ++variable) {
    int reach = 0;
    layout.for_each_source(variable, [&](Index source) { reach += std::abs(wanted(source)); });
    safe = 2 * reach <= room;
  }
  if (safe) return false;
  for (Index source = 0; source < layout.sources(); ++source) {
    scaling.exponents[source] = wanted(source);
  }
  // Frequencies count rows, so they have no other unit.
  if (batch.weight_rule != WeightRule::whole) {
    // Even, so that the square root of the weights' unit is exact.
    scaling.weight_exponent = exponent_for(counts.weight_magnitude) / 2 * 2;
  }
  choose_shifts(scaling, layout, batch, extended);
  return true;
}

}  // namespace ols
