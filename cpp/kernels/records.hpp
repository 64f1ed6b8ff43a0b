// Checks the shape of delimited text, 64 bytes at a time.
#pragma once

#include "kernels/simd.hpp"

namespace ols {
inline namespace OLS_TARGET {

// One bit for each byte of a window.
using Marks = std::uint64_t;
constexpr Index kWindow = 64;

OLS_INLINE Marks where(const char* window, char wanted) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
#ifdef __AVX512BW__
  return _mm512_cmpeq_epi8_mask(fetch<__m512i>(window), _mm512_set1_epi8(wanted));
#else
  using Bytes = VectorOf<char, 16>::type;
  Marks found = 0;
  OLS_UNROLL
  for (Index at = 0; at < kWindow; at += sizeof(Bytes)) {
    const auto equal = fetch<Bytes>(window + at) == wanted;
#ifdef __SSE2__
    found |= static_cast<Marks>(__builtin_ia32_pmovmskb128(__builtin_bit_cast(Bytes, equal))) << at;
#else
    const auto halves = __builtin_bit_cast(VectorOf<Marks, 2>::type, equal);
    const auto packed = (halves & 0x8040201008040201) * 0x0101010101010101 >> 56;
    found |= (packed[0] | packed[1] << 8) << at;
#endif
  }
  return found;
#endif
}

// Follows quoted fields from window to window.
class Quoting {
 public:
  // The bytes from each opening quote up to its closing one.
  Marks inside(Marks quotes, Marks boundaries) {
    Marks within = quotes;
    for (int step = 1; quotes != 0 && step < kWindow; step *= 2) within ^= within << step;
    within ^= open_;
    const Marks edges = boundaries | quotes;
    const Marks closing = quotes & ~within;
    misplaced_ |= quotes & within & ~(edges << 1 | after_edge_);
    misplaced_ |= (closing << 1 | after_closing_) & ~edges;
    after_edge_ = edges >> 63;
    after_closing_ = closing >> 63;
    open_ = 0 - (within >> 63);
    return within;
  }
  [[nodiscard]] bool regular() const { return misplaced_ == 0 && open_ == 0; }

 private:
  Marks open_ = 0;
  Marks after_edge_ = 1;
  Marks after_closing_ = 0;
  Marks misplaced_ = 0;
};

inline Index regular_records(const char* text, Index size, char separator, Index fields) {
  Quoting quoting;
  Index records = 0;
  Index separators = 0;
  Index record_start = 0;
  Marks after_return = 0;
  char last[kWindow] = {};
  for (Index first = 0; first < size; first += kWindow) {
    const char* window = text + first;
    if (first + kWindow > size)
      window = static_cast<char*>(__builtin_memcpy(last, window, size - first));
    Marks ends = where(window, '\n');
    Marks gaps = where(window, separator);
    Marks returns = where(window, '\r');
    const Marks outside = ~quoting.inside(where(window, '"'), ends | gaps | returns);
    ends &= outside;
    gaps &= outside;
    returns &= outside;
    const Marks followers = returns << 1 | after_return;
    after_return = returns >> 63;
    if ((followers & ~ends) != 0) return -1;
    for (; ends != 0; ends &= ends - 1, ++records) {
      const int at = __builtin_ctzll(ends);
      const Marks before = (Marks{1} << at) - 1;
      const Index bytes = first + at - record_start - static_cast<Index>(followers >> at & 1);
      if (separators + __builtin_popcountll(gaps & before) != fields - 1 || bytes < fields)
        return -1;
      gaps &= ~before;
      separators = 0;
      record_start = first + at + 1;
    }
    separators += __builtin_popcountll(gaps);
  }
  return quoting.regular() && record_start == size ? records : -1;
}

}  // namespace OLS_TARGET
}  // namespace ols
