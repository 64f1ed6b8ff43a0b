// From tiles to CrossMoments. Each thread sums a segment, and adds it to the totals in
// double-double.
#pragma once

#include <optional>
#include <vector>

#include "moments/crosstab_plan.hpp"
#include "rows/tile.hpp"

namespace ols {

// An array of sums, with or without low halves.
class Planes {
 public:
  Planes(Index size, bool extended)
      : size_(round_up(size, kWidestVector)),
        values_(zeroed<double>(extended ? 2 * size_ : size_)) {}

  [[nodiscard]] Output at(Index offset) const {
    return {values_.data() + offset, values_.size() > size_ ? &values_[size_] + offset : nullptr};
  }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] DoubleDouble sum(Index offset) const {
    return {values_[offset], values_[size_ + offset]};
  }

 private:
  Index size_;
  Buffer<double> values_;
};

class TotalSums {
 public:
  // `moments` gives the shape and, after `finish`, holds the result.
  // With `frequencies`, a row count is a sum of weights.
  TotalSums(CrossMoments& moments, Index rows, bool weighted, bool frequencies = false);

  void finish();
  [[nodiscard]] Index state() const { return plan_.size / layers_; }
  [[nodiscard]] double cycles_per_row() const;

 private:
  friend class PartSums;
  void take_margin(const Bundle& bundle, const Joint& joint, CellSums& table) const;

  CrossMoments& moments_;
  bool weighted_;
  bool counts_apart_;
  // Padded to whole vectors if there are several.
  Index layers_;
  CrosstabPlan plan_;
  Planes dense_;
  Planes joints_;
};

class PartSums {
 public:
  PartSums(TotalSums& total, const Tile& tile);

  // `weights.hi` is null unless the totals are weighted.
  void add(const Tile& tile, Values weights);
  // One layer per column of weights, which must be padded with zero columns to whole vectors.
  void add_layers(const Tile& tile, Panel weights);
  void commit();

 private:
  [[nodiscard]] Values weighted(const Tile& tile, Index variable) const;
  void gather_products(const Tile& tile, const Bundle& bundle);
  void find_cells(const Tile& tile, const Joint& joint);
  void add_to_tables(const Tile& tile, Lookahead ahead);
  void count_rows(const Tile& tile);

  TotalSums& total_;
  const Kernels& kernels_;
  bool extended_;
  Planes dense_;
  Planes joints_;
  // Sums are moved here every few thousand rows, before their errors can grow.
  std::optional<Planes> held_dense_;
  std::optional<Planes> held_joints_;
  Index unheld_rows_ = 0;
  // The variables times the weights.
  Columns weighted_;
  // A column of zeros, then the products of a bundle.
  Columns products_;
  Columns by_row_;
  Buffer<std::int32_t> cells_;
  std::vector<const double*> highs_;
  std::vector<const double*> lows_;
  std::vector<const std::int32_t*> codes_;
};

}  // namespace ols
