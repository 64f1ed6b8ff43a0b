// Counts, cross-tables and group sums, straight from category codes.
#pragma once

#include "kernels/simd.hpp"

namespace ols {
inline namespace OLS_TARGET {

inline void combine(const std::int32_t* const* codes, const std::int32_t* strides, Index count,
                    std::int32_t offset, std::int32_t copies, Index depth, std::int32_t* out) {
  constexpr Index kWidth = 2 * kLanes;
  using Codes = VectorOf<std::int32_t, kWidth>::type;
  Codes start;
  OLS_UNROLL
  for (std::int32_t lane = 0; lane < kWidth; ++lane) start[lane] = lane;
  start = (start & (copies - 1)) + offset;
  for (Index row = 0; row < depth; row += 2 * kWidth) {
    Codes first = start;
    Codes second = start;
    for (Index f = 0; f < count; ++f) {
      first += fetch<Codes>(codes[f] + row) * strides[f];
      second += fetch<Codes>(codes[f] + row + kWidth) * strides[f];
    }
    store(out + row, first);
    store(out + row + kWidth, second);
  }
}

template <Index Width>
void interleave_narrow(const double* const* columns, Index depth, double* __restrict out) {
  const double* from[Width];
  for (Index j = 0; j < Width; ++j) from[j] = columns[j];
  for (Index row = 0; row < depth; ++row) {
    OLS_UNROLL
    for (Index j = 0; j < Width; ++j) out[row * Width + j] = from[j][row];
  }
}

inline void interleave(const double* const* columns, Index width, Index depth, double* out) {
  if (width == 1) return interleave_narrow<1>(columns, depth, out);
  if (width == 2) return interleave_narrow<2>(columns, depth, out);
  if (width == 4) return interleave_narrow<4>(columns, depth, out);
  for (Index row = 0; row < depth; row += kLanes) {
    for (Index first = 0; first < width; first += kLanes) {
      Vec block[kLanes];
      OLS_UNROLL
      for (Index j = 0; j < kLanes; ++j) block[j] = fetch(columns[first + j] + row);
      transpose(block);
      OLS_UNROLL
      for (Index i = 0; i < kLanes; ++i) store(out + (row + i) * width + first, block[i]);
    }
  }
}

template <class V>
OLS_INLINE void add_exactly(Output to, Index at, Pair<V> value) {
  const Pair<V> sum = Pair<V>{fetch<V>(to.hi + at), fetch<V>(to.lo + at)} + value;
  store(to.hi + at, sum.hi);
  store(to.lo + at, sum.lo);
}

// Calls add(row) for every row, a cache line's worth at a time.
template <class Add>
OLS_INLINE void for_each_row(Index rows, Lookahead ahead, const Add& add) {
  Prefetcher prefetcher(ahead, rows / kWidestVector);
  Index row = 0;
  for (; row + kWidestVector <= rows; row += kWidestVector) {
    prefetcher.step();
    OLS_UNROLL
    for (Index i = 0; i < kWidestVector; ++i) add(row + i);
  }
  prefetcher.finish();
  for (; row < rows; ++row) add(row);
}

template <class V>
OLS_INLINE void scatter_as(const std::int32_t* cells, Values values, Index width, Index rows,
                           Output table, Lookahead ahead) {
  constexpr Index kStep = sizeof(V) / 8;
  if (table.lo == nullptr) {
    return for_each_row(rows, ahead, [=](Index row) {
      double* cell = table.hi + cells[row] * width;
      for (Index j = 0; j < width; j += kStep) {
        store(cell + j, fetch<V>(cell + j) + fetch<V>(values.hi + row * width + j));
      }
    });
  }
  for_each_row(rows, ahead, [=](Index row) {
    const Index cell = cells[row] * width;
    for (Index j = 0; j < width; j += kStep) {
      const Index at = row * width + j;
      add_exactly<V>(table, cell + j, {fetch<V>(values.hi + at), fetch<V>(values.lo + at)});
    }
  });
}

inline void scatter(const std::int32_t* cells, Values values, Index width, Index rows, Output table,
                    Lookahead ahead) {
  using Two = VectorOf<double, 2>::type;
  using UpToFour = VectorOf<double, (kLanes < 4 ? kLanes : 4)>::type;
  if (width == 1) return scatter_as<double>(cells, values, 1, rows, table, ahead);
  if (width == 2) return scatter_as<Two>(cells, values, 2, rows, table, ahead);
  if (width == 4) return scatter_as<UpToFour>(cells, values, 4, rows, table, ahead);
  if (width == kWidestVector)
    return scatter_as<Vec>(cells, values, kWidestVector, rows, table, ahead);
  scatter_as<Vec>(cells, values, width, rows, table, ahead);
}

inline void scatter_replicates(const std::int32_t* cells, const double* const* values, Index count,
                               const double* replicates, Index width, Index rows, double* table) {
  for (Index row = 0; row < rows; ++row) {
    const double* weights = replicates + row * width;
    double* cell = table + cells[row] * count * width;
    for (Index v = 0; v < count; ++v, cell += width) {
      const Vec value = splat(values[v][row]);
      for (Index r = 0; r < width; r += kLanes) {
        store(cell + r, multiply_add(value, fetch(weights + r), fetch(cell + r)));
      }
    }
  }
}

template <class V>
OLS_INLINE void drain_at(Output part, Index at, Output total) {
  add_exactly<V>(total, at,
                 {fetch<V>(part.hi + at), part.lo != nullptr ? fetch<V>(part.lo + at) : V{}});
  store(part.hi + at, V{});
  if (part.lo != nullptr) store(part.lo + at, V{});
}

inline void drain(Output part, Index count, Output total) {
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) drain_at<Vec>(part, at, total);
  for (; at < count; ++at) drain_at<double>(part, at, total);
}

}  // namespace OLS_TARGET
}  // namespace ols
