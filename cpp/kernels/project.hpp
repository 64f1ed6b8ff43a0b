// A linear function of rows, straight from the caller's memory.
#pragma once

#include "kernels/pack.hpp"

namespace ols {
inline namespace OLS_TARGET {

// These two return the number of rows that they have done.
template <class T>
Index project_row_major(Strip source, Index rows, Projection by, double* out) {
  const Index stride = source.first.stride;
  const Index done = rows_with_room<T>(source, rows);
  const Index ahead = stride * (kLanes + 2048 / stride);
  for (Index row = 0; row < done; row += kLanes) {
    Vec sums[kLanes] = {};
    for (Index j = 0; j < source.count; j += kLanes) {
      const Vec scale = fetch(by.scale + j);
      const Vec shift = -fetch(by.shift + j);
      const Vec coefficient = fetch(by.coefficient + j);
      const char* data = source.first.data + row * stride + j * sizeof(T);
      OLS_UNROLL
      for (Index i = 0; i < kLanes; ++i, data += stride) {
        prefetch(data + ahead);
        const Vec value = multiply_add(fetch_as_doubles<T>(data), scale, shift);
        sums[i] = multiply_add(value, coefficient, sums[i]);
      }
    }
    store(out + row, fetch(out + row) + lane_sums(sums));
  }
  return done;
}

template <class T>
Index project_column_major(Strip source, Index rows, Projection by, double* out) {
  constexpr Index kStreams = 8;
  constexpr Index kVectors = kRowBlock / kLanes;
  const Index done = rows / kRowBlock * kRowBlock;
  for (Index first = 0; first < source.count; first += kStreams) {
    for (Index row = 0; row < done; row += kRowBlock) {
      Vec sums[kVectors];
      OLS_UNROLL
      for (Index v = 0; v < kVectors; ++v) sums[v] = fetch(out + row + v * kLanes);
      for (Index j = first; j < smaller(first + kStreams, source.count); ++j) {
        const char* data = source.first.data + j * source.step + row * sizeof(T);
        OLS_UNROLL
        for (Index v = 0; v < kVectors; ++v) {
          const Vec value = multiply_add(fetch_as_doubles<T>(data + v * kLanes * sizeof(T)),
                                         splat(by.scale[j]), splat(-by.shift[j]));
          sums[v] = multiply_add(value, splat(by.coefficient[j]), sums[v]);
        }
      }
      OLS_UNROLL
      for (Index v = 0; v < kVectors; ++v) store(out + row + v * kLanes, sums[v]);
    }
  }
  return done;
}

inline void project(Strip source, Index rows, Projection by, double* out) {
  with_type(source.first.type, [&](auto sample) {
    using T = decltype(sample);
    const Index stride = source.first.stride;
    Index done = 0;
    if (source.end != nullptr) {
      done = project_row_major<T>(source, rows, by, out);
    } else if (stride == sizeof(T)) {
      done = project_column_major<T>(source, rows, by, out);
    }
    for (Index j = 0; j < source.count && done < rows; ++j) {
      const char* data = source.first.data + j * source.step;
      for (Index row = done; row < rows; ++row) {
        const auto value = static_cast<double>(fetch<T>(data + row * stride));
        out[row] += (value * by.scale[j] - by.shift[j]) * by.coefficient[j];
      }
    }
  });
}

}  // namespace OLS_TARGET
}  // namespace ols
