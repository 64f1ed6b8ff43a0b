#include "moments/sparse.hpp"

#include <cmath>
#include <stdexcept>
#include <vector>

#include "rows/tile.hpp"

namespace ols {

namespace {

// Overstating the cost of a row keeps tasks short, and so bounds the errors of their sums.
constexpr double kLeastCycles = 500;

// Sums the products of the nonzero entries of [1 x y], one row at a time.
class Sink {
 public:
  Sink(const SparseMatrix& matrix, CrossMoments& total)
      : matrix_(matrix), total_(total), part_(total.dense.size()) {}

  void add(const Tile& tile) {
    const Index first = matrix_.starts[tile.first()];
    const Index count = matrix_.starts[tile.first() + tile.rows()] - first;
    values_.resize(count);
    const double scale = 1;
    const double shift = 0;
    double magnitude = 0;
    kernels().load(strip_of(matrix_.values), first, count, &scale, &shift, values_.data(), 0,
                   &magnitude, 0);
    // Squares that underflow would pass for an empty column.
    for (const double value : values_) tiny_ |= value != 0 && std::abs(value) < 0x1p-200;
    const Values response = tile.layout().outcomes > 0 ? tile.variable(1) : Values{};
    kernels().sparse_products({&matrix_.starts[tile.first()], matrix_.indices.data(),
                               values_.data(), matrix_.columns, tile.rows()},
                              response,
                              tile.weights() != nullptr ? tile.weights() : tile.variable(0).hi,
                              reinterpret_cast<double*>(part_.data()));
  }

  void commit() {
    if (tiny_) total_.extended = false;
    for (Index at = 0; at < length(part_); ++at) {
      total_.dense[at] += part_[at];
      part_[at] = {};
    }
  }

 private:
  const SparseMatrix& matrix_;
  CrossMoments& total_;
  Storage<DoubleDouble> part_;
  std::vector<double> values_;
  bool tiny_ = false;
};

bool well_formed(const SparseMatrix& matrix, Index rows) {
  if (length(matrix.starts) != rows + 1 || matrix.starts.front() != 0 ||
      matrix.starts.back() > length(matrix.indices) || !std::ranges::is_sorted(matrix.starts)) {
    return false;
  }
  bool valid = true;
  for (Index row = 0; row < rows; ++row) {
    std::int32_t last = -1;
    for (Index at = matrix.starts[row]; at < matrix.starts[row + 1]; ++at) {
      valid &= matrix.indices[at] > last;
      last = matrix.indices[at];
    }
    valid &= last < matrix.columns;
  }
  return valid;
}

}  // namespace

std::optional<CrossMoments> accumulate_sparse(const SparseMatrix& matrix, const Batch& batch,
                                              const Executor& executor) {
  if (!well_formed(matrix, batch.rows))
    throw std::invalid_argument("the sparse matrix is malformed");
  ColumnLayout response_only;
  response_only.outcomes = std::min<Index>(length(batch.numbers), 1);
  response_only.validate(batch);
  const Scaling own = choose_scaling(response_only, batch, true);
  ColumnLayout layout = response_only;
  layout.direct = matrix.columns;
  Scaling scaling{
      std::vector<int>(layout.sources()), 0, std::vector<double>(layout.dense()),
      std::vector<double>(layout.direct, matrix.values.type == Type::f32 ? 0x1p-24 : kRoundoff)};
  if (layout.outcomes > 0) {
    scaling.shifts.back() = own.shifts.back();
    scaling.roundoffs.push_back(own.roundoffs.back());
  }
  CrossMoments moments(layout, scaling, true);
  moments.extended = true;
  moments.weighted = batch.weights.has_value();
  const double per_row =
      2 + static_cast<double>(matrix.indices.size()) / static_cast<double>(batch.rows + 1);
  moments.counts = for_each_tile({response_only, batch, own, true}, executor,
                                 std::min<Index>(length(moments.dense) / 8, 16384),
                                 std::max(3 * per_row * per_row, kLeastCycles),
                                 [&](const Tile&) { return Sink(matrix, moments); });
  Scaling needed = own;
  if (!moments.extended || rescale(needed, response_only, batch, true, moments.counts)) return {};
  moments.counts.missing.insert(moments.counts.missing.begin(), layout.direct, 0);
  moments.counts.magnitudes.assign(layout.sources(), 0);
  for (Index v = 0; v < layout.dense(); ++v) {
    const double norm = std::sqrt(moments(v, v).hi);
    if (!(norm < 0x1p200)) return {};
    if (v > 0) moments.counts.magnitudes[v - 1] = norm;
  }
  return moments;
}

}  // namespace ols
