#include "solve/hypothesis.hpp"

#include <cmath>
#include <stdexcept>
#include <utility>

#include "kernels/multiplier.hpp"
#include "numeric/ldlt.hpp"

namespace ols {

Hypothesis orthonormalized(const Solution& solution, View<const double> weights,
                           std::span<const double> target, const Executor& executor) {
  const Index count = weights.rows;
  const Index rank = solution.rank;
  if (weights.cols != length(solution.params) || length(target) != count) {
    throw std::invalid_argument("the hypothesis does not fit the coefficients");
  }
  const Matrix<DoubleDouble> inverse = solution.extended_inverse_r();
  Matrix<DoubleDouble> rows(count, rank + 1);
  for (Index i = 0; i < count; ++i) {
    rows(i, rank) = {-target[i]};
    for (Index j = 0; j < weights.cols; ++j) {
      if (weights(i, j) != 0) add_multiple({weights(i, j)}, inverse.row(j), rank + 1, rows.row(i));
    }
  }
  const Multiplier multiply(executor);
  const View<const DoubleDouble> loadings = rows.view().block(0, 0, count, rank);
  Matrix<DoubleDouble> gram(count, count);
  multiply(gram.edit(), loadings, loadings, Update::add_lower);
  LDLT<DoubleDouble, Multiplier> factors(multiply);
  factors.compute(std::move(gram), [](Index, double pivot) { return pivot > 0; });
  const Matrix<DoubleDouble> orthogonal =
      multiply.product(factors.inverseLT().view().transposed(), rows.view().transposed());
  Hypothesis result{Matrix<double>(count, rank), std::vector<double>(count)};
  for (Index i = 0; i < count; ++i) {
    const double scale = factors.kept(i) ? 1 / std::sqrt(factors.vectorD()[i].hi) : std::nan("");
    for (Index j = 0; j < rank; ++j) result.basis(i, j) = orthogonal(i, j).hi * scale;
    result.coordinates[i] = orthogonal(i, rank).hi * scale;
  }
  return result;
}

}  // namespace ols
