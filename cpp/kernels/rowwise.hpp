// What the second pass needs from each row x of the model matrix: x'b, and sums by group.
#pragma once

#include "kernels/scatter.hpp"
#include "kernels/simd.hpp"

namespace ols {
inline namespace OLS_TARGET {

// Independent vectors of rows in flight, to hide the latency of a running sum.
constexpr Index kChains = 4;

template <class Real>
constexpr bool kIsExtended = sizeof(Real) > sizeof(Vec);

// Builds a Vec or a ExtendedVec from `get(hi)` and, if it needs them, `get(lo)`.
template <class Real, class Get>
OLS_INLINE Real assemble(Values from, const Get& get) {
  if constexpr (kIsExtended<Real>) {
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

OLS_INLINE Values values_of_term(const SparseRows& x, Index term) {
  return x.values[term].hi != nullptr ? x.values[term] : Values{x.dense.hi, nullptr};
}

// The value of a factor term in a vector of rows.
template <class Real>
OLS_INLINE Real term_value(const SparseRows& x, Index term, Index row) {
  return rows_at<Real>(values_of_term(x, term), row);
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

inline void linear_extended(const SparseRows& x, Values coefficients, Index row, Output out) {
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
    for_each_entry<ExtendedVec>(x, coefficients, row, add);
  }
  OLS_UNROLL
  for (Index c = 0; c < kChains; ++c) {
    const ExtendedVec sum = two_sum(sums[c].hi - offsets[c], sums[c].lo);
    store(out.hi + row + c * kLanes, sum.hi);
    store(out.lo + row + c * kLanes, sum.lo);
  }
}

template <Index Count, bool Valued, class Entries>
[[gnu::noinline]] void add_some_entries(const SparseRows& x, Index first, Entries entries,
                                        const double* scale, double* __restrict out,
                                        Lookahead ahead) {
  const std::int32_t* columns[Count];
  const double* values[Count];
  for (Index t = 0; t < Count; ++t) {
    columns[t] = x.columns[first + t];
    values[t] = values_of_term(x, first + t).hi;
  }
  for_each_row(x.depth, ahead, [&](Index row) {
    const double* from = entries(row);
    const auto entry = [&](Index t) {
      return from[columns[t][row]] * (Valued ? values[t][row] : 1);
    };
    double sum = entry(0);
    OLS_UNROLL
    for (Index t = 1; t < Count; ++t) sum += entry(t);
    out[row] += in_register(sum) * scale[row];
  });
}

// out += scale * (the first `terms` factor terms) . entries(row). Single values are quicker to add
// up than to gather into vectors.
template <Index Count = 6, class Entries>
void add_term_entries(const SparseRows& x, Index terms, Entries entries, const double* scale,
                      double* out, Lookahead ahead) {
  for (; terms >= Count; terms -= Count) {
    bool valued = false;
    for (Index t = terms - Count; t < terms; ++t) valued |= x.values[t].hi != nullptr;
    (valued
         ? add_some_entries<Count, true, Entries>
         : add_some_entries<Count, false, Entries>)(x, terms - Count, entries, scale, out, ahead);
    ahead = {};
  }
  if constexpr (Count > 1) add_term_entries<Count - 1>(x, terms, entries, scale, out, ahead);
}

inline void linear(SparseRows x, Values coefficients, Output out, Lookahead ahead) {
  const SparseRows dense{x.dense, 0, nullptr, nullptr, x.depth};
  const bool by_entries = out.lo == nullptr && x.terms > 0;
  Prefetcher prefetcher(by_entries ? Lookahead{} : ahead, x.depth / (kChains * kLanes));
  for (Index row = 0; row < x.depth; row += kChains * kLanes) {
    prefetcher.step();
    if (out.lo != nullptr) {
      linear_extended(x, coefficients, row, out);
      continue;
    }
    Vec sums[kChains] = {};
    for_each_entry<Vec>(dense, coefficients, row,
                        [&](Index c, Vec a, Vec b) { sums[c] = multiply_add(a, b, sums[c]); });
    OLS_UNROLL
    for (Index c = 0; c < kChains; ++c) store(out.hi + row + c * kLanes, sums[c]);
  }
  prefetcher.finish();
  if (by_entries) {
    add_term_entries(
        x, x.terms, [=](Index /*row*/) { return coefficients.hi; }, x.dense.hi, out.hi, ahead);
  }
}

inline void group_totals_extended(const SparseRows& x, const std::int32_t* groups, Values weights,
                                  Sums totals) {
  const Index last = x.dense.count - 1;
  const Output out{totals.hi, totals.lo};
  for (Index row = 0; row < x.depth; row += kLanes) {
    const auto weight = rows_at<ExtendedVec>(weights, row);
    const auto add = [&](ExtendedVec value, const auto& column) {
      for (Index i = 0; i < kLanes; ++i) {
        add_exactly<double>(out, groups[row + i] * totals.pitch + column(i),
                            {value.hi[i], value.lo[i]});
      }
    };
    for (Index j = 0; j < last; ++j) {
      add(weight * rows_at<ExtendedVec>({x.dense.hi, x.dense.lo}, j * x.dense.pitch + row),
          [&](Index /*lane*/) { return j; });
    }
    add({fetch(x.dense.hi + row), Vec{}}, [&](Index /*lane*/) { return last; });
    for (Index t = 0; t < x.terms; ++t) {
      add(weight * term_value<ExtendedVec>(x, t, row),
          [&](Index i) { return x.columns[t][row + i]; });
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
  if (totals.lo != nullptr) return group_totals_extended(x, groups, weights, totals);
  Prefetcher prefetcher(ahead, x.depth / kLanes);
  // A block's totals stay in the first-level cache from one term to the next.
  for (Index row = 0; row < x.depth; row += kRowBlock) {
    double* targets[kRowBlock];
    for (Index i = 0; i < kRowBlock; ++i) targets[i] = totals.hi + groups[row + i] * totals.pitch;
    for (Index i = 0; i < kRowBlock; i += kLanes) {
      prefetcher.step();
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
  prefetcher.finish();
}

}  // namespace OLS_TARGET
}  // namespace ols
