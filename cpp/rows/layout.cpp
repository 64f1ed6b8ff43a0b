#include "rows/layout.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>

namespace ols {

namespace {

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

bool all_below(const std::vector<Index>& items, Index limit) {
  return std::ranges::all_of(items, [&](Index item) { return item >= 0 && item < limit; });
}

}  // namespace

std::vector<Index> ColumnLayout::variables_of(std::vector<Index> columns) const {
  if (terms.empty()) return columns;
  const std::vector<Index> starts = term_starts();
  for (Index& column : columns) {
    if (column < dense()) continue;
    column = terms.at(std::ranges::upper_bound(starts, column) - starts.begin() - 1).variable;
  }
  return columns;
}

void ColumnLayout::validate() const {
  require(direct >= 0 && outcomes >= 0 && raw >= 0 && dense_products >= 0 &&
              dense_products <= length(products),
          "the layout's counts are out of range");
  for (const auto& product : products) {
    require(!product.empty() && all_below(product, raw), "a product names no raw source");
  }
  require(std::ranges::all_of(levels, [](Index count) { return count > 0; }),
          "a factor has no levels");
  double columns = 0;
  for (const FactorTerm& term : terms) {
    require(
        !term.factors.empty() && all_below(term.factors, length(levels)) &&
            std::ranges::adjacent_find(term.factors, std::greater_equal{}) == term.factors.end(),
        "a term's factors are out of range or out of order");
    require(term.variable == 0 || (term.variable >= dense() && term.variable < variables()),
            "a term's variable is out of range");
    double count = 1;
    for (const Index factor : term.factors) count *= static_cast<double>(levels[factor]);
    columns += count;
  }
  require(columns < 0x1p24, "the terms have too many cells");
}

void ColumnLayout::validate(const Batch& batch) const {
  Index source = 0;
  for (const Strip& strip : batch.numbers) {
    const auto straddles = [&](Index border) {
      return source < border && border < source + strip.count;
    };
    require(!straddles(direct) && !straddles(first_raw()), "an array mixes kinds of source");
    source += strip.count;
  }
  require(source == sources() && length(batch.codes) == length(levels),
          "the batch does not have the layout's columns");
}

}  // namespace ols
