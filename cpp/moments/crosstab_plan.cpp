#include "moments/crosstab_plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <new>

#include "runtime/buffer.hpp"

namespace ols {

namespace {

Index padded_width(Index count) {
  if (count <= 2) return count;
  return count <= 4 ? 4 : round_up(count, kWidestVector);
}

// Covers the wanted tables with few joint tables, greedily.
class Cover {
 public:
  Cover(const CrossMoments& moments, bool counts_apart)
      : layout_(moments.layout),
        tables_(moments.tables),
        counts_apart_(counts_apart),
        done_(tables_.size()),
        by_factor_(layout_.levels.size()) {
    for (Index t = 0; t < length(tables_); ++t) {
      for (const Index factor : tables_[t].factors) by_factor_[factor].push_back(t);
    }
  }

  [[nodiscard]] bool done(Index table) const { return done_[table] != 0; }

  // `peers` are the tables that need exactly these products.
  Joint grow(Index seed, const std::vector<Index>& peers, const std::vector<Product>& products,
             Index budget) {
    Joint joint;
    inside_.assign(layout_.levels.size(), 0);
    gains_.assign(layout_.levels.size(), 0);
    for (Index i = 0; i < length(peers) && length(peers) <= length(gains_); ++i) {
      const std::vector<Index>& factors = tables_[peers[i]].factors;
      if (!done(peers[i]) && factors.size() == 1) ++gains_[factors.front()];
    }
    for (const Index factor : tables_[seed].factors) admit(factor, products, joint);
    for (Index next = 0; (next = best(budget / layout_.cells(joint.factors))) >= 0;) {
      admit(next, products, joint);
    }
    std::ranges::sort(joint.factors);
    return joint;
  }

 private:
  [[nodiscard]] bool served(const CellSums& table, const std::vector<Product>& products) const {
    return std::ranges::all_of(table.products, [&](Product product) {
      return std::ranges::binary_search(products, as_summed(product, counts_apart_));
    });
  }

  void admit(Index factor, const std::vector<Product>& products, Joint& joint) {
    inside_[factor] = 1;
    joint.factors.push_back(factor);
    std::erase_if(by_factor_[factor], [&](Index table) { return done(table); });
    for (const Index table : by_factor_[factor]) {
      Index outside = 0;
      Index lacking = 0;
      for (const Index other : tables_[table].factors) {
        if (inside_[other] == 0) {
          ++outside;
          lacking = other;
        }
      }
      if (outside > 1 || !served(tables_[table], products)) continue;
      if (outside == 1) {
        ++gains_[lacking];
      } else {
        done_[table] = 1;
        joint.tables.push_back(table);
      }
    }
  }

  [[nodiscard]] Index best(Index most_levels) const {
    Index choice = -1;
    double top = 0;
    for (Index factor = 0; factor < length(gains_); ++factor) {
      const Index levels = layout_.levels[factor];
      if (inside_[factor] != 0 || gains_[factor] == 0 || levels > most_levels) continue;
      const double worth =
          static_cast<double>(gains_[factor]) / std::log(static_cast<double>(levels + 1));
      if (worth > top) {
        top = worth;
        choice = factor;
      }
    }
    return choice;
  }

  const ColumnLayout& layout_;
  const std::vector<CellSums>& tables_;
  bool counts_apart_;
  std::vector<char> done_;
  std::vector<std::vector<Index>> by_factor_;
  std::vector<char> inside_;
  std::vector<Index> gains_;
};

// The tables grouped by their products, longest lists first, and largest tables first in each.
auto peer_groups(const CrossMoments& moments, bool counts_apart) {
  std::map<std::pair<Index, std::vector<Product>>, std::vector<Index>> groups;
  for (Index t = 0; t < length(moments.tables); ++t) {
    std::vector<Product> products = moments.tables[t].products;
    products.front() = as_summed(products.front(), counts_apart);
    groups[{-length(products), std::move(products)}].push_back(t);
  }
  for (auto& group : groups) {
    std::ranges::sort(group.second, {}, [&](Index t) {
      return std::pair(-moments.layout.cells(moments.tables[t].factors), t);
    });
  }
  return groups;
}

// Makes copies of a small table, up to `room` cells in all, and returns the number of cells.
Index lay_out(Joint& joint, const ColumnLayout& layout, Index room) {
  const Index cells = layout.cells(joint.factors);
  if (cells > INT32_MAX) throw std::bad_alloc();
  while (joint.copies < 16 && 2 * cells * joint.copies <= room) joint.copies *= 2;
  for (const Index stride : strides_within(layout, joint.factors, joint.factors)) {
    joint.strides.push_back(static_cast<std::int32_t>(stride) * joint.copies);
  }
  return cells * joint.copies;
}

}  // namespace

CrosstabPlan::CrosstabPlan(const CrossMoments& moments, Index rows, Index layers,
                           bool counts_apart) {
  if (moments.tables.empty()) return;
  // Joint tables must stay in cache, and taking their margins must stay a small cost.
  const Index most_cells =
      std::min({rows / 256, Index{8192}, (Index{1} << 20) / length(moments.tables)});
  const Index most_sums = layers > 1 ? 32768 : 8192;
  Cover cover(moments, counts_apart);
  for (const auto& [key, peers] : peer_groups(moments, counts_apart)) {
    const std::vector<Product>& products = key.second;
    Bundle bundle{products, layers > 1 ? length(products) : padded_width(length(products)), {}};
    const Index budget = std::min(most_cells, most_sums / (bundle.width * layers));
    for (const Index seed : peers) {
      if (cover.done(seed)) continue;
      Joint joint = cover.grow(seed, peers, products, budget);
      const Index cells = lay_out(joint, moments.layout, layers == 1 ? budget / 4 : 0);
      joint.offset = size;
      size += round_up(cells * bundle.width * layers, kWidestVector);
      bundle.joints.push_back(std::move(joint));
    }
    const Product counting = counts_apart || layers > 1 ? kRowCount : Product{0, 0};
    if (products != std::vector{counting}) rounded_size = size;
    joints += length(bundle.joints);
    if (!bundle.joints.empty()) bundles.push_back(std::move(bundle));
  }
}

}  // namespace ols
