// How a batch's columns become the columns of the cross-moment matrix. There are three numberings.
//
// Sources are the batch's numeric columns: the direct regressors, the outcomes, then the `raw`
// ones, which serve only as parts of products.
//
// Variables are the constant, the direct regressors, the dense products and the outcomes, which
// together are the dense block; then the products that multiply a factor term.
//
// Columns are the dense variables, then one for every cell of every term. No level is left out:
// the solver is told which columns are regressors, and which outcome is the response.

#pragma once

#include <vector>

#include "rows/batch.hpp"

namespace ols {

struct FactorTerm {
  // Ascending. The first factor varies fastest among the term's cells.
  std::vector<Index> factors;
  // Zero, the constant, for plain indicators.
  Index variable = 0;

  bool operator==(const FactorTerm&) const = default;
};

struct ColumnLayout {
  Index direct = 0;
  // Columns that may be a response. They come last, so they can be residualized on the regressors.
  Index outcomes = 0;
  Index raw = 0;
  // Lists of raw sources, counted from the first raw one. The dense products come first.
  std::vector<std::vector<Index>> products;
  Index dense_products = 0;
  std::vector<FactorTerm> terms;
  std::vector<Index> levels;

  bool operator==(const ColumnLayout&) const = default;

  [[nodiscard]] Index first_raw() const { return direct + outcomes; }
  [[nodiscard]] Index sources() const { return first_raw() + raw; }
  [[nodiscard]] Index first_outcome() const { return 1 + direct + dense_products; }
  [[nodiscard]] Index dense() const { return first_outcome() + outcomes; }
  [[nodiscard]] Index variables() const { return 1 + first_raw() + length(products); }
  [[nodiscard]] Index variable_of_product(Index product) const {
    return 1 + product + (product < dense_products ? direct : first_raw());
  }
  // Raw sources are numbered after all the variables.
  [[nodiscard]] Index variable_of_source(Index source) const {
    if (source < direct) return 1 + source;
    return source < first_raw() ? 1 + dense_products + source : variables() + source - first_raw();
  }

  // Calls `visit` with each source that is multiplied into a variable.
  template <class Visit>
  void for_each_source(Index variable, const Visit& visit) const {
    if (variable == 0) return;
    if (variable <= direct) return visit(variable - 1);
    const bool regressor = variable < first_outcome();
    if (!regressor && variable < dense()) return visit(variable - 1 - dense_products);
    for (const Index part : products[variable - 1 - (regressor ? direct : first_raw())]) {
      visit(first_raw() + part);
    }
  }

  [[nodiscard]] Index cells(const std::vector<Index>& factors) const {
    Index count = 1;
    for (const Index factor : factors) count *= levels[factor];
    return count;
  }

  // The first column of each term, then the number of columns.
  [[nodiscard]] std::vector<Index> term_starts() const {
    std::vector<Index> starts{dense()};
    for (const FactorTerm& term : terms) starts.push_back(starts.back() + cells(term.factors));
    return starts;
  }

  // The numeric part of each column.
  [[nodiscard]] std::vector<Index> variables_of(std::vector<Index> columns) const;

  // These throw std::invalid_argument, so that no index can go astray later.
  void validate() const;
  void validate(const Batch& batch) const;
};

}  // namespace ols
