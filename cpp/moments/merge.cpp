#include "moments/merge.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace ols {

namespace {

DoubleDouble times_power_of_two(DoubleDouble value, int exponent) {
  return exponent == 0
             ? value
             : DoubleDouble{std::ldexp(value.hi, exponent), std::ldexp(value.lo, exponent)};
}

bool all_zero(const CrossMoments& moments, Index source) {
  const Index variable = moments.layout.variable_of_source(source);
  return moments.counts.magnitudes[source] == 0 &&
         (variable >= moments.layout.dense() || moments.scaling.shifts[variable] == 0);
}

// The units of whichever has larger values, and the origin of whichever has more weight.
Scaling common_scaling(const CrossMoments& a, const CrossMoments& b) {
  const ColumnLayout& layout = a.layout;
  Scaling scaling = a.scaling;
  scaling.weight_exponent = std::min(a.scaling.weight_exponent, b.scaling.weight_exponent);
  for (Index source = 0; source < layout.sources(); ++source) {
    const int other = b.scaling.exponents[source];
    if (all_zero(a, source) || (!all_zero(b, source) && other < scaling.exponents[source])) {
      scaling.exponents[source] = other;
    }
    scaling.roundoffs[source] = std::max(scaling.roundoffs[source], b.scaling.roundoffs[source]);
  }
  const auto weight = [&](const CrossMoments& part) {
    return std::ldexp(part(0, 0).hi, scaling.weight_exponent - part.scaling.weight_exponent);
  };
  const Scaling& origin = weight(b) > weight(a) ? b.scaling : a.scaling;
  for (Index v = 0; v < layout.dense(); ++v) {
    scaling.shifts[v] =
        std::ldexp(origin.shifts[v], scaling.exponent(layout, v) - origin.exponent(layout, v));
  }
  return scaling;
}

void change_units(CrossMoments& moments, const Scaling& scaling) {
  const ColumnLayout& layout = moments.layout;
  std::vector<int> steps(layout.variables());
  for (Index v = 0; v < length(steps); ++v) {
    steps[v] = scaling.exponent(layout, v) - moments.scaling.exponent(layout, v);
  }
  const int weight_step = scaling.weight_exponent - moments.scaling.weight_exponent;
  for (Index i = 0; i < layout.dense(); ++i) {
    moments.scaling.shifts[i] = std::ldexp(moments.scaling.shifts[i], steps[i]);
    for (Index j = 0; j <= i; ++j) {
      DoubleDouble& sum = moments.dense[moments.dense_at(i, j)];
      sum = times_power_of_two(sum, weight_step + steps[i] + steps[j]);
    }
  }
  for (CellSums& table : moments.tables) {
    for (Index at = 0; at < length(table.sums) && !table.counts_rows(); ++at) {
      const Product product = table.products[at % length(table.products)];
      table.sums[at] = times_power_of_two(
          table.sums[at], weight_step + steps[product.first] + steps[product.second]);
    }
  }
  RowCounts& counts = moments.counts;
  counts.log_weights += static_cast<double>(counts.used) * weight_step * std::numbers::ln2;
  for (Index source = 0; source < layout.sources(); ++source) {
    counts.magnitudes[source] = std::ldexp(
        counts.magnitudes[source], scaling.exponents[source] - moments.scaling.exponents[source]);
  }
}

void change_origin(CrossMoments& moments, const Scaling& scaling) {
  const Index dense = moments.layout.dense();
  std::vector<DoubleDouble> moves(dense);
  for (Index v = 0; v < dense; ++v)
    moves[v] = two_sum(moments.scaling.shifts[v], -scaling.shifts[v]);
  for (Index i = 1; i < dense; ++i) {
    const DoubleDouble before = moments(i, 0);
    moments.dense[moments.dense_at(i, 0)] += moves[i] * moments(0, 0);
    for (Index j = 1; j <= i; ++j) {
      moments.dense[moments.dense_at(i, j)] += moves[i] * moments(j, 0) + moves[j] * before;
    }
  }
  for (CellSums& table : moments.tables) {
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

void convert(CrossMoments& moments, const Scaling& scaling) {
  if (moments.scaling.exponents != scaling.exponents ||
      moments.scaling.weight_exponent != scaling.weight_exponent) {
    change_units(moments, scaling);
  }
  if (moments.scaling.shifts != scaling.shifts) change_origin(moments, scaling);
  moments.scaling = scaling;
}

void add_sums(Storage<DoubleDouble>& total, const Storage<DoubleDouble>& part) {
  for (Index at = 0; at < length(total); ++at) total[at] += part[at];
}

}  // namespace

CrossMoments relabelled(const CrossMoments& moments, const std::vector<Index>& levels,
                        const Recoding& recoding) {
  const ColumnLayout& old = moments.layout;
  bool valid = levels.size() == old.levels.size() && recoding.size() == levels.size();
  for (Index f = 0; valid && f < length(levels); ++f) {
    valid = length(recoding[f]) == old.levels[f] &&
            std::ranges::all_of(recoding[f], [&](Index to) { return to >= 0 && to < levels[f]; });
  }
  if (!valid) throw std::invalid_argument("the new codes do not fit the levels");
  ColumnLayout layout = old;
  layout.levels = levels;
  layout.validate();
  CrossMoments result(layout, moments.scaling, true);
  result.counts = moments.counts;
  result.extended = moments.extended;
  result.weighted = moments.weighted;
  result.dense = moments.dense;
  for (Index t = 0; t < length(result.tables); ++t) {
    const CellSums& from = moments.tables[t];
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

CrossMoments reordered(const CrossMoments& moments, const std::vector<Index>& order) {
  const ColumnLayout& layout = moments.layout;
  std::vector<Index> variables(layout.dense());
  std::iota(variables.begin(), variables.end(), 0);
  if (layout.raw > 0 || !layout.terms.empty() || length(order) != layout.direct ||
      !std::is_permutation(order.begin(), order.end(), variables.begin())) {
    throw std::invalid_argument("the order is not one of plain columns");
  }
  CrossMoments result = moments;
  result.residualized.clear();
  for (Index to = 0; to < layout.direct; ++to) {
    const Index from = order[to];
    variables[to + 1] = from + 1;
    result.scaling.shifts[to + 1] = moments.scaling.shifts[from + 1];
    result.scaling.exponents[to] = moments.scaling.exponents[from];
    result.scaling.roundoffs[to] = moments.scaling.roundoffs[from];
    result.counts.missing[to] = moments.counts.missing[from];
    result.counts.magnitudes[to] = moments.counts.magnitudes[from];
  }
  for (Index i = 0; i < layout.dense(); ++i) {
    for (Index j = 0; j <= i; ++j)
      result.dense[result.dense_at(i, j)] = moments(variables[i], variables[j]);
  }
  return result;
}

CrossMoments merged(CrossMoments a, CrossMoments b) {
  if (a.layout != b.layout) throw std::invalid_argument("the sums are of different columns");
  if (a.counts.used == 0) std::swap(a, b);
  if (b.counts.used > 0) {
    const Scaling scaling = common_scaling(a, b);
    convert(a, scaling);
    convert(b, scaling);
    add_sums(a.dense, b.dense);
    for (Index t = 0; t < length(a.tables); ++t) add_sums(a.tables[t].sums, b.tables[t].sums);
    a.extended = a.extended && b.extended;
    a.weighted = a.weighted || b.weighted;
    a.residualized.clear();
  }
  a.counts.add(b.counts);
  return a;
}

}  // namespace ols
