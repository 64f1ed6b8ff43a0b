// Random rows with numbers and two factors, and their least squares by the plainest method.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "moments/accumulate.hpp"
#include "solve/solve.hpp"

namespace ols::test {

using Real = long double;

template <class T>
Column column_of(const std::vector<T>& values, Type type, Index first = 0, Index step = 1) {
  return {reinterpret_cast<const char*>(values.data() + first), step * Index{sizeof(T)}, type};
}

struct Sample {
  Sample(Index row_count, Index number_count, std::vector<Index> levels = {})
      : rows(row_count), x(rows * number_count), y(rows), w(rows), codes(levels.size()) {
    std::mt19937_64 random(rows);
    std::normal_distribution<double> normal;
    for (double& value : x) value = 3 + normal(random);
    for (double& value : y) value = 20 + normal(random);
    for (double& value : w) value = 0.5 + std::abs(normal(random));
    layout.direct = number_count;
    layout.outcomes = 1;
    layout.levels = std::move(levels);
    for (Index f = 0; f < length(codes); ++f) {
      layout.terms.push_back({{f}, 0});
      for (Index row = 0; row < rows; ++row) {
        codes[f].push_back(static_cast<std::int8_t>(random() % layout.levels[f]));
      }
    }
  }

  [[nodiscard]] Batch batch(Index first, Index count) const {
    Batch result;
    result.rows = count;
    const Column cell = column_of(x, Type::f64, first * layout.direct, layout.direct);
    result.numbers = {
        {cell, layout.direct, sizeof(double), reinterpret_cast<const char*>(x.data() + x.size())},
        strip_of(column_of(y, Type::f64, first))};
    for (const auto& each : codes) result.codes.push_back(column_of(each, Type::i8, first));
    result.weights = column_of(w, Type::f64, first);
    return result;
  }

  // An intercept, the numbers, and all levels but the first.
  [[nodiscard]] ModelColumns model() const {
    const std::vector<Index> starts = layout.term_starts();
    ModelColumns result{std::vector<Index>(starts.back()), {}, layout.first_outcome(), {}};
    std::iota(result.slots.begin(), result.slots.end(), 0);
    for (const Index slot : result.slots) {
      if (slot != result.response && !std::ranges::binary_search(starts, slot)) {
        result.coefficients.push_back(slot);
      }
      if (length(starts) > 1 && slot >= starts[0] && slot < starts[1])
        result.first_factor.push_back(slot);
    }
    return result;
  }

  [[nodiscard]] std::vector<Real> row(Index at) const {
    std::vector<Real> values{1};
    values.insert(values.end(), &x[at * layout.direct], &x[at * layout.direct] + layout.direct);
    for (Index f = 0; f < length(codes); ++f) {
      for (Index level = 1; level < layout.levels[f]; ++level)
        values.push_back(codes[f][at] == level);
    }
    return values;
  }

  // Gauss-Jordan elimination. Row j ends with coefficient j, and begins with the inverse's row.
  [[nodiscard]] Matrix<Real> reference(const std::vector<double>& weights) const {
    const Index k = length(row(0));
    Matrix<Real> table(k, k + 1);
    for (Index at = 0; at < rows; ++at) {
      std::vector<Real> values = row(at);
      values.push_back(y[at]);
      for (Index i = 0; i < k; ++i) {
        for (Index j = 0; j <= k && values[i] != 0; ++j)
          table(i, j) += weights[at] * values[i] * values[j];
      }
    }
    for (Index p = 0; p < k; ++p) {
      const Real pivot = std::exchange(table(p, p), 1);
      for (Index j = 0; j <= k; ++j) table(p, j) /= pivot;
      for (Index i = 0; i < k; ++i) {
        if (i == p) continue;
        const Real factor = std::exchange(table(i, p), 0);
        for (Index j = 0; j <= k; ++j) table(i, j) -= factor * table(p, j);
      }
    }
    return table;
  }

  Index rows;
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> w;
  std::vector<std::vector<std::int8_t>> codes;
  ColumnLayout layout;
};

}  // namespace ols::test
