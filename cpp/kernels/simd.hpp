// The vector type of the instruction set being compiled. Kernel headers use no standard library
// code, which the linker would share between instruction sets.
#pragma once

#include <cstdint>
#include <utility>

#include "kernels/kernels.hpp"
#include "numeric/double_double.hpp"

#ifdef __FMA__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define OLS_INLINE [[gnu::always_inline]] inline
#define OLS_UNROLL _Pragma("GCC unroll 32")

namespace ols {
inline namespace OLS_TARGET {

#ifdef __AVX512F__
constexpr Index kLanes = 8;
#elif defined(__AVX2__)
constexpr Index kLanes = 4;
#else
constexpr Index kLanes = 2;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr bool kManyRegisters = true;
#else
constexpr bool kManyRegisters = false;
#endif

template <class T, Index Count>
struct VectorOf {
  typedef T type __attribute__((vector_size(sizeof(T) * Count)));  // NOLINT(modernize-use-using)
};
template <class T>
using Lanes =
    typename VectorOf<T, kLanes>::type;  // NOLINT(readability-redundant-typename): Clang 14
using Vec = VectorOf<double, kLanes>::type;
using Bits = VectorOf<std::int64_t, kLanes>::type;
using ExtendedVec = Pair<Vec>;

template <class V = Vec>
OLS_INLINE V fetch(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
OLS_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

OLS_INLINE Vec splat(double value) { return value - Vec{}; }
OLS_INLINE Bits bits(Vec value) { return __builtin_bit_cast(Bits, value); }
OLS_INLINE Vec from_bits(Bits value) { return __builtin_bit_cast(Vec, value); }
OLS_INLINE Vec magnitude_of(Vec value) { return from_bits(bits(value) & INT64_MAX); }

OLS_INLINE Vec fetch_or_zero(const double* from, Index offset) {
  return from != nullptr ? fetch(from + offset) : Vec{};
}

#if defined(__FMA__) || defined(__aarch64__)
constexpr bool kFused = true;

OLS_INLINE Vec multiply_add(Vec a, Vec b, Vec c) {
#ifdef __AVX512F__
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__FMA__)
  return _mm256_fmadd_pd(a, b, c);
#else
  return vfmaq_f64(c, a, b);
#endif
}

template <>
struct ProductError<Vec> {
  OLS_INLINE static Vec of(Vec a, Vec b, Vec product) { return multiply_add(a, b, -product); }
};
#else
constexpr bool kFused = false;

OLS_INLINE Vec multiply_add(Vec a, Vec b, Vec c) { return a * b + c; }
#endif

OLS_INLINE ExtendedVec multiply_add(ExtendedVec a, ExtendedVec b, ExtendedVec c) {
  return a * b + c;
}

// One butterfly stage of a transposition: swaps the off-diagonal blocks of side `Step`.
template <Index Step, Index... Lane>
OLS_INLINE void exchange(Vec& a, Vec& b, std::integer_sequence<Index, Lane...> /*lanes*/) {
  const Vec low = __builtin_shufflevector(a, b, ((Lane & Step) ? kLanes + Lane - Step : Lane)...);
  b = __builtin_shufflevector(a, b, ((Lane & Step) ? kLanes + Lane : Lane + Step)...);
  a = low;
}

template <Index Step = 1>
OLS_INLINE void transpose(Vec* block) {
  if constexpr (Step < kLanes) {
    OLS_UNROLL
    for (Index i = 0; i < kLanes; ++i) {
      if ((i & Step) == 0) {
        exchange<Step>(block[i], block[i + Step], std::make_integer_sequence<Index, kLanes>{});
      }
    }
    transpose<2 * Step>(block);
  }
}

// Lane i of the result is the sum of the lanes of block[i]. The block is used up.
template <Index Step = 1>
OLS_INLINE Vec lane_sums(Vec* block) {
  if constexpr (Step < kLanes) {
    OLS_UNROLL
    for (Index i = 0; i < kLanes; i += 2 * Step) {
      exchange<Step>(block[i], block[i + Step], std::make_integer_sequence<Index, kLanes>{});
      block[i] += block[i + Step];
    }
    return lane_sums<2 * Step>(block);
  } else {
    return block[0];
  }
}

template <Index Step = kLanes / 2>
OLS_INLINE double lane_sum(Vec value) {
  if constexpr (Step > 0) {
    Vec other = value;
    exchange<Step>(value, other, std::make_integer_sequence<Index, kLanes>{});
    return lane_sum<Step / 2>(value + other);
  } else {
    return value[0];
  }
}

// A double-double sum of products in four operations a term. It starts from an offset of three
// times a bound on the partial sums, so that successive values of `hi` are within a factor of two
// and their difference is exact. The result is hi - offset + lo.
struct OffsetSum {
  static constexpr double kOffsetPerBound = 3.0625;
  Vec hi;
  Vec lo;

  OLS_INLINE void add(Vec a, Vec b) {
    const Vec next = multiply_add(a, b, hi);
    if constexpr (kFused) {
      lo += multiply_add(a, b, hi - next);
    } else {
      lo += (a * b + (hi - next)) + ProductError<Vec>::of(a, b, a * b);
    }
    hi = next;
  }

  OLS_INLINE void add(ExtendedVec a, ExtendedVec b) {
    add(a.hi, b.hi);
    lo = multiply_add(a.hi, b.lo, multiply_add(a.lo, b.hi, lo));
  }
};

template <class T>
OLS_INLINE T in_register(T value) {
#ifdef __x86_64__
  // Stops the compiler from loading an operand again for each use, or packing scalars into vectors.
  asm("" : "+v"(value));
#endif
  return value;
}

constexpr Index padded(Index count) { return (count + kLanes - 1) / kLanes * kLanes; }
OLS_INLINE Index smaller(Index a, Index b) { return a < b ? a : b; }

OLS_INLINE void prefetch(const char* line) { __builtin_prefetch(line, 0, 2); }

// Spreads prefetches over a kernel's steps. Too many at once would be dropped.
class Prefetcher {
 public:
  Prefetcher(Lookahead ahead, Index steps)
      : home_(ahead.cursor),
        cursor_(ahead.lines > 0 ? *home_ : Cursor{}),
        lines_(ahead.lines),
        per_step_(lines_ > 0 && steps > 0 ? (lines_ + steps - 1) / steps : 0) {}

  OLS_INLINE void step() {
    for (Index count = smaller(per_step_, lines_); count > 0; --count, --lines_) {
      if (cursor_.span.at == cursor_.span.end) cursor_.span = *cursor_.next++;
      prefetch(cursor_.span.at);
      cursor_.span.at += kCacheLine;
    }
  }
  void finish() const {
    if (per_step_ > 0) *home_ = cursor_;
  }

 private:
  Cursor* home_;
  Cursor cursor_;
  Index lines_;
  Index per_step_;
};

}  // namespace OLS_TARGET
}  // namespace ols
