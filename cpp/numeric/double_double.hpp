// Double-double arithmetic: a value is the unevaluated sum hi + lo, about 106 bits.
// Errors are relative to the operands, not to the result. Needs -ffp-contract=off.
#pragma once

#ifndef OLS_TARGET
#define OLS_TARGET portable
#endif

namespace ols {
// Each instruction set gets its own copy, so the linker cannot hand AVX code to the baseline.
inline namespace OLS_TARGET {

template <class T>
struct Pair {
  T hi{};
  T lo{};
};

template <class T>
inline Pair<T> two_sum(T a, T b) {
  const T sum = a + b;
  const T from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class T>
inline Pair<T> normalized(T large, T small) {
  const T sum = large + small;
  return {sum, small - (sum - large)};
}

// Specialized where the hardware has a fused multiply-add.
template <class T>
struct ProductError {
  static T of(T a, T b, T product) {
    constexpr double kSplitter = 0x1p27 + 1;
    const T a_spread = a * kSplitter;
    const T b_spread = b * kSplitter;
    const T a_top = a_spread - (a_spread - a);
    const T b_top = b_spread - (b_spread - b);
    const T a_rest = a - a_top;
    const T b_rest = b - b_top;
    return (((a_top * b_top - product) + a_top * b_rest) + a_rest * b_top) + a_rest * b_rest;
  }
};

#if defined(__FMA__) || defined(__aarch64__)
template <>
struct ProductError<double> {
  static double of(double a, double b, double product) { return __builtin_fma(a, b, -product); }
};
#endif

template <class T>
inline Pair<T> operator+(Pair<T> a, Pair<T> b) {
  const Pair<T> sum = two_sum(a.hi, b.hi);
  return normalized(sum.hi, sum.lo + (a.lo + b.lo));
}

template <class T>
inline Pair<T> operator-(Pair<T> a) {
  return {-a.hi, -a.lo};
}

template <class T>
inline Pair<T> operator-(Pair<T> a, Pair<T> b) {
  return a + -b;
}

template <class T>
inline Pair<T> operator*(Pair<T> a, Pair<T> b) {
  const T product = a.hi * b.hi;
  return normalized(product,
                    ProductError<T>::of(a.hi, b.hi, product) + (a.hi * b.lo + a.lo * b.hi));
}

template <class T>
inline Pair<T>& operator+=(Pair<T>& a, Pair<T> b) {
  return a = a + b;
}

template <class T>
inline Pair<T>& operator-=(Pair<T>& a, Pair<T> b) {
  return a = a - b;
}

using DoubleDouble = Pair<double>;

inline DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double first = a.hi / b.hi;
  const DoubleDouble rest = a - DoubleDouble{first} * b;
  return normalized(first, rest.hi / b.hi);
}

inline double rounded(double a) { return a; }
inline double rounded(DoubleDouble a) { return a.hi; }
inline DoubleDouble widened(double a) { return {a}; }
inline DoubleDouble widened(DoubleDouble a) { return a; }

template <class T>
inline T narrowed(DoubleDouble a) {
  if constexpr (sizeof(T) == sizeof(DoubleDouble)) {
    return a;
  } else {
    return a.hi;
  }
}

// The largest relative error of rounding to float64.
constexpr double kRoundoff = 0x1p-53;
// The typical relative error of a long sum of products in double-double.
constexpr double kExtendedRoundoff = 16 * kRoundoff * kRoundoff;

}  // namespace OLS_TARGET
}  // namespace ols
