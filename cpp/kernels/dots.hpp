// All the dot products between two sets of columns. Rows lie along the vector lanes, so a square
// block of sums stays in registers, and a triangle wastes no work at any width.
#pragma once

#include "kernels/outer.hpp"
#include "kernels/simd.hpp"

namespace ols {
inline namespace OLS_TARGET {

struct BlockArguments {
  Panel a;
  Panel b;
  Index depth;
  Sums sums;
  Prefetcher& ahead;
  const double* a_norms;
  const double* b_norms;
};

// Calls step(i, j, a_i, b_j) for every vector of rows. `Lower` blocks lie on the diagonal.
template <Index M, Index N, bool Lower, class Fetch, class Step>
OLS_INLINE void sweep(const BlockArguments& in, Prefetcher& prefetcher, const Fetch& get,
                      const Step& step) {
  Prefetcher ahead = prefetcher;
  const Panel a = in.a;
  const Panel b = in.b;
  const Index depth = in.depth;
  for (Index line = 0; line < depth; line += kWidestVector) {
    ahead.step();
    OLS_UNROLL
    for (Index lane = 0; lane < kWidestVector; lane += kLanes) {
      decltype(get(a, 0)) left[M];
      OLS_UNROLL
      for (Index i = 0; i < M; ++i) left[i] = get(a, i * a.pitch + line + lane);
      OLS_UNROLL
      for (Index j = 0; j < N; ++j) {
        const auto right = get(b, j * b.pitch + line + lane);
        OLS_UNROLL
        for (Index i = Lower ? j : 0; i < M; ++i) step(i * N + j, left[i], right);
      }
    }
  }
  prefetcher = ahead;
}

struct FetchHigh {
  OLS_INLINE Vec operator()(const Panel& panel, Index at) const {
    return in_register(fetch(panel.hi + at));
  }
};

template <Index Count>
OLS_INLINE void reduce(Vec* vectors, double* out) {
  OLS_UNROLL
  for (Index first = 0; first < Count; first += kLanes) {
    if (first + 1 == Count) {
      out[first] = lane_sum(vectors[first]);
    } else {
      store(out + first, lane_sums(vectors + first));
    }
  }
}

struct PlainBlock {
  static constexpr Index kSide = kManyRegisters ? 5 : 3;

  template <Index M, Index N, bool Lower>
  static void run(const BlockArguments& in) {
    Vec sums[padded(M * N)];
    OLS_UNROLL
    for (Vec& sum : sums) sum = Vec{};
    sweep<M, N, Lower>(in, in.ahead, FetchHigh{},
                       [&](Index at, Vec a, Vec b) { sums[at] = multiply_add(a, b, sums[at]); });
    double totals[padded(M * N)];
    reduce<M * N>(sums, totals);
    const Sums out = in.sums;
    OLS_UNROLL
    for (Index i = 0; i < M; ++i) {
      OLS_UNROLL
      for (Index j = 0; j < (Lower ? i + 1 : N); ++j)
        out.hi[i * out.pitch + j] += totals[i * N + j];
    }
  }
};

// `Narrow` is the common case of a Gram matrix of plain doubles, where the columns' norms bound
// the sums. Otherwise a first sweep finds the bounds.
template <bool Narrow>
struct ExtendedBlock {
  static constexpr Index kSide = kManyRegisters ? 3 : 2;

  template <Index M, Index N, bool Lower>
  OLS_INLINE static void find_bounds(const BlockArguments& in, double* bounds) {
    if constexpr (Narrow) {
      OLS_UNROLL
      for (Index at = 0; at < M * N; ++at) bounds[at] = in.a_norms[at / N] * in.b_norms[at % N];
    } else {
      Vec sums[padded(M * N)] = {};
      Prefetcher idle({}, 1);
      sweep<M, N, Lower>(
          in, idle, [](const Panel& panel, Index at) { return magnitude_of(fetch(panel.hi + at)); },
          [&](Index at, Vec a, Vec b) { sums[at] = multiply_add(a, b, sums[at]); });
      reduce<M * N>(sums, bounds);
    }
  }

  template <Index M, Index N, bool Lower>
  static void run(const BlockArguments& in) {
    double offsets[padded(M * N)];
    find_bounds<M, N, Lower>(in, offsets);
    OffsetSum sums[M * N];
    OLS_UNROLL
    for (Index at = 0; at < M * N; ++at) {
      offsets[at] *= OffsetSum::kOffsetPerBound;
      sums[at] = {splat(offsets[at]), Vec{}};
    }
    const auto add = [&](Index at, auto a, auto b) { sums[at].add(a, b); };
    if constexpr (Narrow) {
      sweep<M, N, Lower>(in, in.ahead, FetchHigh{}, add);
    } else {
      const auto both = [](const Panel& panel, Index at) {
        return ExtendedVec{fetch(panel.hi + at), fetch_or_zero(panel.lo, at)};
      };
      sweep<M, N, Lower>(in, in.ahead, both, add);
    }
    // All lanes share one offset, so their high halves lie on one grid and add exactly.
    Vec halves[padded(2 * M * N)] = {};
    OLS_UNROLL
    for (Index at = 0; at < M * N; ++at) {
      halves[at] = sums[at].hi - offsets[at];
      halves[M * N + at] = sums[at].lo;
    }
    double totals[padded(2 * M * N)];
    reduce<2 * M * N>(halves, totals);
    const Sums out = in.sums;
    for (Index i = 0; i < M; ++i) {
      for (Index j = 0; j < (Lower ? i + 1 : N); ++j) {
        const Index at = i * out.pitch + j;
        const DoubleDouble sum = DoubleDouble{out.hi[at], out.lo[at]} +
                                 DoubleDouble{totals[i * N + j], totals[(M + i) * N + j]};
        out.hi[at] = sum.hi;
        out.lo[at] = sum.lo;
      }
    }
  }
};

template <class Block, Index M = Block::kSide, Index N = Block::kSide>
OLS_INLINE void run_block(Index m, Index n, bool diagonal, const BlockArguments& in) {
  if constexpr (M > 1) {
    if (m < M) return run_block<Block, M - 1, N>(m, n, diagonal, in);
  }
  if constexpr (N > 1) {
    if (n < N) return run_block<Block, M, N - 1>(m, n, diagonal, in);
  }
  if constexpr (M == N) {
    if (diagonal) return Block::template run<M, N, true>(in);
  }
  Block::template run<M, N, false>(in);
}

OLS_INLINE Panel from_column(Panel panel, Index first) {
  const Index offset = first * panel.pitch;
  return {panel.hi + offset, panel.lo != nullptr ? panel.lo + offset : nullptr, panel.pitch,
          panel.count - first};
}

OLS_INLINE Sums from_entry(Sums sums, Index i, Index j) {
  const Index at = i * sums.pitch + j;
  return {sums.hi + at, sums.lo != nullptr ? sums.lo + at : nullptr, sums.pitch};
}

inline void column_norms(Panel panel, Index count, Index depth, double* norms) {
  for (Index j = 0; j < count; ++j) {
    Vec sums[2] = {};
    for (Index row = 0; row < depth; row += 2 * kLanes) {
      OLS_UNROLL
      for (Index i = 0; i < 2; ++i) {
        const Vec value = fetch(panel.hi + j * panel.pitch + row + i * kLanes);
        sums[i] = multiply_add(value, value, sums[i]);
      }
    }
    norms[j] = __builtin_sqrt(lane_sum(sums[0] + sums[1]));
  }
}

template <class Block, bool NeedsNorms = false>
void run_blocks(Panel a, Panel b, Index depth, bool lower, Sums sums, Lookahead ahead) {
  constexpr Index kSide = Block::kSide;
  // This many columns of b stay in the second-level cache while those of a stream past.
  constexpr Index kBand = 180;
  const Index a_blocks = (a.count + kSide - 1) / kSide;
  const Index b_blocks = (b.count + kSide - 1) / kSide;
  const Index blocks = lower ? a_blocks * (a_blocks + 1) / 2 : a_blocks * b_blocks;
  Prefetcher prefetcher(ahead, blocks * depth / kWidestVector);
  double a_norms[kSide] = {};
  double b_norms[kBand];
  for (Index band = 0; band < b.count; band += kBand) {
    const Index band_end = smaller(band + kBand, b.count);
    if constexpr (NeedsNorms) column_norms(from_column(b, band), band_end - band, depth, b_norms);
    for (Index i = lower ? band : 0; i < a.count; i += kSide) {
      const Index m = smaller(kSide, a.count - i);
      if constexpr (NeedsNorms) column_norms(from_column(a, i), m, depth, a_norms);
      for (Index j = band; j < band_end && (!lower || j <= i); j += kSide) {
        const BlockArguments arguments{from_column(a, i),      from_column(b, j), depth,
                                       from_entry(sums, i, j), prefetcher,        a_norms,
                                       b_norms + (j - band)};
        run_block<Block>(m, smaller(kSide, b.count - j), lower && i == j, arguments);
      }
    }
  }
  prefetcher.finish();
}

inline void dots(Panel a, Panel b, Index depth, bool lower, Sums sums, Lookahead ahead) {
  // SSE2, the one target without fused operations, also cannot repeat a value as it loads it.
  const bool wide = depth < 128 ? b.count > 2 * kLanes : kFused && b.count > 88;
  if (sums.lo == nullptr && wide && a.count >= 2 * kOuterHeight) {
    outer_products(a, b, depth, lower, sums, ahead);
  } else if (sums.lo == nullptr) {
    run_blocks<PlainBlock>(a, b, depth, lower, sums, ahead);
  } else if (a.hi == b.hi && a.lo == nullptr) {
    run_blocks<ExtendedBlock<true>, true>(a, b, depth, lower, sums, ahead);
  } else {
    run_blocks<ExtendedBlock<false>>(a, b, depth, lower, sums, ahead);
  }
}

}  // namespace OLS_TARGET
}  // namespace ols
