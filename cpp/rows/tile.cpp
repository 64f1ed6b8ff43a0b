#include "rows/tile.hpp"

#include <cmath>

namespace ols {

namespace {

constexpr double kLargestFrequency = 1e15;
// Fewer values than this are likely to be in cache already.
constexpr Index kWorthPrefetching = 1 << 17;

// Where there is little to compute, loading too must keep the memory busy.
Index early_rows(const Pass& pass, double cycles_per_row) {
  const double share =
      0.75 - cycles_per_row / static_cast<double>(std::max<Index>(pass.layout.sources(), 1));
  const auto blocks = static_cast<double>(pass.tile_rows()) / kRowBlock;
  return std::lround(std::max(share, 0.0) * blocks) * kRowBlock;
}

}  // namespace

Index Pass::tile_rows() const {
  // What fits in the first-level cache beside the rows that stream through it.
  constexpr Index kCachedValues = 3584;
  const Index columns = layout.dense() * (batch.weights || crowded ? 2 : 1);
  Index rows = 256;
  if (!layout.terms.empty() || layout.dense() > 400) {
    // There are many short steps per tile, or too many sums to stay in cache.
    rows = 512;
  } else if (columns <= 44 && !extended) {
    rows = std::clamp<Index>(kCachedValues / columns / kRowBlock * kRowBlock, 128, rows);
  }
  return std::clamp<Index>(round_up(batch.rows, kRowBlock), kRowBlock, rows);
}

Index Pass::task_rows(Index state, double cycles_per_row) const {
  // Long enough that sums seldom move between cores; short enough to share out and to interrupt.
  constexpr double kCyclesPerTask = 1e7;
  const Index usual =
      std::min(batch.rows / 16, static_cast<Index>(kCyclesPerTask / cycles_per_row));
  Index tasks = std::max<Index>(ceil_div(batch.rows, std::max({usual, state, Index{2048}})), 1);
  if (tasks > 2) tasks = round_up(tasks, 4);
  return round_up(ceil_div(batch.rows + 1, tasks), tile_rows());
}

Tile::Tile(const Pass& pass, double cycles_per_row)
    : pass_(pass),
      kernels_(kernels()),
      // The extra line keeps columns from sharing cache sets.
      pitch_(pass.tile_rows() + kWidestVector),
      early_rows_(early_rows(pass, cycles_per_row)),
      weight_column_(pass.layout.variables() + pass.layout.raw),
      columns_(weight_column_ + 1, pitch_, pass.extended || !pass.layout.products.empty()),
      flags_((2 + length(pass.layout.levels)) * pitch_),
      per_source_(3 * pass.layout.sources()),
      counts_(pass.layout) {
  const Index sources = layout().sources();
  for (Index source = 0; source < sources; ++source) {
    const Index variable = layout().variable_of_source(source);
    per_source_[source] = pass.scaling.scale(source);
    per_source_[sources + source] =
        !pass.extended && variable < layout().dense() ? pass.scaling.shifts[variable] : 0;
  }
}

void Tile::load(Index first, Index rows) {
  const bool same_scope = rows == rows_ && !pass_.batch.subset;
  const bool was_whole = all_kept_ && rows == rows_;
  first_ = first;
  rows_ = rows;
  all_kept_ = rows == depth() && !pass_.batch.subset;
  if (!same_scope) load_scope();
  if (!was_whole) std::copy_n(scope(), depth(), keep());
  load_numbers();
  load_codes();
  if (pass_.batch.weights) load_weights(*pass_.batch.weights);
  if (!was_whole || !all_kept_) used_ = kernels_.indicate(keep(), depth(), columns_[0].hi);
  settle_rows();
  form_variables();
  plan_prefetch();
  if (first == 0) {
    const double* last = columns_[layout().dense() - 1].hi;
    for (Index row = 0; row < rows; row += 3) {
      counts_.order_mark += last[row] * static_cast<double>(row + 1);
    }
  }
}

void Tile::replace(Index index, Values values) {
  std::copy_n(values.hi, depth(), columns_[index].hi);
  if (pass_.extended) {
    std::copy_n(values.lo, depth(), columns_[index].lo);
    replaced_ = index;
    has_low_halves_ = true;
  }
}

void Tile::load_scope() {
  if (pass_.batch.subset) {
    kernels_.load_flags(from_row(*pass_.batch.subset, first_), rows_, scope());
  } else {
    std::fill_n(scope(), rows_, 1);
  }
  std::fill(scope() + rows_, scope() + depth(), 0);
}

template <class Test>
void Tile::reject(Fault fault, Index column, const Test& is_bad) const {
  Index row = 0;
  while (row + 1 < rows_ && (scope()[row] == 0 || !is_bad(row))) ++row;
  throw BadValue(fault, column, first_ + row);
}

void Tile::count_missing(Index column, Index count) {
  if (count == 0) return;
  if (!pass_.batch.drop_missing) {
    reject(Fault::missing, column, [&](Index row) { return keep()[row] == 0; });
  }
  counts_.missing[column] += count;
  all_kept_ = false;
}

void Tile::load_numbers() {
  const Index sources = layout().sources();
  double* magnitudes = &per_source_[2 * sources];
  const Index early = prefetches() ? early_rows_ : 0;
  Index source = 0;
  for (const Strip& strip : pass_.batch.numbers) {
    double* out = columns_[layout().variable_of_source(source)].hi;
    if (is_absent(strip.first)) {
      std::fill_n(out, depth(), 0.0);
      magnitudes[source] = 0;
    } else {
      kernels_.load(strip, first_, rows_, &per_source_[source], &per_source_[sources + source], out,
                    pitch_, magnitudes + source, early);
    }
    source += strip.count;
  }
  // A bad value shows in its column's sum, so clean columns are never searched.
  for (source = 0; source < sources; ++source) {
    if (std::isfinite(magnitudes[source])) continue;
    const double* values = columns_[layout().variable_of_source(source)].hi;
    const Index missing = kernels_.find_missing(values, depth(), scope(), keep());
    if (missing < 0) {
      reject(Fault::infinite, source, [&](Index row) { return std::isinf(values[row]); });
    }
    count_missing(source, missing);
  }
}

void Tile::load_codes() {
  for (Index factor = 0; factor < length(layout().levels); ++factor) {
    std::int32_t* out = flags(2 + factor);
    if (is_absent(pass_.batch.codes[factor])) {
      std::fill_n(out, depth(), 0);
      continue;
    }
    count_missing(layout().sources() + factor,
                  kernels_.load_codes(from_row(pass_.batch.codes[factor], first_), rows_,
                                      static_cast<std::int32_t>(layout().levels[factor]), scope(),
                                      keep(), out));
    std::fill(out + rows_, out + depth(), 0);
  }
}

bool Tile::acceptable(double weight) const {
  const bool counts = weight == std::floor(weight) && weight <= kLargestFrequency;
  return std::isfinite(weight) && weight >= 0 &&
         (counts || pass_.batch.weight_rule != WeightRule::whole);
}

void Tile::load_weights(Column column) {
  double* values = columns_[weight_column_].hi;
  const double scale = std::ldexp(1.0, pass_.scaling.weight_exponent);
  const double shift = 0;
  double magnitude = 0;
  kernels_.load(strip_of(column), first_, rows_, &scale, &shift, values, pitch_, &magnitude, 0);
  std::fill(values + rows_, values + depth(), 0.0);
  WeightScan scan = kernels_.scan_weights(values, depth());
  if (!scan.valid || (pass_.batch.weight_rule == WeightRule::whole &&
                      (!scan.whole || magnitude > kLargestFrequency))) {
    for (Index row = 0; row < rows_; ++row) {
      if (scope()[row] != 0 && !acceptable(values[row])) {
        throw BadValue(Fault::bad_weight, 0, first_ + row);
      }
    }
  }
  if (const Index zeros = kernels_.keep_nonzero(values, rows_, keep()); zeros > 0) {
    counts_.zero_weight += zeros;
    all_kept_ = false;
  }
  if (!all_kept_) {
    magnitude = kernels_.mask(keep(), depth(), values);
    scan = kernels_.scan_weights(values, depth());
  }
  counts_.log_weights += scan.log_sum;
  counts_.whole_weights = counts_.whole_weights && scan.whole && magnitude < 0x1p36;
  counts_.weight_magnitude = std::max(counts_.weight_magnitude, magnitude);
}

void Tile::settle_rows() {
  const Index sources = layout().sources();
  for (Index source = 0; source < sources; ++source) {
    double* values = columns_[layout().variable_of_source(source)].hi;
    const double magnitude =
        all_kept_ ? per_source_[2 * sources + source] : kernels_.mask(keep(), depth(), values);
    counts_.magnitudes[source] = std::max(counts_.magnitudes[source], magnitude);
  }
  counts_.rows += rows_;
  counts_.used += used_;
  counts_.in_subset += pass_.batch.subset ? std::count(scope(), scope() + rows_, 1) : rows_;
}

// Products are formed in double-double, so that shifting them does not expose their rounding.
void Tile::form_variables() {
  const double* indicator = columns_[0].hi;
  const std::vector<double>& shifts = pass_.scaling.shifts;
  has_low_halves_ = false;
  if (replaced_ > 0) std::fill_n(columns_[replaced_].lo, depth(), 0.0);
  for (Index source = 0; pass_.extended && source < layout().first_raw(); ++source) {
    const Index variable = layout().variable_of_source(source);
    const Output out = columns_[variable];
    if (shifts[variable] != 0) {
      has_low_halves_ |=
          kernels_.centre({out.hi, nullptr}, indicator, shifts[variable], depth(), out);
    }
  }
  for (Index product = 0; product < length(layout().products); ++product) {
    const Index variable = layout().variable_of_product(product);
    const Output out = columns_[variable];
    Values value{};
    for (const Index part : layout().products[product]) {
      const Values next{columns_[layout().variables() + part].hi, nullptr};
      if (value.hi != nullptr) kernels_.multiply(value, next, depth(), out);
      value = value.hi != nullptr ? columns_.read(variable) : next;
    }
    const double shift = variable < layout().dense() ? shifts[variable] : 0;
    has_low_halves_ |= kernels_.centre(value, indicator, shift, depth(), out) && pass_.extended;
  }
}

bool Tile::prefetches() const {
  const Index columns = layout().sources() + length(layout().levels);
  return first_ + 2 * rows_ < pass_.batch.rows && pass_.batch.rows * columns >= kWorthPrefetching;
}

void Tile::plan_prefetch() {
  spans_.clear();
  lines_ahead_ = 0;
  if (!prefetches()) return;
  const auto plan = [&](Column column, Index count, Index done) {
    if (column.stride <= 0 || column.stride > 2 * count * size_of(column.type)) return;
    // A line that straddles two tiles is fetched for the first of them.
    const char* start = from_row(column, first_ + rows_ + done).data + kCacheLine - 1;
    const Index lines = ceil_div((rows_ - done) * column.stride, kCacheLine);
    if (lines <= 0) return;
    spans_.push_back({start, start + lines * kCacheLine});
    lines_ahead_ += lines;
  };
  for (const Strip& strip : pass_.batch.numbers) {
    const Index together = strip.end != nullptr ? strip.count : 1;
    Column column = strip.first;
    for (Index j = 0; j < strip.count; j += together, column.data += strip.step) {
      plan(column, together, early_rows_);
    }
  }
  for (const Column& column : pass_.batch.codes) plan(column, 1, 0);
  if (pass_.batch.weights) plan(*pass_.batch.weights, 1, 0);
  if (pass_.groups) plan(*pass_.groups, 1, 0);
  cursor_ = {{}, spans_.data()};
}

void mark_used_rows(const ColumnLayout& layout, const Batch& batch, bool* out,
                    const Executor& executor) {
  struct Sink {
    void add(const Tile& tile) const {
      for (Index row = 0; row < tile.rows(); ++row)
        out[tile.first() + row] = tile.variable(0).hi[row] != 0;
    }
    static void commit() {}
    bool* out;
  };
  const Scaling none = Scaling::identity(layout);
  for_each_tile({layout, batch, none, false}, executor, 0, 1,
                [&](const Tile&) { return Sink{out}; });
}

}  // namespace ols
