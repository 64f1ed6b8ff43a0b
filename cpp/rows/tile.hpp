// A few hundred rows as columns of doubles: scaled, shifted, checked, and zero where unused.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/dispatch.hpp"
#include "rows/scaling.hpp"
#include "runtime/buffer.hpp"
#include "runtime/executor.hpp"

namespace ols {

// One reading of a batch. When `extended`, tiles hold double-double values and lose nothing.
struct Pass {
  const ColumnLayout& layout;
  const Batch& batch;
  const Scaling& scaling;
  bool extended;
  // A column that the tiles' reader loads for itself.
  std::optional<Column> groups = std::nullopt;
  // Whether the reader needs as much cache as the tile, as for weights of its own.
  bool crowded = false;

  [[nodiscard]] Index tile_rows() const;
  // Rows per task. `state` is the number of sums that each task hands over at its end.
  [[nodiscard]] Index task_rows(Index state, double cycles_per_row) const;
};

// Splits off one of `parts` equal shares.
inline Lookahead take_share(Lookahead& rest, Index parts) {
  const Lookahead share{rest.cursor, ceil_div(rest.lines, parts)};
  rest.lines -= share.lines;
  return share;
}

// Scratch columns with the shape of a tile's.
class Columns {
 public:
  Columns(Index count, Index pitch, bool extended)
      : pitch_(pitch), plane_(extended ? count * pitch : 0), values_(count * pitch + plane_) {
    std::fill_n(values_.data() + plane_, plane_, 0.0);
  }

  Output operator[](Index column) const {
    double* hi = values_.data() + column * pitch_;
    return {hi, plane_ > 0 ? hi + plane_ : nullptr};
  }
  [[nodiscard]] Values read(Index column) const { return {(*this)[column].hi, (*this)[column].lo}; }
  [[nodiscard]] Panel panel(Index count) const { return {read(0).hi, read(0).lo, pitch_, count}; }

 private:
  Index pitch_;
  Index plane_;
  Buffer<double> values_;
};

class Tile {
 public:
  // `cycles_per_row` is the cost of what is done with it.
  Tile(const Pass& pass, double cycles_per_row);

  // Throws BadValue.
  void load(Index first, Index rows);

  [[nodiscard]] const ColumnLayout& layout() const { return pass_.layout; }
  [[nodiscard]] Index first() const { return first_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index depth() const { return round_up(rows_, kRowBlock); }
  [[nodiscard]] Index pitch() const { return pitch_; }
  [[nodiscard]] Index used() const { return used_; }
  [[nodiscard]] Panel dense() const {
    return {variable(0).hi, variable(0).lo, pitch_, layout().dense()};
  }
  // Variable 0 is 1 in the rows used.
  [[nodiscard]] Values variable(Index index) const {
    return {columns_[index].hi, has_low_halves_ ? columns_[index].lo : nullptr};
  }
  [[nodiscard]] const std::int32_t* codes(Index factor) const { return flags(2 + factor); }
  // Null if there are none.
  [[nodiscard]] const double* weights() const {
    return pass_.batch.weights ? columns_[weight_column_].hi : nullptr;
  }
  // The memory that the next tile will read. Its lines must be prefetched only once.
  [[nodiscard]] Lookahead ahead() const { return {&cursor_, lines_ahead_}; }

  // Zeroes a column of the caller's in the rows that are not used.
  void mask(double* values) const { kernels_.mask(keep(), depth(), values); }
  void replace(Index index, Values values);
  RowCounts& counts() { return counts_; }

 private:
  [[nodiscard]] std::int32_t* flags(Index column) const { return flags_.data() + column * pitch_; }
  [[nodiscard]] std::int32_t* scope() const { return flags(0); }
  [[nodiscard]] std::int32_t* keep() const { return flags(1); }

  void load_scope();
  void load_numbers();
  void load_codes();
  void load_weights(Column column);
  void settle_rows();
  void form_variables();
  [[nodiscard]] bool prefetches() const;
  void plan_prefetch();
  void count_missing(Index column, Index count);
  [[nodiscard]] bool acceptable(double weight) const;
  template <class Test>
  [[noreturn]] void reject(Fault fault, Index column, const Test& is_bad) const;

  const Pass& pass_;
  const Kernels& kernels_;
  Index pitch_;
  // So many of the next tile's rows are prefetched while this one loads.
  Index early_rows_;
  Index weight_column_;
  Columns columns_;
  Buffer<std::int32_t> flags_;
  // By source: scales, then shifts, then this tile's magnitudes.
  Buffer<double> per_source_;
  std::vector<Span> spans_;
  mutable Cursor cursor_{};
  Index lines_ahead_ = 0;
  RowCounts counts_;
  Index first_ = 0;
  Index rows_ = 0;
  Index used_ = 0;
  Index replaced_ = 0;
  bool all_kept_ = false;
  bool has_low_halves_ = false;
};

// Feeds every tile to a sink: `add(tile)` as they come, `commit()` in a fixed order.
template <class MakeSink>
RowCounts for_each_tile(const Pass& pass, const Executor& executor, Index state,
                        double cycles_per_row, const MakeSink& make_sink) {
  struct Worker {
    Worker(const Pass& reading, Index rows, double cycles, RowCounts& sum, const MakeSink& make)
        : pass(reading),
          segment(rows),
          step(reading.tile_rows()),
          total(sum),
          tile(reading, cycles),
          sink(make(tile)) {}

    void run(Index task) {
      const Index end = std::min(pass.batch.rows, (task + 1) * segment);
      for (Index first = task * segment; first < end; first += step) {
        tile.load(first, std::min(step, end - first));
        sink.add(tile);
      }
    }
    void commit() {
      sink.commit();
      total.add(tile.counts());
      tile.counts().clear();
    }

    const Pass& pass;
    Index segment;
    Index step;
    RowCounts& total;
    Tile tile;
    decltype(std::declval<MakeSink>()(std::declval<Tile&>())) sink;
  };
  pass.layout.validate(pass.batch);
  RowCounts total(pass.layout);
  const double with_loading =
      cycles_per_row + static_cast<double>(pass.layout.sources() + length(pass.layout.levels));
  const Index segment = pass.task_rows(state, with_loading);
  executor.run_in_order(ceil_div(pass.batch.rows, segment),
                        static_cast<double>(pass.batch.rows) * with_loading,
                        [&] { return Worker(pass, segment, cycles_per_row, total, make_sink); });
  return total;
}

// Writes whether each row is used: in the subset, complete, and of nonzero weight.
void mark_used_rows(const ColumnLayout& layout, const Batch& batch, bool* out,
                    const Executor& executor);

}  // namespace ols
