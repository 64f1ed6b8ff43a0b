#include "moments/merge.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace ols {

namespace {

Wide times_power_of_two(Wide value, int exponent) {
  return exponent == 0 ? value
                       : Wide{std::ldexp(value.hi, exponent), std::ldexp(value.lo, exponent)};
}

bool all_zero(const Moments& moments, Index source) {
  const Index variable = moments.layout.variable_of_source(source);
  return moments.tally.magnitudes[source] == 0 &&
         (variable >= moments.layout.dense() || moments.frame.shifts[variable] == 0);
}

// The units of whichever has larger values, and the origin of whichever has more weight.
Frame common_frame(const Moments& a, const Moments& b) {
  const Layout& layout = a.layout;
  Frame frame = a.frame;
  frame.weight_exponent = std::min(a.frame.weight_exponent, b.frame.weight_exponent);
  for (Index source = 0; source < layout.sources(); ++source) {
    const int other = b.frame.exponents[source];
    if (all_zero(a, source) || (!all_zero(b, source) && other < frame.exponents[source])) {
      frame.exponents[source] = other;
    }
    frame.roundoffs[source] = std::max(frame.roundoffs[source], b.frame.roundoffs[source]);
  }
  const auto weight = [&](const Moments& part) {
    return std::ldexp(part(0, 0).hi, frame.weight_exponent - part.frame.weight_exponent);
  };
  const Frame& origin = weight(b) > weight(a) ? b.frame : a.frame;
  for (Index v = 0; v < layout.dense(); ++v) {
    frame.shifts[v] =
        std::ldexp(origin.shifts[v], frame.exponent(layout, v) - origin.exponent(layout, v));
  }
  return frame;
}

void change_units(Moments& moments, const Frame& frame) {
  const Layout& layout = moments.layout;
  std::vector<int> steps(layout.variables());
  for (Index v = 0; v < length(steps); ++v) {
    steps[v] = frame.exponent(layout, v) - moments.frame.exponent(layout, v);
  }
  const int weight_step = frame.weight_exponent - moments.frame.weight_exponent;
  for (Index i = 0; i < layout.dense(); ++i) {
    moments.frame.shifts[i] = std::ldexp(moments.frame.shifts[i], steps[i]);
    for (Index j = 0; j <= i; ++j) {
      Wide& sum = moments.dense[moments.dense_at(i, j)];
      sum = times_power_of_two(sum, weight_step + steps[i] + steps[j]);
    }
  }
  for (Table& table : moments.tables) {
    for (Index at = 0; at < length(table.sums) && !table.counts_heads(); ++at) {
      const Product product = table.products[at % length(table.products)];
      table.sums[at] = times_power_of_two(
          table.sums[at], weight_step + steps[product.first] + steps[product.second]);
    }
  }
  Tally& tally = moments.tally;
  tally.log_weights += static_cast<double>(tally.used) * weight_step * std::numbers::ln2;
  for (Index source = 0; source < layout.sources(); ++source) {
    tally.magnitudes[source] = std::ldexp(
        tally.magnitudes[source], frame.exponents[source] - moments.frame.exponents[source]);
  }
}

void change_origin(Moments& moments, const Frame& frame) {
  const Index dense = moments.layout.dense();
  std::vector<Wide> moves(dense);
  for (Index v = 0; v < dense; ++v) moves[v] = two_sum(moments.frame.shifts[v], -frame.shifts[v]);
  for (Index i = 1; i < dense; ++i) {
    const Wide before = moments(i, 0);
    moments.dense[moments.dense_at(i, 0)] += moves[i] * moments(0, 0);
    for (Index j = 1; j <= i; ++j) {
      moments.dense[moments.dense_at(i, j)] += moves[i] * moments(j, 0) + moves[j] * before;
    }
  }
  for (Table& table : moments.tables) {
    const Index count = length(table.products);
    for (Index position = 0; position < count; ++position) {
      const Index variable = table.products[position].second;
      if (variable <= 0 || variable >= dense) continue;
      for (Index at = position; at < length(table.sums); at += count) {
        table.sums[at] += moves[variable] * table.sums[at - variable];
      }
    }
  }
}

void reframe(Moments& moments, const Frame& frame) {
  if (moments.frame.exponents != frame.exponents ||
      moments.frame.weight_exponent != frame.weight_exponent) {
    change_units(moments, frame);
  }
  if (moments.frame.shifts != frame.shifts) change_origin(moments, frame);
  moments.frame = frame;
}

void add_sums(Storage<Wide>& total, const Storage<Wide>& part) {
  for (Index at = 0; at < length(total); ++at) total[at] += part[at];
}

}  // namespace

Moments relabelled(const Moments& moments, const std::vector<Index>& levels,
                   const Recoding& recoding) {
  const Layout& old = moments.layout;
  bool valid = levels.size() == old.levels.size() && recoding.size() == levels.size();
  for (Index f = 0; valid && f < length(levels); ++f) {
    valid = length(recoding[f]) == old.levels[f] &&
            std::ranges::all_of(recoding[f], [&](Index to) { return to >= 0 && to < levels[f]; });
  }
  if (!valid) throw std::invalid_argument("the new codes do not fit the levels");
  Layout layout = old;
  layout.levels = levels;
  layout.validate();
  Moments result(layout, moments.frame, true);
  result.tally = moments.tally;
  result.exact = moments.exact;
  result.weighted = moments.weighted;
  result.dense = moments.dense;
  for (Index t = 0; t < length(result.tables); ++t) {
    const Table& from = moments.tables[t];
    const Index count = length(from.products);
    const std::vector<Index> strides = strides_within(layout, from.factors, from.factors);
    for_each_cell(
        old, from.factors,
        [&](Index f, Index level) { return recoding[from.factors[f]][level] * strides[f]; },
        [&](Index cell, Index target) {
          for (Index p = 0; p < count; ++p) {
            result.tables[t].sums[target * count + p] += from.sums[cell * count + p];
          }
        });
  }
  return result;
}

Moments merged(Moments a, Moments b) {
  if (a.layout != b.layout) throw std::invalid_argument("the sums are of different columns");
  if (a.tally.used == 0) std::swap(a, b);
  if (b.tally.used > 0) {
    const Frame frame = common_frame(a, b);
    reframe(a, frame);
    reframe(b, frame);
    add_sums(a.dense, b.dense);
    for (Index t = 0; t < length(a.tables); ++t) add_sums(a.tables[t].sums, b.tables[t].sums);
    a.exact = a.exact && b.exact;
    a.weighted = a.weighted || b.weighted;
    a.rebased.clear();
  }
  a.tally.add(b.tally);
  return a;
}

}  // namespace ols
