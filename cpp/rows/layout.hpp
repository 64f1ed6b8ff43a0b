// What a model makes of a batch's columns.
//
// Sources are the batch's numeric columns: the direct regressors, the response, then the `raw`
// ones, which serve only as parts of products.
//
// Variables are the constant, the direct regressors, the dense products and the response, which
// together are the dense block; then the products that multiply a factor term.
//
// Columns are the dense variables, then one for every cell of every term. No level is left out:
// the solver is told which columns the model uses.
#pragma once

#include <vector>

#include "rows/batch.hpp"

namespace ols {

struct Term {
  // Ascending. The first factor varies fastest among the term's cells.
  std::vector<Index> factors;
  // Zero, the constant, for plain indicators.
  Index variable = 0;

  bool operator==(const Term&) const = default;
};

struct Layout {
  Index direct = 0;
  Index raw = 0;
  // Lists of raw sources, counted from the first raw one. The dense products come first.
  std::vector<std::vector<Index>> products;
  Index dense_products = 0;
  std::vector<Term> terms;
  std::vector<Index> levels;

  bool operator==(const Layout&) const = default;

  [[nodiscard]] Index sources() const { return direct + 1 + raw; }
  [[nodiscard]] Index response() const { return direct + dense_products + 1; }
  [[nodiscard]] Index dense() const { return response() + 1; }
  [[nodiscard]] Index variables() const { return direct + length(products) + 2; }
  [[nodiscard]] Index variable_of_product(Index product) const {
    return direct + product + (product < dense_products ? 1 : 2);
  }
  // Raw sources are numbered after all the variables.
  [[nodiscard]] Index variable_of_source(Index source) const {
    if (source < direct) return source + 1;
    return source == direct ? response() : variables() + source - direct - 1;
  }

  // Calls `visit` with each source that is multiplied into a variable.
  template <class Visit>
  void for_each_source(Index variable, const Visit& visit) const {
    if (variable == 0) return;
    if (variable <= direct) return visit(variable - 1);
    if (variable == response()) return visit(direct);
    for (const Index part : products[variable - direct - (variable < response() ? 1 : 2)]) {
      visit(direct + 1 + part);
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
    for (const Term& term : terms) starts.push_back(starts.back() + cells(term.factors));
    return starts;
  }

  // The numeric part of each column.
  [[nodiscard]] std::vector<Index> variables_of(std::vector<Index> columns) const;

  // These throw std::invalid_argument, so that no index can go astray later.
  void validate() const;
  void validate(const Batch& batch) const;
};

}  // namespace ols
