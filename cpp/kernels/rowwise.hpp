// What the second pass needs from each row x of the model matrix: x'b, x'Bx and sums by group.
#pragma once

#include "kernels/scatter.hpp"
#include "kernels/simd.hpp"

namespace ols {
inline namespace OLS_TARGET {

// Independent vectors of rows in flight, to hide the latency of a running sum.
constexpr Index kChains = 4;

template <class Real>
constexpr bool kIsWide = sizeof(Real) > sizeof(Vec);

// Builds a Vec or a WideVec from `get(hi)` and, if it needs them, `get(lo)`.
template <class Real, class Get>
OLS_INLINE Real assemble(Values from, const Get& get) {
  if constexpr (kIsWide<Real>) {
    return {get(from.hi), from.lo != nullptr ? get(from.lo) : Vec{}};
  } else {
    return get(from.hi);
  }
}

template <class Real>
OLS_INLINE Real rows_at(Values from, Index at) {
  return assemble<Real>(from, [&](const double* data) { return fetch(data + at); });
}

template <class Real>
OLS_INLINE Real repeated(Values from, Index at) {
  return assemble<Real>(from, [&](const double* data) { return splat(data[at]); });
}

template <Index... Lane>
OLS_INLINE Vec gather_lanes(const double* data, const std::int32_t* at,
                            std::integer_sequence<Index, Lane...> /*lanes*/) {
  return Vec{data[at[Lane]]...};
}

template <class Real>
OLS_INLINE Real gathered(Values from, const std::int32_t* at) {
  return assemble<Real>(from, [&](const double* data) {
    return gather_lanes(data, at, std::make_integer_sequence<Index, kLanes>{});
  });
}

// The value of a factor term in a vector of rows.
template <class Real>
OLS_INLINE Real term_value(const SparseRows& x, Index term, Index row) {
  return rows_at<Real>(x.values[term].hi != nullptr ? x.values[term] : Values{x.dense.hi, nullptr},
                       row);
}

// Calls add(chain, coefficient, value) for each entry of kChains vectors of rows.
template <class Real, class Add>
OLS_INLINE void for_each_entry(const SparseRows& x, Values coefficients, Index row,
                               const Add& add) {
  for (Index j = 0; j < x.dense.count; ++j) {
    if (coefficients.hi[j] == 0) continue;
    const Real coefficient = repeated<Real>(coefficients, j);
    OLS_UNROLL
    for (Index c = 0; c < kChains; ++c) {
      add(c, coefficient,
          rows_at<Real>({x.dense.hi, x.dense.lo}, j * x.dense.pitch + row + c * kLanes));
    }
  }
  for (Index t = 0; t < x.terms; ++t) {
    OLS_UNROLL
    for (Index c = 0; c < kChains; ++c) {
      const Index at = row + c * kLanes;
      add(c, gathered<Real>(coefficients, x.columns[t] + at), term_value<Real>(x, t, at));
    }
  }
}

inline void linear_exact(const SparseRows& x, Values coefficients, Index row, Output out) {
  Vec offsets[kChains] = {};
  for_each_entry<Vec>(x, coefficients, row, [&](Index c, Vec a, Vec b) {
    offsets[c] = multiply_add(magnitude_of(a), magnitude_of(b), offsets[c]);
  });
  OffsetSum sums[kChains];
  OLS_UNROLL
  for (Index c = 0; c < kChains; ++c) {
    offsets[c] *= OffsetSum::kOffsetPerBound;
    sums[c] = {offsets[c], Vec{}};
  }
  const auto add = [&](Index c, auto a, auto b) { sums[c].add(a, b); };
  if (coefficients.lo == nullptr && x.dense.lo == nullptr) {
    for_each_entry<Vec>(x, coefficients, row, add);
  } else {
    for_each_entry<WideVec>(x, coefficients, row, add);
  }
  OLS_UNROLL
  for (Index c = 0; c < kChains; ++c) {
    const WideVec sum = two_sum(sums[c].hi - offsets[c], sums[c].lo);
    store(out.hi + row + c * kLanes, sum.hi);
    store(out.lo + row + c * kLanes, sum.lo);
  }
}

inline void linear(SparseRows x, Values coefficients, Output out, Lookahead ahead) {
  for (Index row = 0; row < x.depth; row += kChains * kLanes) {
    for (Index line = 0; line < kChains * kLanes; line += kWidestVector)
      prefetch(ahead, row + line);
    if (out.lo != nullptr) {
      linear_exact(x, coefficients, row, out);
      continue;
    }
    Vec sums[kChains] = {};
    for_each_entry<Vec>(x, coefficients, row,
                        [&](Index c, Vec a, Vec b) { sums[c] = multiply_add(a, b, sums[c]); });
    OLS_UNROLL
    for (Index c = 0; c < kChains; ++c) store(out.hi + row + c * kLanes, sums[c]);
  }
}

// Adds rows [first, first + Height) of the form's dense block to `totals`.
template <class Real, Index Height>
OLS_INLINE void quadratic_band(const SparseRows& x, Panel form, Index first, Index row,
                               Real* totals) {
  const auto value = [&](Index j, Index c) {
    return rows_at<Real>({x.dense.hi, x.dense.lo}, j * x.dense.pitch + row + c * kLanes);
  };
  Real inner[Height][kChains] = {};
  for (Index j = 0; j < first + Height; ++j) {
    OLS_UNROLL
    for (Index i = 0; i < Height; ++i) {
      const Real entry = repeated<Real>({form.hi, form.lo}, (first + i) * form.pitch + j);
      OLS_UNROLL
      for (Index c = 0; c < kChains; ++c)
        inner[i][c] = multiply_add(entry, value(j, c), inner[i][c]);
    }
  }
  OLS_UNROLL
  for (Index i = 0; i < Height; ++i) {
    OLS_UNROLL
    for (Index c = 0; c < kChains; ++c) {
      totals[c] = multiply_add(inner[i][c], value(first + i, c), totals[c]);
    }
  }
}

template <class Real>
OLS_INLINE Real quadratic_terms(const SparseRows& x, Panel form, Index row, Real total) {
  using Codes = VectorOf<std::int32_t, kLanes>::type;
  const auto entries = [&](Codes at) {
    std::int32_t lanes[kLanes];
    store(lanes, at);
    return gathered<Real>({form.hi, form.lo}, lanes);
  };
  for (Index t = 0; t < x.terms; ++t) {
    const Codes start = fetch<Codes>(x.columns[t] + row) * static_cast<std::int32_t>(form.pitch);
    Real inner{};
    for (std::int32_t j = 0; j < x.dense.count; ++j) {
      inner = multiply_add(entries(start + j),
                           rows_at<Real>({x.dense.hi, x.dense.lo}, j * x.dense.pitch + row), inner);
    }
    for (Index other = 0; other <= t; ++other) {
      inner = multiply_add(entries(start + fetch<Codes>(x.columns[other] + row)),
                           term_value<Real>(x, other, row), inner);
    }
    total = multiply_add(inner, term_value<Real>(x, t, row), total);
  }
  return total;
}

template <class Real>
void quadratic_as(const SparseRows& x, Panel form, Output out) {
  constexpr Index kPlainHeight = kManyRegisters ? 4 : 2;
  constexpr Index kHeight = kIsWide<Real> ? 1 : kPlainHeight;
  for (Index row = 0; row < x.depth; row += kChains * kLanes) {
    Real totals[kChains] = {};
    Index first = 0;
    for (; first < x.dense.count % kHeight; ++first) {
      quadratic_band<Real, 1>(x, form, first, row, totals);
    }
    for (; first < x.dense.count; first += kHeight) {
      quadratic_band<Real, kHeight>(x, form, first, row, totals);
    }
    for (Index c = 0; c < kChains; ++c) {
      const Index at = row + c * kLanes;
      const Real total = quadratic_terms(x, form, at, totals[c]);
      if constexpr (kIsWide<Real>) {
        store(out.hi + at, total.hi);
        store(out.lo + at, total.lo);
      } else {
        store(out.hi + at, total);
      }
    }
  }
}

// `form` is lower triangular, with its off-diagonal entries doubled.
inline void quadratic(SparseRows x, Panel form, Output out) {
  if (out.lo != nullptr) {
    quadratic_as<WideVec>(x, form, out);
  } else {
    quadratic_as<Vec>(x, form, out);
  }
}

inline void group_totals_exact(const SparseRows& x, const std::int32_t* groups, Values weights,
                               Sums totals) {
  const Index last = x.dense.count - 1;
  const Output out{totals.hi, totals.lo};
  for (Index row = 0; row < x.depth; row += kLanes) {
    const auto weight = rows_at<WideVec>(weights, row);
    const auto add = [&](WideVec value, const auto& column) {
      for (Index i = 0; i < kLanes; ++i) {
        add_exactly<double>(out, groups[row + i] * totals.pitch + column(i),
                            {value.hi[i], value.lo[i]});
      }
    };
    for (Index j = 0; j < last; ++j) {
      add(weight * rows_at<WideVec>({x.dense.hi, x.dense.lo}, j * x.dense.pitch + row),
          [&](Index /*lane*/) { return j; });
    }
    add({fetch(x.dense.hi + row), Vec{}}, [&](Index /*lane*/) { return last; });
    for (Index t = 0; t < x.terms; ++t) {
      add(weight * term_value<WideVec>(x, t, row), [&](Index i) { return x.columns[t][row + i]; });
    }
  }
}

OLS_INLINE void add_dense_totals(const SparseRows& x, Index row, Vec weight,
                                 double* const* targets) {
  const Index last = x.dense.count - 1;
  for (Index first = 0; first <= last; first += kLanes) {
    Vec block[kLanes];
    OLS_UNROLL
    for (Index i = 0; i < kLanes; ++i) {
      const Index j = first + i;
      block[i] = j == last ? fetch(x.dense.hi + row) : Vec{};
      if (j < last) block[i] = weight * fetch(x.dense.hi + j * x.dense.pitch + row);
    }
    transpose(block);
    OLS_UNROLL
    for (Index i = 0; i < kLanes; ++i)
      store(targets[i] + first, fetch(targets[i] + first) + block[i]);
  }
}

// A row of `totals` has room for the dense columns rounded up to a whole vector.
inline void group_totals(SparseRows x, const std::int32_t* groups, Values weights, Sums totals,
                         Lookahead ahead) {
  if (totals.lo != nullptr) return group_totals_exact(x, groups, weights, totals);
  // A block's totals stay in the first-level cache from one term to the next.
  for (Index row = 0; row < x.depth; row += kRowBlock) {
    double* targets[kRowBlock];
    for (Index i = 0; i < kRowBlock; ++i) targets[i] = totals.hi + groups[row + i] * totals.pitch;
    for (Index i = 0; i < kRowBlock; i += kLanes) {
      if (i % kWidestVector == 0) prefetch(ahead, row + i);
      add_dense_totals(x, row + i, fetch(weights.hi + row + i), targets + i);
    }
    for (Index t = 0; t < x.terms; ++t) {
      const std::int32_t* columns = x.columns[t] + row;
      double scores[kRowBlock];
      for (Index i = 0; i < kRowBlock; i += kLanes)
        store(scores + i, fetch(weights.hi + row + i) * term_value<Vec>(x, t, row + i));
      OLS_UNROLL
      for (Index i = 0; i < kRowBlock; ++i) targets[i][columns[i]] += scores[i];
    }
  }
}

}  // namespace OLS_TARGET
}  // namespace ols
