#include "kernels/multiplier.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "kernels/dispatch.hpp"
#include "runtime/buffer.hpp"

namespace ols {

namespace {

constexpr Index kDepth = 256;
constexpr Index kBandRows = 120;
// Rows are tested for being zero so many at a time. Bases and factors are mostly zeros.
constexpr Index kGroup = 24;

template <class T>
constexpr Index kPlanes = std::is_same_v<T, DoubleDouble> ? 2 : 1;

// A block in the layout of a tile, each of its rows becoming a column.
template <class T>
class Packed {
 public:
  Packed(Index rows, Index most_depth)
      : rows_(rows),
        pitch_(round_up(most_depth, kWidestVector) + kWidestVector),
        values_(kPlanes<T> * rows * pitch_),
        nonzero_(ceil_div(rows, kGroup)) {}

  // Rows [first, last) of the block. `first` is a multiple of kGroup.
  void fill(View<const T> block, Index first, Index last, double sign) {
    for (Index top = first; top < last; top += kGroup) {
      const Index height = std::min(kGroup, last - top);
      nonzero_[top / kGroup] = fill_group(block.block(top, 0, height, block.cols), top, sign);
    }
  }

  // Calls visit(first, panel) for each run of rows before `last` that are not all zero.
  template <class Visit>
  void for_each_run(Index last, const Visit& visit) const {
    for (Index first = 0; first < last;) {
      Index end = first;
      while (end < last && nonzero_[end / kGroup]) end += kGroup;
      if (end > first) {
        const double* hi = &values_[first * pitch_];
        visit(first, Panel{hi, kPlanes<T> > 1 ? hi + rows_ * pitch_ : nullptr, pitch_,
                           std::min(end, last) - first});
      }
      first = end + kGroup;
    }
  }

 private:
  bool fill_group(View<const T> block, Index top, double sign) {
    double* hi = &values_[top * pitch_];
    const Index pitch = pitch_;
    [[maybe_unused]] const Index low = rows_ * pitch;
    std::uint64_t seen = 0;
    const auto copy = [&](Index i, Index m, T value) {
      hi[i * pitch + m] = sign * rounded(value);
      if constexpr (kPlanes<T> > 1) hi[low + i * pitch + m] = sign * value.lo;
      seen |= std::bit_cast<std::uint64_t>(rounded(value));
    };
    for (Index i = 0; i < block.rows && block.col_step == 1; ++i) {
      const T* row = &block(i, 0);
      for (Index m = 0; m < block.cols; ++m) copy(i, m, row[m]);
    }
    for (Index m = 0; m < block.cols && block.col_step != 1; ++m) {
      for (Index i = 0; i < block.rows; ++i) copy(i, m, block(i, m));
    }
    for (Index m = block.cols; m % kWidestVector != 0; ++m) {
      for (Index i = 0; i < block.rows; ++i) copy(i, m, T{});
    }
    return seen << 1 != 0;
  }

  Index rows_;
  Index pitch_;
  Buffer<double> values_;
  Buffer<bool> nonzero_;
};

template <class T>
void add_product(View<T> target, Panel a, Panel b, Index depth) {
  if constexpr (std::is_same_v<T, double>) {
    if (target.col_step == 1) {
      return kernels().dots(a, b, depth, false, {target.data, nullptr, target.row_step}, {});
    }
  }
  const Index size = a.count * b.count;
  const Buffer<double> sums = zeroed<double>(kPlanes<T> * size);
  kernels().dots(a, b, depth, false,
                 {sums.data(), kPlanes<T> > 1 ? sums.data() + size : nullptr, b.count}, {});
  for (Index i = 0; i < a.count; ++i) {
    for (Index j = 0; j < b.count; ++j) {
      const Index at = i * b.count + j;
      target(i, j) += narrowed<T>({sums[at], kPlanes<T> > 1 ? sums[size + at] : 0});
    }
  }
}

template <class T>
void update_band(View<T> target, View<const T> a, const Packed<T>& b, Update how) {
  Packed<T> packed(a.rows, a.cols);
  packed.fill(a, 0, a.rows, subtracts(how) ? -1 : 1);
  packed.for_each_run(a.rows, [&](Index i, Panel left) {
    b.for_each_run(target.cols, [&](Index j, Panel right) {
      add_product(target.block(i, j, left.count, right.count), left, right,
                  round_up(a.cols, kWidestVector));
    });
  });
}

void rank_one(View<DoubleDouble> target, View<const DoubleDouble> a, View<const DoubleDouble> b,
              Update how) {
  for (Index i = 0; i < a.rows && b.rows > 0; ++i) {
    add_multiple(subtracts(how) ? -a(i, 0) : a(i, 0), b.data,
                 only_lower(how) ? std::min(i + 1, b.rows) : b.rows, &target(i, 0));
  }
}

}  // namespace

void add_multiple(DoubleDouble factor, const DoubleDouble* source, Index count,
                  DoubleDouble* target) {
  kernels().add_multiple(reinterpret_cast<const double*>(&factor),
                         reinterpret_cast<const double*>(source), count,
                         reinterpret_cast<double*>(target));
}

template <class T>
void Multiplier::operator()(View<T> target, View<const T> a, View<const T> b, Update how) const {
  if constexpr (std::is_same_v<T, DoubleDouble>) {
    if (a.cols == 1 && b.row_step == 1 && target.col_step == 1) return rank_one(target, a, b, how);
  }
  if (a.cols < 3 || a.rows * b.rows * a.cols * kPlanes<T> * kPlanes<T> < 1000) {
    return PlainMultiplier{}(target, a, b, how);
  }
  Packed<T> packed(b.rows, std::min(kDepth, a.cols));
  for (Index first = 0; first < a.cols; first += kDepth) {
    const Index depth = std::min(kDepth, a.cols - first);
    const auto in_bands = [&](Index rows, double cycles, const auto& run) {
      // The last bands of a triangle are the longest, so they start first.
      const Index bands = ceil_div(rows, kBandRows);
      executor_.for_each(bands, cycles, [&](Index band) {
        const Index top = (bands - 1 - band) * kBandRows;
        run(top, std::min(kBandRows, rows - top));
      });
    };
    in_bands(b.rows, 4 * static_cast<double>(b.rows * depth), [&](Index top, Index height) {
      packed.fill(b.block(0, first, b.rows, depth), top, top + height, 1);
    });
    const double cycles = static_cast<double>(a.rows * b.rows) *
                          (4 + static_cast<double>(depth) / (kPlanes<T> > 1 ? 2 : 12));
    in_bands(a.rows, cycles, [&](Index top, Index height) {
      const Index width = only_lower(how) ? std::min(b.rows, top + height) : b.rows;
      update_band(target.block(top, 0, height, width), a.block(top, first, height, depth), packed,
                  how);
    });
  }
}

template void Multiplier::operator()(View<double>, View<const double>, View<const double>,
                                     Update) const;
template void Multiplier::operator()(View<DoubleDouble>, View<const DoubleDouble>,
                                     View<const DoubleDouble>, Update) const;

}  // namespace ols
