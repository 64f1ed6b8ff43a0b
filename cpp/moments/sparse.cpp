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
  Sink(const SparseMatrix& matrix, Moments& total)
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
    const Values response = tile.variable(tile.layout().response());
    kernels().sparse_products({&matrix_.starts[tile.first()], matrix_.indices.data(),
                               values_.data(), matrix_.columns, tile.rows()},
                              response,
                              tile.weights() != nullptr ? tile.weights() : tile.variable(0).hi,
                              reinterpret_cast<double*>(part_.data()));
  }

  void commit() {
    if (tiny_) total_.exact = false;
    for (Index at = 0; at < length(part_); ++at) {
      total_.dense[at] += part_[at];
      part_[at] = {};
    }
  }

 private:
  const SparseMatrix& matrix_;
  Moments& total_;
  Storage<Wide> part_;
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

std::optional<Moments> accumulate_sparse(const SparseMatrix& matrix, const Batch& batch,
                                         const Executor& executor) {
  if (!well_formed(matrix, batch.rows))
    throw std::invalid_argument("the sparse matrix is malformed");
  const Layout response_only;
  response_only.validate(batch);
  const Frame own = choose_frame(response_only, batch, true);
  Layout layout;
  layout.direct = matrix.columns;
  Frame frame{
      std::vector<int>(layout.sources()), 0, std::vector<double>(layout.dense()),
      std::vector<double>(layout.direct, matrix.values.type == Type::f32 ? 0x1p-24 : kRoundoff)};
  frame.shifts.back() = own.shifts.back();
  frame.roundoffs.push_back(own.roundoffs.back());
  Moments moments(layout, frame, true);
  moments.exact = true;
  moments.weighted = batch.weights.has_value();
  const double per_row =
      2 + static_cast<double>(matrix.indices.size()) / static_cast<double>(batch.rows + 1);
  moments.tally = fold_tiles({response_only, batch, own, true}, executor,
                             std::min<Index>(length(moments.dense) / 8, 16384),
                             std::max(3 * per_row * per_row, kLeastCycles),
                             [&](const Tile&) { return Sink(matrix, moments); });
  Frame needed = own;
  if (!moments.exact || rescale(needed, response_only, batch, true, moments.tally)) return {};
  moments.tally.missing.insert(moments.tally.missing.begin(), layout.direct, 0);
  moments.tally.magnitudes.assign(layout.sources(), 0);
  for (Index v = 0; v < layout.dense(); ++v) {
    const double norm = std::sqrt(moments(v, v).hi);
    if (!(norm < 0x1p200)) return {};
    if (v > 0) moments.tally.magnitudes[v - 1] = norm;
  }
  return moments;
}

}  // namespace ols
