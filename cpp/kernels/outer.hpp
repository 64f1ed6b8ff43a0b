// Dot products between many columns, as sums of outer products. A few columns of b, transposed,
// stay in the first-level cache while single values of a stream past, so that far less moves
// between caches than with rows along the lanes.
#pragma once

#include "kernels/simd.hpp"

namespace ols {
inline namespace OLS_TARGET {

// A block of sums is kOuterHeight values of a by kOuterVectors vectors of b.
constexpr Index kOuterVectors = 3;
constexpr Index kOuterHeight = kManyRegisters ? 8 : 4;
constexpr Index kOuterWidth = kOuterVectors * kLanes;
constexpr Index kOuterDepth = 256;

struct OuterBlock {
  const double* a;
  Index pitch;
  const double* packed;
  Index depth;
  double* sums;
  Index sums_pitch;
  Index width;
  Prefetcher& ahead;
};

inline void pack_rows(const double* b, Index pitch, Index count, Index depth, double* packed) {
  for (Index first = 0; first < count; first += kLanes) {
    for (Index row = 0; row < depth; row += kLanes) {
      Vec block[kLanes];
      OLS_UNROLL
      for (Index j = 0; j < kLanes; ++j) {
        block[j] = first + j < count ? fetch(b + (first + j) * pitch + row) : Vec{};
      }
      transpose(block);
      OLS_UNROLL
      for (Index i = 0; i < kLanes; ++i) store(packed + (row + i) * kOuterWidth + first, block[i]);
    }
  }
}

OLS_INLINE void add_lanes(Vec value, Index count, double* out) {
  if (count >= kLanes) return store(out, fetch(out) + value);
  double lanes[kLanes];
  store(lanes, value);
  for (Index lane = 0; lane < count; ++lane) out[lane] += lanes[lane];
}

template <Index Height, Index Vectors>
void outer_block(const OuterBlock& in) {
  Vec sums[Height][Vectors];
  OLS_UNROLL
  for (Index i = 0; i < Height; ++i) {
    OLS_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      sums[i][v] = Vec{};
      __builtin_prefetch(in.sums + i * in.sums_pitch + v * kLanes, 1);
    }
  }
  const Index pitch = in.pitch;
  Prefetcher ahead = in.ahead;
  for (Index line = 0; line < in.depth; line += kWidestVector) {
    ahead.step();
    const double* a = in.a + line;
    const double* packed = in.packed + line * kOuterWidth;
    _Pragma("GCC unroll 2") for (Index row = 0; row < kWidestVector; ++row) {
      Vec b[Vectors];
      OLS_UNROLL
      for (Index v = 0; v < Vectors; ++v)
        b[v] = in_register(fetch(packed + row * kOuterWidth + v * kLanes));
      OLS_UNROLL
      for (Index i = 0; i < Height; ++i) {
        const Vec value = splat(a[i * pitch + row]);
        OLS_UNROLL
        for (Index v = 0; v < Vectors; ++v) sums[i][v] = multiply_add(value, b[v], sums[i][v]);
      }
    }
  }
  in.ahead = ahead;
  const Index last_lanes = in.width - (Vectors - 1) * kLanes;
  double* out = in.sums;
  const Index step = in.sums_pitch;
  OLS_UNROLL
  for (Index i = 0; i < Height; ++i, out += step) {
    OLS_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      add_lanes(sums[i][v], v + 1 < Vectors ? kLanes : last_lanes, out + v * kLanes);
    }
  }
}

template <Index Height = kOuterHeight, Index Vectors = kOuterVectors>
OLS_INLINE void run_outer_block(Index height, Index vectors, const OuterBlock& in) {
  if constexpr (Height > 1) {
    if (height < Height) return run_outer_block<Height - 1, Vectors>(height, vectors, in);
  }
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return run_outer_block<Height, Vectors - 1>(height, vectors, in);
  }
  outer_block<Height, Vectors>(in);
}

inline void add_multiple(const double* factor, const double* __restrict source, Index count,
                         double* __restrict target) {
  const DoubleDouble multiplier{factor[0], factor[1]};
  for (Index at = 0; at < 2 * count; at += 2) {
    const DoubleDouble sum = DoubleDouble{target[at], target[at + 1]} +
                             multiplier * DoubleDouble{source[at], source[at + 1]};
    target[at] = sum.hi;
    target[at + 1] = sum.lo;
  }
}

// With `lower`, a few sums above the diagonal change too.
inline void outer_products(Panel a, Panel b, Index depth, bool lower, Sums sums, Lookahead ahead) {
  alignas(64) double packed[kOuterDepth * kOuterWidth];
  Index blocks = 0;
  for (Index j = 0; j < b.count; j += kOuterWidth) {
    blocks += (a.count - (lower ? j : 0) + kOuterHeight - 1) / kOuterHeight;
  }
  Prefetcher prefetcher(ahead, blocks * depth / kWidestVector);
  for (Index row = 0; row < depth; row += kOuterDepth) {
    const Index rows = smaller(kOuterDepth, depth - row);
    for (Index j = 0; j < b.count; j += kOuterWidth) {
      const Index width = smaller(kOuterWidth, b.count - j);
      pack_rows(b.hi + j * b.pitch + row, b.pitch, width, rows, packed);
      for (Index i = lower ? j : 0; i < a.count; i += kOuterHeight) {
        const Index needed = lower ? smaller(width, i + kOuterHeight - j) : width;
        run_outer_block(a.count - i, (needed + kLanes - 1) / kLanes,
                        {a.hi + i * a.pitch + row, a.pitch, packed, rows,
                         sums.hi + i * sums.pitch + j, sums.pitch, width, prefetcher});
      }
    }
  }
  prefetcher.finish();
}

}  // namespace OLS_TARGET
}  // namespace ols
