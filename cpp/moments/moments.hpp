// The cross-moment matrix [1 X y]' W [1 X y]: the sufficient statistics of least squares. Moments
// of different rows add. A factor's blocks are held as sums by cell, never from dummy columns.
#pragma once

#include <compare>
#include <span>
#include <vector>

#include "numeric/double_double.hpp"
#include "numeric/matrix.hpp"
#include "rows/scaling.hpp"

namespace ols {

// The sum of weight * first * second. `first` is a term's variable, and so is never shifted.
struct Product {
  Index first;
  Index second;

  auto operator<=>(const Product&) const = default;
};

// The number of rows, whatever their weights.
constexpr Product kRowCount{-1, -1};

// Sums within each cell of some factors. These stand for whole blocks of X'WX.
struct CellSums {
  std::vector<Index> factors;
  std::vector<Product> products;
  // By cell, then product, then layer.
  Storage<DoubleDouble> sums;

  [[nodiscard]] bool counts_rows() const { return products.front() == kRowCount; }
  [[nodiscard]] Index position(Product product) const;
};

// A dense variable that was summed as its residual from a rough fit on earlier ones.
struct Residualized {
  Index variable;
  // The combination that was summed: 1 for `variable` itself.
  std::vector<double> direction;
  double norm = 0;
};

struct CrossMoments {
  CrossMoments() = default;
  // All zero. Each layer holds the sums for one set of weights.
  CrossMoments(ColumnLayout for_layout, Scaling in_scaling, bool with_counts,
               Index layer_count = 1);

  ColumnLayout layout;
  Scaling scaling;
  RowCounts counts;
  // Whether the sums are as good as double-double ones.
  bool extended = false;
  bool weighted = false;
  Index layers = 1;
  // The lower triangle, packed by rows, then by layer.
  Storage<DoubleDouble> dense;
  // Ordered by factors, cell_counts last.
  std::vector<CellSums> tables;
  std::vector<Residualized> residualized;

  [[nodiscard]] Index dense_at(Index i, Index j) const {
    return (i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j) * layers;
  }
  [[nodiscard]] DoubleDouble operator()(Index i, Index j) const { return dense[dense_at(i, j)]; }
  [[nodiscard]] const CellSums& table(const std::vector<Index>& factors,
                                      bool row_counts = false) const;

  // A block of X'WX, in this scaling. With `lower`, it is square and its upper part is not needed.
  [[nodiscard]] Matrix<DoubleDouble> gram(std::span<const Index> rows,
                                          std::span<const Index> columns, Index layer = 0,
                                          bool lower = false) const;
  // The rows in each cell of a term.
  [[nodiscard]] std::vector<double> cell_counts(Index term) const;
  // Throws std::invalid_argument unless the parts agree, so that no index can go astray.
  void validate() const;
  // Whether both hold the very same sums.
  [[nodiscard]] bool same_as(const CrossMoments& other) const;
};

// Visits the cells of `factors`, passing each one's index and its sum of level * step.
template <class Step, class Visit>
void for_each_cell(const ColumnLayout& layout, const std::vector<Index>& factors, const Step& step,
                   const Visit& visit) {
  std::vector<Index> level(factors.size());
  const Index cells = layout.cells(factors);
  const Index fastest = layout.levels[factors.front()];
  for (Index cell = 0; cell < cells; cell += fastest) {
    Index base = 0;
    for (Index f = 1; f < length(factors); ++f) base += step(f, level[f]);
    for (Index first = 0; first < fastest; ++first) visit(cell + first, base + step(0, first));
    for (Index f = 1; f < length(factors) && ++level[f] == layout.levels[factors[f]]; ++f) {
      level[f] = 0;
    }
  }
}

// How far one level of each of `factors` moves among the cells of `within`; zero if absent.
std::vector<Index> strides_within(const ColumnLayout& layout, const std::vector<Index>& factors,
                                  const std::vector<Index>& within);

}  // namespace ols
