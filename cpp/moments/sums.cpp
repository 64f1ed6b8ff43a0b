#include "moments/sums.hpp"

#include <algorithm>

namespace ols {

namespace {

Index widest(const CrosstabPlan& plan) {
  Index width = 0;
  for (const Bundle& bundle : plan.bundles) width = std::max(width, bundle.width);
  return width;
}

}  // namespace

TotalSums::TotalSums(CrossMoments& moments, Index rows, bool weighted, bool frequencies)
    : moments_(moments),
      weighted_(weighted),
      counts_apart_(weighted && !frequencies),
      layers_(moments.layers > 1 ? round_up(moments.layers, kWidestVector) : 1),
      plan_(moments, rows, layers_, counts_apart_),
      dense_(length(moments.dense), true),
      joints_(plan_.size, true) {}

double TotalSums::cycles_per_row() const {
  const auto vectors = static_cast<double>(ceil_div(layers_, kWidestVector));
  return (moments_.extended ? 4 : 1) * (static_cast<double>(length(moments_.dense)) / 12 +
                                        2 * static_cast<double>(plan_.joints) * vectors);
}

void TotalSums::finish() {
  for (Index at = 0; at < length(moments_.dense); ++at) moments_.dense[at] = dense_.sum(at);
  for (const Bundle& bundle : plan_.bundles) {
    for (const Joint& joint : bundle.joints) {
      for (const Index table : joint.tables) take_margin(bundle, joint, moments_.tables[table]);
    }
  }
}

void TotalSums::take_margin(const Bundle& bundle, const Joint& joint, CellSums& table) const {
  const ColumnLayout& layout = moments_.layout;
  const std::vector<Index> strides = strides_within(layout, joint.factors, table.factors);
  const auto step = [&](Index f, Index level) { return level * strides[f]; };
  const Index count = length(table.products);
  const Index layers = moments_.layers;
  const Output sums = joints_.at(joint.offset);
  for (Index p = 0; p < count; ++p) {
    const Index position =
        std::ranges::lower_bound(bundle.products, as_summed(table.products[p], counts_apart_)) -
        bundle.products.begin();
    for_each_cell(layout, joint.factors, step, [&](Index cell, Index target) {
      DoubleDouble* out = &table.sums[(target * count + p) * layers];
      for (Index copy = cell * joint.copies; copy < (cell + 1) * joint.copies; ++copy) {
        const Index at = (copy * bundle.width + position) * layers_;
        for (Index layer = 0; layer < layers; ++layer) {
          // Normalizing once, below, keeps this chain of additions short.
          const DoubleDouble sum = two_sum(out[layer].hi, sums.hi[at + layer]);
          out[layer] = {sum.hi, out[layer].lo + (sum.lo + sums.lo[at + layer])};
        }
      }
    });
  }
  for (DoubleDouble& sum : table.sums) sum = two_sum(sum.hi, sum.lo);
}

PartSums::PartSums(TotalSums& total, const Tile& tile)
    : total_(total),
      kernels_(kernels()),
      extended_(total.moments_.extended),
      dense_(total.layers_ > 1 ? length(total.moments_.dense)
                               : tile.layout().dense() * tile.layout().dense(),
             extended_),
      joints_(total.plan_.size, extended_),
      weighted_(total.weighted_ || total.layers_ > 1 ? tile.layout().variables() : 0, tile.pitch(),
                extended_),
      products_(total.plan_.size > 0 ? 1 + widest(total.plan_) : 0, tile.pitch(), extended_),
      by_row_(1, tile.pitch() * (total.layers_ > 1 ? total.layers_ : widest(total.plan_)),
              extended_),
      cells_(total.plan_.size > 0 ? tile.pitch() : 0) {
  if (total.plan_.size > 0) std::fill_n(products_[0].hi, tile.pitch(), 0.0);
}

Values PartSums::weighted(const Tile& tile, Index variable) const {
  return total_.weighted_ ? weighted_.read(variable) : tile.variable(variable);
}

void PartSums::add(const Tile& tile, Values weights) {
  if (tile.used() == 0) return;
  count_rows(tile);
  const Index dense = tile.layout().dense();
  for (Index v = 0; total_.weighted_ && v < tile.layout().variables(); ++v) {
    kernels_.multiply(weights, tile.variable(v), tile.depth(), weighted_[v]);
  }
  const Output out = dense_.at(0);
  // The next tile is fetched during whichever step takes longer.
  const bool mostly_dense = dense * dense > 48 * total_.plan_.joints;
  kernels_.dots(total_.weighted_ ? weighted_.panel(dense) : tile.dense(), tile.dense(),
                tile.depth(), true, {out.hi, out.lo, dense},
                mostly_dense ? tile.ahead() : Lookahead{});
  add_to_tables(tile, mostly_dense ? Lookahead{} : tile.ahead());
}

void PartSums::count_rows(const Tile& tile) {
  constexpr Index kMostRows = 16384;
  if (unheld_rows_ >= kMostRows) {
    if (!held_dense_) held_dense_.emplace(dense_.size(), true);
    if (!held_joints_) held_joints_.emplace(total_.plan_.rounded_size, true);
    kernels_.drain(dense_.at(0), dense_.size(), held_dense_->at(0));
    kernels_.drain(joints_.at(0), total_.plan_.rounded_size, held_joints_->at(0));
    unheld_rows_ = 0;
  }
  unheld_rows_ += tile.rows();
}

void PartSums::gather_products(const Tile& tile, const Bundle& bundle) {
  highs_.assign(bundle.width, products_[0].hi);
  lows_.assign(bundle.width, products_[0].hi);
  for (Index p = 0; p < length(bundle.products); ++p) {
    const auto [first, second] = bundle.products[p];
    Values values = tile.variable(0);
    if (first == 0 || second == 0) {
      values = weighted(tile, first + second);
    } else if (first > 0) {
      kernels_.multiply(weighted(tile, first), tile.variable(second), tile.depth(),
                        products_[1 + p]);
      values = products_.read(1 + p);
    }
    highs_[p] = values.hi;
    if (values.lo != nullptr) lows_[p] = values.lo;
  }
}

void PartSums::find_cells(const Tile& tile, const Joint& joint) {
  codes_.clear();
  for (const Index factor : joint.factors) codes_.push_back(tile.codes(factor));
  kernels_.combine(codes_.data(), joint.strides.data(), length(codes_), 0, joint.copies,
                   tile.depth(), cells_.data());
}

void PartSums::add_to_tables(const Tile& tile, Lookahead ahead) {
  Index joints_left = total_.plan_.joints;
  for (const Bundle& bundle : total_.plan_.bundles) {
    gather_products(tile, bundle);
    Values rows{highs_.front(), lows_.front()};
    if (bundle.width > 1) {
      kernels_.interleave(highs_.data(), bundle.width, tile.depth(), by_row_[0].hi);
      if (extended_) kernels_.interleave(lows_.data(), bundle.width, tile.depth(), by_row_[0].lo);
      rows = by_row_.read(0);
    }
    // Counts are exact in any case.
    const bool counts = bundle.width == 1 && rows.hi == tile.variable(0).hi;
    for (const Joint& joint : bundle.joints) {
      find_cells(tile, joint);
      const Output out = joints_.at(joint.offset);
      kernels_.scatter(cells_.data(), rows, bundle.width, tile.rows(),
                       {out.hi, counts ? nullptr : out.lo}, take_share(ahead, joints_left--));
    }
  }
}

void PartSums::add_layers(const Tile& tile, Panel weights) {
  if (tile.used() == 0) return;
  count_rows(tile);
  const CrossMoments& shape = total_.moments_;
  for (Index i = 0; i < tile.layout().dense(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      kernels_.multiply(tile.variable(i), tile.variable(j), tile.depth(), weighted_[j]);
    }
    kernels_.dots(weighted_.panel(i + 1), weights, tile.depth(), false,
                  {dense_.at(shape.dense_at(i, 0)).hi, nullptr, shape.layers}, {});
  }
  if (total_.plan_.bundles.empty()) return;
  highs_.clear();
  for (Index r = 0; r < total_.layers_; ++r) highs_.push_back(weights.hi + r * weights.pitch);
  kernels_.interleave(highs_.data(), total_.layers_, tile.depth(), by_row_[0].hi);
  for (const Bundle& bundle : total_.plan_.bundles) {
    gather_products(tile, bundle);
    for (const Joint& joint : bundle.joints) {
      find_cells(tile, joint);
      kernels_.scatter_replicates(cells_.data(), highs_.data(), bundle.width, by_row_[0].hi,
                                  total_.layers_, tile.rows(), joints_.at(joint.offset).hi);
    }
  }
}

void PartSums::commit() {
  const CrossMoments& shape = total_.moments_;
  const Index dense = shape.layout.dense();
  const auto hand_over = [&](const Planes& square, const Planes& joints) {
    if (total_.layers_ > 1) kernels_.drain(square.at(0), length(shape.dense), total_.dense_.at(0));
    for (Index i = 0; i < dense && total_.layers_ == 1; ++i) {
      kernels_.drain(square.at(i * dense), i + 1, total_.dense_.at(shape.dense_at(i, 0)));
    }
    kernels_.drain(joints.at(0), joints.size(), total_.joints_.at(0));
  };
  hand_over(dense_, joints_);
  if (held_dense_ && held_joints_) hand_over(*held_dense_, *held_joints_);
  unheld_rows_ = 0;
}

}  // namespace ols
