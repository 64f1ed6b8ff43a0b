// From the caller's memory to a tile: types, strides, centring, missing values and weights.
#pragma once

#include <numbers>

#include "kernels/simd.hpp"

namespace ols {
inline namespace OLS_TARGET {

template <class Visit>
OLS_INLINE auto with_type(Type type, const Visit& visit) {
  switch (type) {
    case Type::f32:
      return visit(float{});
    case Type::i8:
      return visit(std::int8_t{});
    case Type::i16:
      return visit(std::int16_t{});
    case Type::i32:
      return visit(std::int32_t{});
    case Type::i64:
      return visit(std::int64_t{});
    case Type::u8:
      return visit(std::uint8_t{});
    case Type::u16:
      return visit(std::uint16_t{});
    case Type::u32:
      return visit(std::uint32_t{});
    case Type::u64:
      return visit(std::uint64_t{});
    default:
      return visit(double{});
  }
}

template <class T>
OLS_INLINE Vec fetch_as_doubles(const void* from) {
#ifdef __AVX512F__
  // GCC converts these in halves or lane by lane.
  if constexpr (__is_same(T, float)) return _mm512_maskz_cvtps_pd(0xFF, fetch<__m256>(from));
  if constexpr (sizeof(T) < 4 || __is_same(T, std::int32_t)) {
    using Narrow = Lanes<T>;
    VectorOf<std::int32_t, kLanes>::type whole{};
    const auto narrow = fetch<Narrow>(from);
    OLS_UNROLL
    for (Index i = 0; i < kLanes; ++i) whole[i] = narrow[i];  // NOLINT(bugprone-signed-char-misuse)
    return _mm512_maskz_cvtepi32_pd(0xFF, __builtin_bit_cast(__m256i, whole));
  }
#elif defined(__AVX2__)
  if constexpr (__is_same(T, float)) return _mm256_cvtps_pd(fetch<__m128>(from));
#endif
  return __builtin_convertvector(fetch<Lanes<T>>(from), Vec);
}

// Rows [first, rows) of one column.
template <class T>
OLS_INLINE double load_column(const char* data, Index stride, Index first, Index rows, double scale,
                              double shift, double* out, Index early_rows) {
  Vec even{};
  Vec odd{};
  Index row = first;
  if (stride == sizeof(T)) {
    const auto step = [&](Index at) {
      const Vec value =
          multiply_add(fetch_as_doubles<T>(data + at * sizeof(T)), splat(scale), splat(-shift));
      store(out + at, value);
      return magnitude_of(value);
    };
    for (; row + 2 * kLanes <= rows; row += 2 * kLanes) {
      OLS_UNROLL
      for (Index at = 0; at < 2 * kLanes * Index{sizeof(T)}; at += kCacheLine) {
        if (row < early_rows) prefetch(data + (rows + row) * sizeof(T) + at + kCacheLine - 1);
      }
      even += step(row);
      odd += step(row + kLanes);
    }
  }
  double magnitude = lane_sum(even + odd);
  for (; row < rows; ++row) {
    out[row] = static_cast<double>(fetch<T>(data + row * stride)) * scale - shift;
    magnitude += __builtin_fabs(out[row]);
  }
  return magnitude;
}

// Up to kLanes neighbouring columns of a row-major array, transposed in registers.
template <class T>
OLS_INLINE Vec load_transposed(const char* data, Index stride, Index rows, Index count, Vec scale,
                               Vec shift, double* out, Index pitch, Index ahead) {
  Vec totals[2] = {};
  for (Index row = 0; row < rows; row += kLanes) {
    Vec block[kLanes];
    OLS_UNROLL
    for (Index i = 0; i < kLanes; ++i) {
      if (ahead != 0) prefetch(data + (row + i) * stride + ahead);
      block[i] = multiply_add(fetch_as_doubles<T>(data + (row + i) * stride), scale, -shift);
      totals[i % 2] += magnitude_of(block[i]);
    }
    transpose(block);
    OLS_UNROLL
    for (Index j = 0; j < kLanes; ++j) {
      if (j < count) store(out + j * pitch + row, block[j]);
    }
  }
  return totals[0] + totals[1];
}

// Whole vectors are read from each row of a row-major strip, which the last few may lack room for.
template <class T>
OLS_INLINE Index rows_with_room(Strip source, Index rows) {
  const Index stride = source.first.stride;
  const Index room = source.end - source.first.data - padded(source.count) * Index{sizeof(T)};
  if (room < 0) return 0;
  return (room >= (rows - 1) * stride ? rows : room / stride + 1) / kLanes * kLanes;
}

template <class T>
[[gnu::noinline]] void load_strip(Strip source, Index rows, const double* scale,
                                  const double* shift, double* out, Index pitch, double* magnitude,
                                  Index early_rows) {
  constexpr Index kSize = sizeof(T);
  // Few enough that the rows stay in the first-level cache until all their columns are read.
  constexpr Index kRowsAtOnce = 32;
  const Index stride = source.first.stride;
  const Index count = source.count;
  const char* data = source.first.data;
  Index done = 0;
  for (Index j = 0; j < count; ++j) magnitude[j] = 0;
  if (source.end != nullptr) {
    const Index last = (count - 1) / kLanes * kLanes;
    done = rows_with_room<T>(source, rows);
    Vec last_scale{};
    Vec last_shift{};
    Vec last_total{};
    for (Index j = last; j < count; ++j) {
      last_scale[j - last] = scale[j];
      last_shift[j - last] = shift[j];
    }
    for (Index row = 0; row < done; row += kRowsAtOnce) {
      const Index height = smaller(kRowsAtOnce, done - row);
      const auto columns = [&](Index first, Index width, Vec scales, Vec shifts) {
        return load_transposed<T>(data + row * stride + first * kSize, stride, height, width,
                                  scales, shifts, out + first * pitch + row, pitch,
                                  row < early_rows ? rows * stride : 0);
      };
      for (Index first = 0; first < last; first += kLanes) {
        store(magnitude + first,
              fetch(magnitude + first) +
                  columns(first, kLanes, fetch(scale + first), fetch(shift + first)));
      }
      last_total += columns(last, count - last, last_scale, last_shift);
    }
    for (Index j = last; j < count; ++j) magnitude[j] = last_total[j - last];
  }
  for (Index j = 0; j < count && done < rows; ++j) {
    magnitude[j] += load_column<T>(data + j * source.step, stride, done, rows, scale[j], shift[j],
                                   out + j * pitch, early_rows);
  }
}

inline void load(const Strip& source, Index first, Index rows, const double* scale,
                 const double* shift, double* out, Index pitch, double* magnitude,
                 Index early_rows) {
  with_type(source.first.type, [&](auto sample) {
    using T = decltype(sample);
    const Index stride = source.first.stride;
    const char* data = source.first.data + first * stride;
    if (source.count == 1) {
      *magnitude = load_column<T>(data, stride, 0, rows, *scale, *shift, out, early_rows);
    } else {
      load_strip<T>({{data, stride, source.first.type}, source.count, source.step, source.end},
                    rows, scale, shift, out, pitch, magnitude, early_rows);
    }
  });
}

inline double value(Column cell) {
  return with_type(cell.type, [&](auto sample) {
    return static_cast<double>(fetch<decltype(sample)>(cell.data));
  });
}

inline void load_flags(Column source, Index rows, std::int32_t* __restrict out) {
  const auto read = [&](Index stride) {
    for (Index row = 0; row < rows; ++row) out[row] = source.data[row * stride] != 0 ? 1 : 0;
  };
  if (source.stride == 1) return read(1);
  read(source.stride);
}

template <class T>
OLS_INLINE Index load_codes_as(const char* __restrict data, Index stride, Index rows,
                               std::int32_t levels, const std::int32_t* __restrict scope,
                               std::int32_t* __restrict keep, std::int32_t* __restrict out) {
  std::int32_t missing = 0;
  for (Index row = 0; row < rows; ++row) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse)
    const auto code = static_cast<std::int32_t>(fetch<T>(data + row * stride));
    const std::int32_t valid =
        static_cast<std::uint32_t>(code) < static_cast<std::uint32_t>(levels) ? -1 : 0;
    out[row] = code & valid;
    keep[row] &= valid;
    missing += scope[row] & ~valid;
  }
  return missing;
}

inline Index load_codes(Column source, Index rows, std::int32_t levels, const std::int32_t* scope,
                        std::int32_t* keep, std::int32_t* out) {
  return with_type(source.type, [&](auto sample) {
    using T = decltype(sample);
    return source.stride == sizeof(T)
               ? load_codes_as<T>(source.data, sizeof(T), rows, levels, scope, keep, out)
               : load_codes_as<T>(source.data, source.stride, rows, levels, scope, keep, out);
  });
}

inline Index find_missing(const double* values, Index depth, const std::int32_t* scope,
                          std::int32_t* keep) {
  using Flags = VectorOf<std::int32_t, kLanes>::type;
  Flags missing{};
  Flags infinite{};
  for (Index row = 0; row < depth; row += kLanes) {
    // The top half of a double tells them apart, because loading has made every NaN a quiet one.
    constexpr std::int32_t kInfinity = 0x7FF00000;
    const Flags top = __builtin_convertvector(bits(fetch(values + row)) >> 32, Flags) & INT32_MAX;
    const auto wanted = fetch<Flags>(scope + row);
    store(keep + row, fetch<Flags>(keep + row) & (top <= kInfinity));
    missing += wanted & (top > kInfinity);
    infinite |= wanted & (top == kInfinity);
  }
  Index count = 0;
  for (Index lane = 0; lane < kLanes; ++lane) {
    if (infinite[lane] != 0) return -1;
    count += missing[lane];
  }
  return count;
}

inline Index keep_nonzero(const double* __restrict values, Index rows,
                          std::int32_t* __restrict keep) {
  std::int32_t removed = 0;
  for (Index row = 0; row < rows; ++row) {
    const std::int32_t zero = values[row] == 0 ? 1 : 0;
    removed += keep[row] & zero;
    keep[row] &= ~zero;
  }
  return removed;
}

inline Index indicate(const std::int32_t* __restrict keep, Index depth, double* __restrict out) {
  std::int32_t kept = 0;
  for (Index row = 0; row < depth; ++row) {
    out[row] = keep[row];
    kept += keep[row];
  }
  return kept;
}

inline double mask(const std::int32_t* keep, Index depth, double* values) {
  Vec totals[2] = {};
  for (Index row = 0; row < depth; row += 2 * kLanes) {
    OLS_UNROLL
    for (Index i = 0; i < 2; ++i) {
      const Index at = row + i * kLanes;
      const Vec value = fetch_as_doubles<std::int32_t>(keep + at) != 0 ? fetch(values + at) : Vec{};
      store(values + at, value);
      totals[i] += magnitude_of(value);
    }
  }
  return lane_sum(totals[0] + totals[1]);
}

// Sums logarithms by adding exponents and multiplying mantissas. Zeros are skipped.
inline WeightScan scan_weights(const double* weights, Index depth) {
  constexpr int kMantissaBits = 52;
  constexpr std::int64_t kMantissa = (std::int64_t{1} << kMantissaBits) - 1;
  constexpr std::int64_t kBias = 1023;
  const Vec one = splat(1);
  Vec product = one;
  Bits exponents{};
  Vec invalid{};
  Vec fraction{};
  for (Index row = 0; row < depth; row += kLanes) {
    const Vec weight = fetch(weights + row);
    invalid += magnitude_of(weight) - weight;
    fraction += weight < 0x1p52 ? magnitude_of(((weight + 0x1p52) - 0x1p52) - weight) : Vec{};
    const Bits factor = bits(weight > 0 ? weight : one);
    exponents += (factor >> kMantissaBits) - kBias;
    product *= from_bits((factor & kMantissa) | bits(one));
  }
  double whole_product = 1;
  std::int64_t exponent = 0;
  for (Index i = 0; i < kLanes; ++i) {
    whole_product *= product[i];
    exponent += exponents[i];
  }
  return {__builtin_log(whole_product) + std::numbers::ln2 * static_cast<double>(exponent),
          lane_sum(invalid) == 0, lane_sum(fraction) == 0};
}

inline bool centre(Values in, const double* indicator, double shift, Index depth, Output out) {
  Vec residue{};
  for (Index row = 0; row < depth; row += kLanes) {
    ExtendedVec sum = two_sum(fetch(in.hi + row), fetch(indicator + row) * -shift);
    if (in.lo != nullptr) sum = two_sum(sum.hi, sum.lo + fetch(in.lo + row));
    store(out.hi + row, sum.hi);
    store(out.lo + row, sum.lo);
    residue += magnitude_of(sum.lo);
  }
  return lane_sum(residue) != 0;
}

inline void multiply(Values a, Values b, Index depth, Output out) {
  if (out.lo == nullptr) {
    for (Index row = 0; row < depth; row += kLanes) {
      store(out.hi + row, fetch(a.hi + row) * fetch(b.hi + row));
    }
    return;
  }
  for (Index row = 0; row < depth; row += kLanes) {
    const ExtendedVec product = ExtendedVec{fetch(a.hi + row), fetch_or_zero(a.lo, row)} *
                                ExtendedVec{fetch(b.hi + row), fetch_or_zero(b.lo, row)};
    store(out.hi + row, product.hi);
    store(out.lo + row, product.lo);
  }
}

}  // namespace OLS_TARGET
}  // namespace ols
