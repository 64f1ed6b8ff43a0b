#pragma once

#include "kernels/simd.hpp"

namespace ols {
inline namespace OLS_TARGET {

OLS_INLINE void add_product(double* sum, DoubleDouble a, double b) {
  const double product = a.hi * b;
  const DoubleDouble next =
      DoubleDouble{sum[0], sum[1]} +
      DoubleDouble{product, ProductError<double>::of(a.hi, b, product) + a.lo * b};
  sum[0] = next.hi;
  sum[1] = next.lo;
}

inline void sparse_products(CompressedRows x, Values response, const double* weights,
                            double* sums) {
  const auto triangle_row = [&](Index variable) { return sums + variable * (variable + 1); };
  const auto entry = [&](Index at) { return x.values[at - x.starts[0]]; };
  for (Index row = 0; row < x.rows; ++row) {
    const DoubleDouble weight{weights[row]};
    const Index first = x.starts[row];
    const auto add_row = [&](Index variable, DoubleDouble weighted, Index end) {
      double* out = triangle_row(variable);
      add_product(out, weighted, 1);
      for (Index at = first; at < end; ++at)
        add_product(out + 2 * (Index{x.indices[at]} + 1), weighted, entry(at));
    };
    add_product(sums, weight, 1);
    for (Index at = first; at < x.starts[row + 1]; ++at)
      add_row(x.indices[at] + 1, weight * DoubleDouble{entry(at)}, at + 1);
    if (response.hi == nullptr) continue;
    const DoubleDouble y{response.hi[row], response.lo != nullptr ? response.lo[row] : 0};
    add_row(x.columns + 1, weight * y, x.starts[row + 1]);
    add_product(triangle_row(x.columns + 2) - 2, weight * y * y, 1);
  }
}

}  // namespace OLS_TARGET
}  // namespace ols
