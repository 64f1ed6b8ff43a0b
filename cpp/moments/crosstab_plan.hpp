// Which tables to fill together. Adding a row to the joint table of several small factors costs
// no more than adding it to one, and each wanted table is a margin of some joint table.
#pragma once

#include <cstdint>
#include <vector>

#include "moments/moments.hpp"

namespace ols {

struct Joint {
  std::vector<Index> factors;
  std::vector<std::int32_t> strides;
  // Neighbouring rows go to different copies of a small table, so that they need not queue.
  std::int32_t copies = 1;
  // Where its sums start.
  Index offset = 0;
  // The tables that are its margins.
  std::vector<Index> tables;
};

// Joint tables that sum the same products.
struct Bundle {
  std::vector<Product> products;
  // The products, padded to a size that the kernels handle.
  Index width = 0;
  std::vector<Joint> joints;
};

struct CrosstabPlan {
  // `layers` sums are kept for each product. Unless `counts_apart`, a row count is the sum of
  // the weights.
  CrosstabPlan(const CrossMoments& moments, Index rows, Index layers, bool counts_apart);

  std::vector<Bundle> bundles;
  Index size = 0;
  // Only sums up to here have rounding errors. The rest are counts.
  Index rounded_size = 0;
  Index joints = 0;
};

constexpr Product as_summed(Product product, bool counts_apart) {
  return product == kRowCount && !counts_apart ? Product{0, 0} : product;
}

}  // namespace ols
