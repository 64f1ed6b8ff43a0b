#include "solve/hypothesis.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "kernels/multiplier.hpp"
#include "numeric/ldlt.hpp"

namespace ols {

namespace {

// Takes from each row its projection on the earlier ones, and returns the squared lengths that are
// left. The last column is carried along, and does not count.
std::vector<DoubleDouble> orthogonalize(Matrix<DoubleDouble>& rows, const Multiplier& multiply) {
  const View<const DoubleDouble> loadings = rows.view().block(0, 0, rows.rows(), rows.cols() - 1);
  Matrix<DoubleDouble> gram(rows.rows(), rows.rows());
  multiply(gram.edit(), loadings, loadings, Update::add_lower);
  LDLT<DoubleDouble, Multiplier> factors(multiply);
  factors.compute(std::move(gram), [](Index, double pivot) { return pivot > 0; });
  rows = multiply.product(factors.inverseLT().view().transposed(), rows.view().transposed());
  return factors.vectorD();
}

}  // namespace

Matrix<double> combined(const Solution& solution, View<const DoubleDouble> weights,
                        const Executor& executor) {
  if (weights.cols != length(solution.params))
    throw std::invalid_argument("each coefficient needs a weight");
  const Matrix<DoubleDouble> inverse = solution.extended_inverse_r();
  const Matrix<DoubleDouble> rows =
      Multiplier(executor).product(weights, inverse.view().transposed());
  Matrix<double> result(rows.rows(), rows.cols());
  std::ranges::transform(rows.values(), result.values().begin(), narrowed<double>);
  return result;
}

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
  // Once leaves an error of the condition number squared, and the second time removes it.
  orthogonalize(rows, Multiplier(executor));
  const std::vector<DoubleDouble> squares = orthogonalize(rows, Multiplier(executor));
  Hypothesis result{Matrix<double>(count, rank), std::vector<double>(count)};
  for (Index i = 0; i < count; ++i) {
    const double scale = squares[i].hi > 0 ? 1 / std::sqrt(squares[i].hi) : std::nan("");
    for (Index j = 0; j < rank; ++j) result.basis(i, j) = rows(i, j).hi * scale;
    result.coordinates[i] = rows(i, rank).hi * scale;
  }
  return result;
}

}  // namespace ols
