#include "moments/moments.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace ols {

namespace {

std::vector<Index> united(const std::vector<Index>& a, const std::vector<Index>& b) {
  std::vector<Index> both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

Product product_of_terms(const FactorTerm& a, const FactorTerm& b) {
  return {std::max(a.variable, b.variable), std::min(a.variable, b.variable)};
}

std::vector<CellSums> tables_for(const ColumnLayout& layout, bool with_counts) {
  std::map<std::pair<bool, std::vector<Index>>, std::vector<Product>> wanted;
  for (auto term = layout.terms.begin(); term != layout.terms.end(); ++term) {
    auto& own = wanted[{false, term->factors}];
    for (Index j = 0; j < layout.dense(); ++j) own.push_back({term->variable, j});
    if (with_counts) wanted[{true, term->factors}] = {kRowCount};
    for (auto other = layout.terms.begin(); other <= term; ++other) {
      auto& products = wanted[{false, united(term->factors, other->factors)}];
      const Product product = product_of_terms(*term, *other);
      if (products.empty() || products.back() != product) products.push_back(product);
    }
  }
  std::vector<CellSums> tables;
  tables.reserve(wanted.size());
  for (auto& [key, products] : wanted) {
    std::ranges::sort(products);
    // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile subranges.
    products.erase(std::unique(products.begin(), products.end()), products.end());
    tables.push_back({key.second, std::move(products), {}});
  }
  return tables;
}

// Neighbouring columns that belong to one term, or to the dense block (term -1).
struct Run {
  Index term;
  std::vector<Index> places;
  std::vector<Index> cells;
};

std::vector<Run> runs_of(const ColumnLayout& layout, std::span<const Index> columns) {
  const std::vector<Index> starts = layout.term_starts();
  std::vector<Run> runs;
  for (Index place = 0; place < length(columns); ++place) {
    const Index column = columns[place];
    if (column < 0 || column >= starts.back())
      throw std::invalid_argument("a column is out of range");
    const Index term = std::ranges::upper_bound(starts, column) - starts.begin() - 1;
    if (runs.empty() || runs.back().term != term) runs.push_back({term, {}, {}});
    runs.back().places.push_back(place);
    runs.back().cells.push_back(term < 0 ? column : column - starts[term]);
  }
  return runs;
}

// A term's cell within a joint table: the part from factors that both terms have, and the rest.
struct Offset {
  Index shared;
  Index own;
};

std::vector<Offset> offsets_of(const ColumnLayout& layout, const Run& run, const FactorTerm& other,
                               const CellSums& joint) {
  const std::vector<Index>& factors = layout.terms[run.term].factors;
  const std::vector<Index> strides = strides_within(layout, factors, joint.factors);
  std::vector<Offset> offsets(run.cells.size());
  Index divisor = 1;
  for (Index f = 0; f < length(factors); ++f) {
    const bool shared = std::ranges::binary_search(other.factors, factors[f]);
    const Index levels = layout.levels[factors[f]];
    for (Index i = 0; i < length(offsets); ++i) {
      (shared ? offsets[i].shared : offsets[i].own) += run.cells[i] / divisor % levels * strides[f];
    }
    divisor *= levels;
  }
  return offsets;
}

void fill_block(const CrossMoments& moments, const Run& a, const Run& b, Index layer,
                View<DoubleDouble> out) {
  const ColumnLayout& layout = moments.layout;
  const auto fill = [&](const auto& entry) {
    for (Index i = 0; i < length(a.places); ++i) {
      for (Index j = 0; j < length(b.places); ++j) out(a.places[i], b.places[j]) = entry(i, j);
    }
  };
  if (a.term < 0) {
    return fill([&](Index i, Index j) {
      return moments.dense[moments.dense_at(a.cells[i], b.cells[j]) + layer];
    });
  }
  const FactorTerm& term = layout.terms[a.term];
  const CellSums& table =
      moments.table(b.term < 0 ? term.factors : united(term.factors, layout.terms[b.term].factors));
  const auto sum = [&](Index cell, Index position) {
    return table.sums[(cell * length(table.products) + position) * moments.layers + layer];
  };
  if (b.term < 0) {
    const Index first = table.position({term.variable, 0});
    return fill([&](Index i, Index j) { return sum(a.cells[i], first + b.cells[j]); });
  }
  const FactorTerm& other = layout.terms[b.term];
  const Index position = table.position(product_of_terms(term, other));
  const std::vector<Offset> left = offsets_of(layout, a, other, table);
  const std::vector<Offset> right = offsets_of(layout, b, term, table);
  fill([&](Index i, Index j) {
    return left[i].shared == right[j].shared
               ? sum(left[i].shared + left[i].own + right[j].own, position)
               : DoubleDouble{};
  });
}

bool same_sums(const Storage<DoubleDouble>& a, const Storage<DoubleDouble>& b) {
  return std::ranges::equal(
      a, b, [](DoubleDouble x, DoubleDouble y) { return x.hi == y.hi && x.lo == y.lo; });
}

}  // namespace

std::vector<Index> strides_within(const ColumnLayout& layout, const std::vector<Index>& factors,
                                  const std::vector<Index>& within) {
  std::vector<Index> strides(factors.size());
  Index stride = 1;
  for (const Index factor : within) {
    const auto found = std::ranges::find(factors, factor);
    if (found != factors.end()) strides[found - factors.begin()] = stride;
    stride *= layout.levels[factor];
  }
  return strides;
}

Index CellSums::position(Product product) const {
  return std::ranges::lower_bound(products, product) - products.begin();
}

CrossMoments::CrossMoments(ColumnLayout for_layout, Scaling in_scaling, bool with_counts,
                           Index layer_count)
    : layout(std::move(for_layout)),
      scaling(std::move(in_scaling)),
      layers(layer_count),
      dense(dense_at(layout.dense(), 0)),
      tables(tables_for(layout, with_counts)) {
  for (CellSums& each : tables) {
    each.sums.resize(layout.cells(each.factors) * length(each.products) * layers);
  }
}

const CellSums& CrossMoments::table(const std::vector<Index>& factors, bool row_counts) const {
  return *std::ranges::partition_point(tables, [&](const CellSums& each) {
    const bool of_rows = each.counts_rows();
    return std::tie(of_rows, each.factors) < std::tie(row_counts, factors);
  });
}

Matrix<DoubleDouble> CrossMoments::gram(std::span<const Index> rows, std::span<const Index> columns,
                                        Index layer, bool lower) const {
  Matrix<DoubleDouble> block(length(rows), length(columns));
  const auto is_dense = [&](Index column) { return column >= 0 && column < layout.dense(); };
  if (std::ranges::all_of(rows, is_dense) && std::ranges::all_of(columns, is_dense)) {
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index j = 0; j < (lower ? i + 1 : block.cols()); ++j) {
        block(i, j) = dense[dense_at(rows[i], columns[j]) + layer];
      }
    }
    return block;
  }
  const std::vector<Run> column_runs = runs_of(layout, columns);
  for (const Run& a : runs_of(layout, rows)) {
    for (const Run& b : column_runs) {
      if (a.term < 0 && b.term >= 0) {
        fill_block(*this, b, a, layer, block.edit().transposed());
      } else {
        fill_block(*this, a, b, layer, block.edit());
      }
    }
  }
  return block;
}

std::vector<double> CrossMoments::cell_counts(Index term) const {
  const FactorTerm& wanted = layout.terms.at(term);
  const CellSums& source = table(wanted.factors, true);
  std::vector<double> rows(source.sums.size());
  std::ranges::transform(source.sums, rows.begin(), [](DoubleDouble sum) { return sum.hi; });
  return rows;
}

void CrossMoments::validate() const {
  layout.validate();
  const auto same_shape = [&](const CellSums& have, const CellSums& want) {
    return have.factors == want.factors && have.products == want.products &&
           length(have.sums) == layout.cells(have.factors) * length(have.products) * layers;
  };
  const auto is_dense = [&](const Residualized& column) {
    return column.variable > 0 && column.variable < layout.dense() &&
           length(column.direction) == layout.dense();
  };
  const bool valid = scaling.fits(layout) && length(dense) == dense_at(layout.dense(), 0) &&
                     length(counts.missing) == layout.sources() + length(layout.levels) &&
                     length(counts.magnitudes) == layout.sources() &&
                     std::ranges::equal(tables, tables_for(layout, true), same_shape) &&
                     std::ranges::all_of(residualized, is_dense);
  if (!valid) throw std::invalid_argument("the parts of the moments do not agree");
}

bool CrossMoments::same_as(const CrossMoments& other) const {
  return layout == other.layout && scaling == other.scaling && counts == other.counts &&
         same_sums(dense, other.dense) &&
         std::ranges::equal(tables, other.tables, [](const CellSums& a, const CellSums& b) {
           return same_sums(a.sums, b.sums);
         });
}

}  // namespace ols
