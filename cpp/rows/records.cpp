#include "rows/records.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace ols {

namespace {

// One bit for each byte of a window.
using Bits = std::uint64_t;
constexpr Index kWindow = 64;
using Bytes = char __attribute__((vector_size(16)));
using Window = std::array<Bytes, kWindow / sizeof(Bytes)>;

Bits where(const Window& window, char wanted) {
  static_assert(std::endian::native == std::endian::little);
  Bits found = 0;
  for (std::size_t part = 0; part < window.size(); ++part) {
#ifdef __SSE2__
    found |=
        static_cast<Bits>(__builtin_ia32_pmovmskb128(static_cast<Bytes>(window[part] == wanted)))
        << (16 * part);
#else
    const auto halves = std::bit_cast<std::array<Bits, 2> >(window[part] == wanted);
    for (std::size_t half = 0; half < 2; ++half) {
      found |=
          (halves[half] & 0x8040201008040201) * 0x0101010101010101 >> 56 << (16 * part + 8 * half);
    }
#endif
  }
  return found;
}

// std::popcount is a library call on the baseline instruction set.
Index count_of(Bits bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return static_cast<Index>(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

// Follows quoted fields from window to window.
class Quoting {
 public:
  // The bytes from each opening quote up to its closing one.
  Bits inside(Bits quotes, Bits boundaries) {
    Bits within = quotes;
    for (int step = 1; step < kWindow; step *= 2) within ^= within << step;
    within ^= open_;
    const Bits edges = boundaries | quotes;
    const Bits closing = quotes & ~within;
    misplaced_ |= quotes & within & ~(edges << 1 | after_edge_);
    misplaced_ |= (closing << 1 | after_closing_) & ~edges;
    after_edge_ = edges >> 63;
    after_closing_ = closing >> 63;
    open_ = 0 - (within >> 63);
    return within;
  }
  [[nodiscard]] bool regular() const { return misplaced_ == 0 && open_ == 0; }

 private:
  Bits open_ = 0;
  Bits after_edge_ = 1;
  Bits after_closing_ = 0;
  Bits misplaced_ = 0;
};

}  // namespace

Index regular_records(std::string_view text, char separator, Index fields) {
  const auto size = static_cast<Index>(text.size());
  Quoting quoting;
  Index records = 0;
  Index separators = 0;
  Index record_start = 0;
  Bits after_return = 0;
  for (Index first = 0; first < size; first += kWindow) {
    Window window{};
    if (first + kWindow <= size) {
      std::memcpy(window.data(), text.data() + first, kWindow);
    } else {
      std::memcpy(window.data(), text.data() + first, size - first);
    }
    Bits ends = where(window, '\n');
    Bits gaps = where(window, separator);
    Bits returns = where(window, '\r');
    const Bits outside = ~quoting.inside(where(window, '"'), ends | gaps | returns);
    ends &= outside;
    gaps &= outside;
    returns &= outside;
    const Bits followers = returns << 1 | after_return;
    after_return = returns >> 63;
    if ((followers & ~ends) != 0) return -1;
    for (; ends != 0; ends &= ends - 1, ++records) {
      const int at = std::countr_zero(ends);
      const Bits before = (Bits{1} << at) - 1;
      const Index bytes = first + at - record_start - static_cast<Index>(followers >> at & 1);
      if (separators + count_of(gaps & before) != fields - 1 || bytes < fields) return -1;
      gaps &= ~before;
      separators = 0;
      record_start = first + at + 1;
    }
    separators += count_of(gaps);
  }
  return quoting.regular() && record_start == size ? records : -1;
}

}  // namespace ols
