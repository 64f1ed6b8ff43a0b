#include "solve/turned.hpp"

#include <stdexcept>
#include <utility>

#include "kernels/multiplier.hpp"

namespace ols {

namespace {

// One Newton step each: the basis B towards B G B' = I, and the residual towards being orthogonal
// to it. A leverage within 1e-12 of 1 needs both.
void polish(Solution& solution, const Matrix<DoubleDouble>& gram, const Multiplier& multiply) {
  Matrix<DoubleDouble>& basis = solution.turned_basis;
  const Matrix<DoubleDouble> half = multiply.product(std::as_const(basis).view(), gram.view());
  const Index last = solution.remaining();
  std::vector<DoubleDouble> change(basis.cols());
  for (Index i = 0; i < basis.rows(); ++i) {
    DoubleDouble overlap{};
    for (Index slot = 0; slot < basis.cols(); ++slot)
      overlap += half(i, slot) * solution.inverse_lt(slot, last);
    add_multiple(-overlap, basis.row(i), basis.cols(), change.data());
  }
  for (Index slot = 0; slot < basis.cols(); ++slot) solution.inverse_lt(slot, last) += change[slot];
  Matrix<DoubleDouble> step = multiply.product(half.view(), std::as_const(basis).view());
  for (DoubleDouble& value : step.values()) value = value * DoubleDouble{-0.5};
  for (Index i = 0; i < step.rows(); ++i) step(i, i) += DoubleDouble{1.5};
  basis = multiply.product(std::as_const(step).view(), std::as_const(basis).view().transposed());
  solution.polished = true;
}

}  // namespace

Solution turned(Solution solution, const CrossMoments& moments, View<const double> axes,
                const Executor& executor) {
  if (axes.rows != solution.rank || axes.cols != solution.rank || !moments.extended) {
    throw std::invalid_argument("the axes or the moments are not those of this solution");
  }
  solution.model.validate(moments.layout);
  const Multiplier multiply(executor);
  Matrix<DoubleDouble> wide(axes.rows, axes.cols);
  for (Index i = 0; i < axes.rows; ++i) {
    for (Index j = 0; j < axes.cols; ++j) wide(i, j) = {axes(i, j)};
  }
  const Matrix<DoubleDouble> basis = solution.basis<DoubleDouble>();
  solution.turned_basis = multiply.product(std::as_const(wide).view(), basis.view().transposed());
  // The moments of nearly dependent columns hold fewer digits than the refined solution.
  if (!solution.sensitive || solution.error < 1e-18) {
    polish(solution, moments.gram(solution.model.slots, solution.model.slots), multiply);
  }
  solution.sensitive = true;
  return solution;
}

}  // namespace ols
