// The weighted sums of products of all pairs of columns. They add across batches.
#pragma once

#include <compare>
#include <span>
#include <vector>

#include "numeric/matrix.hpp"
#include "numeric/wide.hpp"
#include "rows/frame.hpp"

namespace ols {

// The sum of weight * first * second. `first` is a term's variable, and so is never shifted.
struct Product {
  Index first;
  Index second;

  auto operator<=>(const Product&) const = default;
};

// The number of rows, whatever their weights.
constexpr Product kHeadcount{-1, -1};

// Sums within each cell of some factors. These stand for whole blocks of X'WX.
struct Table {
  std::vector<Index> factors;
  std::vector<Product> products;
  // By cell, then product, then layer.
  Storage<Wide> sums;

  [[nodiscard]] bool counts_heads() const { return products.front() == kHeadcount; }
  [[nodiscard]] Index position(Product product) const;
};

// A dense variable that was summed as what is left of it after a rough fit on earlier ones.
struct Rebased {
  Index variable;
  // The combination that was summed: 1 for `variable` itself.
  std::vector<double> direction;
  double norm = 0;
};

struct Moments {
  Moments() = default;
  // All zero. Each layer holds the sums for one set of weights.
  Moments(Layout for_layout, Frame in_frame, bool with_headcounts, Index layer_count = 1);

  Layout layout;
  Frame frame;
  Tally tally;
  bool exact = false;
  bool weighted = false;
  Index layers = 1;
  // The lower triangle, packed by rows, then by layer.
  Storage<Wide> dense;
  // Ordered by factors, headcounts last.
  std::vector<Table> tables;
  std::vector<Rebased> rebased;

  [[nodiscard]] Index dense_at(Index i, Index j) const {
    return (i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j) * layers;
  }
  [[nodiscard]] Wide operator()(Index i, Index j) const { return dense[dense_at(i, j)]; }
  [[nodiscard]] const Table& table(const std::vector<Index>& factors, bool heads = false) const;

  // A block of X'WX, in this frame. With `lower`, it is square and its upper part is not needed.
  [[nodiscard]] Matrix<Wide> gram(std::span<const Index> rows, std::span<const Index> columns,
                                  Index layer = 0, bool lower = false) const;
  // The rows in each cell of a term.
  [[nodiscard]] std::vector<double> headcounts(Index term) const;
  // Whether both hold the very same sums.
  [[nodiscard]] bool same_as(const Moments& other) const;
};

// Visits the cells of `factors`, passing each one's index and its sum of level * step.
template <class Step, class Visit>
void for_each_cell(const Layout& layout, const std::vector<Index>& factors, const Step& step,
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
std::vector<Index> strides_within(const Layout& layout, const std::vector<Index>& factors,
                                  const std::vector<Index>& within);

}  // namespace ols
