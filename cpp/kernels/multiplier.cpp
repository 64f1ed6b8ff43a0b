#include "kernels/multiplier.hpp"

#include <algorithm>
#include <type_traits>

#include "kernels/dispatch.hpp"
#include "runtime/buffer.hpp"

namespace ols {

namespace {

constexpr Index kDepth = 256;
constexpr Index kBandRows = 120;

template <class T>
constexpr Index kPlanes = std::is_same_v<T, Wide> ? 2 : 1;

// Copies a block into the layout of a tile, each of its rows becoming a column.
template <class T>
Panel pack(View<const T> block, double* out) {
  const Index depth = round_up(block.cols, kWidestVector);
  const Index pitch = depth + kWidestVector;
  const Index low = block.rows * pitch;
  for (Index i = 0; i < block.rows; ++i) {
    for (Index m = 0; m < block.cols; ++m) out[i * pitch + m] = rounded(block(i, m));
    std::fill(out + i * pitch + block.cols, out + (i + 1) * pitch, 0.0);
    if constexpr (kPlanes<T> > 1) {
      for (Index m = 0; m < depth; ++m)
        out[low + i * pitch + m] = m < block.cols ? block(i, m).lo : 0;
    }
  }
  return {out, kPlanes<T> > 1 ? out + low : nullptr, pitch, block.rows};
}

template <class T>
Buffer<double> space_for(Index rows, Index depth) {
  return Buffer<double>(kPlanes<T> * rows * (round_up(depth, kWidestVector) + kWidestVector));
}

template <class T>
void update_band(View<T> target, View<const T> a, Panel b, Update how) {
  const Buffer<double> packed = space_for<T>(a.rows, a.cols);
  const Index depth = round_up(a.cols, kWidestVector);
  if constexpr (std::is_same_v<T, double>) {
    if (target.col_step == 1) {
      const Panel left = pack(a, packed.data());
      for (Index at = 0; subtracts(how) && at < left.count * left.pitch; ++at)
        packed[at] = -packed[at];
      return kernels().dots(left, b, depth, false, {target.data, nullptr, target.row_step}, {});
    }
  }
  const Index size = a.rows * b.count;
  const Buffer<double> sums = zeroed<double>(kPlanes<T> * size);
  kernels().dots(pack(a, packed.data()), b, depth, false,
                 {sums.data(), kPlanes<T> > 1 ? sums.data() + size : nullptr, b.count}, {});
  const double sign = subtracts(how) ? -1 : 1;
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < b.count; ++j) {
      const Index at = i * b.count + j;
      target(i, j) += narrowed<T>({sign * sums[at], kPlanes<T> > 1 ? sign * sums[size + at] : 0});
    }
  }
}

void rank_one(View<Wide> target, View<const Wide> a, View<const Wide> b, Update how) {
  for (Index i = 0; i < a.rows && b.rows > 0; ++i) {
    add_multiple(subtracts(how) ? -a(i, 0) : a(i, 0), b.data,
                 only_lower(how) ? std::min(i + 1, b.rows) : b.rows, &target(i, 0));
  }
}

}  // namespace

void add_multiple(Wide factor, const Wide* source, Index count, Wide* target) {
  kernels().add_multiple(reinterpret_cast<const double*>(&factor),
                         reinterpret_cast<const double*>(source), count,
                         reinterpret_cast<double*>(target));
}

template <class T>
void Multiplier::operator()(View<T> target, View<const T> a, View<const T> b, Update how) const {
  if constexpr (std::is_same_v<T, Wide>) {
    if (a.cols == 1 && b.row_step == 1 && target.col_step == 1) return rank_one(target, a, b, how);
  }
  if (a.cols < 3 || a.rows * b.rows * a.cols * kPlanes<T> * kPlanes<T> < 1000) {
    return PlainMultiplier{}(target, a, b, how);
  }
  const Buffer<double> packed = space_for<T>(b.rows, std::min(kDepth, a.cols));
  for (Index first = 0; first < a.cols; first += kDepth) {
    const Index depth = std::min(kDepth, a.cols - first);
    const Panel right = pack(b.block(0, first, b.rows, depth), packed.data());
    const double cycles = static_cast<double>(a.rows * b.rows) *
                          (4 + static_cast<double>(depth) / (kPlanes<T> > 1 ? 2 : 12));
    executor_.for_each(ceil_div(a.rows, kBandRows), cycles, [&](Index band) {
      const Index top = band * kBandRows;
      const Index height = std::min(kBandRows, a.rows - top);
      Panel needed = right;
      if (only_lower(how)) needed.count = std::min(b.rows, top + height);
      update_band(target.block(top, 0, height, needed.count), a.block(top, first, height, depth),
                  needed, how);
    });
  }
}

template void Multiplier::operator()(View<double>, View<const double>, View<const double>,
                                     Update) const;
template void Multiplier::operator()(View<Wide>, View<const Wide>, View<const Wide>, Update) const;

}  // namespace ols
