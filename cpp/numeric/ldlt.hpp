// A = L D L' for a symmetric A, in the caller's column order, revealing rank.
//
// There is no pivoting: of two dependent columns the later one is dropped, and acts as if it were
// absent. Only the lower triangle is read. Rounding errors do not depend on the columns' scales.
// Negative pivots are accepted, but stability is assured only for a semidefinite A.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "numeric/double_double.hpp"
#include "numeric/matrix.hpp"

namespace ols {

enum class FactorInfo : unsigned char { success, rank_deficient, not_finite };

// T is double or DoubleDouble. `Multiply` does the bulk of the work when A is large.
template <class T, class Multiply = PlainMultiplier>
class LDLT {
 public:
  explicit LDLT(Multiply multiply = {}) : multiply_(multiply) {}

  // `keep(j, pivot)` decides on column j, and may read column j of `inverseLT()`.
  template <class Judge>
  LDLT& compute(Matrix<T> lower, Judge&& keep) {
    work_ = std::move(lower);
    const Index k = size();
    inverse_lt_ = Matrix<T>(k, k);
    pivots_.assign(k, T{});
    reciprocals_.assign(k, T{});
    diagonal_.resize(k);
    for (Index j = 0; j < k; ++j) {
      inverse_lt_(j, j) = T{1.0};
      diagonal_[j] = rounded(work_(j, j));
    }
    factor(0, k, keep);
    return *this;
  }

  // Drops a column whose pivot is at most `tolerance` times its own diagonal entry.
  LDLT& compute(Matrix<T> lower, double tolerance) {
    return compute(std::move(lower), [&](Index j, double pivot) {
      return std::abs(pivot) > tolerance * std::abs(diagonal_[j]);
    });
  }

  [[nodiscard]] Index size() const { return work_.rows(); }
  [[nodiscard]] bool kept(Index j) const { return rounded(pivots_[j]) != 0; }
  [[nodiscard]] Index rank() const {
    return std::ranges::count_if(pivots_, [](T pivot) { return rounded(pivot) != 0; });
  }
  // Zero for a dropped column.
  [[nodiscard]] const std::vector<T>& vectorD() const { return pivots_; }
  // The pivot of column j, whether or not it was kept.
  [[nodiscard]] T remainder(Index j) const { return work_(j, j); }
  // Entry (i, j) of L, for i > j.
  [[nodiscard]] T matrixL(Index i, Index j) const { return work_(i, j) * reciprocals_[j]; }
  // The inverse of L'. Its column j takes from column j its projection on the earlier ones.
  [[nodiscard]] const Matrix<T>& inverseLT() const { return inverse_lt_; }

  [[nodiscard]] FactorInfo info() const {
    for (Index j = 0; j < size(); ++j) {
      if (!std::isfinite(rounded(work_(j, j)))) return FactorInfo::not_finite;
    }
    return rank() == size() ? FactorInfo::success : FactorInfo::rank_deficient;
  }

  // Dropped columns get zero.
  [[nodiscard]] std::vector<T> solve(std::vector<T> x) const {
    for (Index i = 0; i < size(); ++i) {
      for (Index j = 0; j < i; ++j) x[i] -= work_(i, j) * x[j];
      x[i] = x[i] * reciprocals_[i];
    }
    for (Index i = size() - 1; i > 0; --i) {
      for (Index j = 0; j < i; ++j) x[j] -= matrixL(i, j) * x[i];
    }
    return x;
  }

  // A lower bound, within a factor of rank², on 1/cond of the kept columns at unit length.
  [[nodiscard]] double rcond() const {
    double trace = 0;
    for (Index i = 0; i < size(); ++i) {
      for (Index j = i; j < size(); ++j) {
        const double entry = rounded(inverse_lt_(i, j));
        trace += entry * entry * std::abs(rounded(reciprocals_[j]) * diagonal_[i]);
      }
    }
    return trace > 0 ? 1 / (trace * static_cast<double>(rank())) : 0;
  }

 private:
  static constexpr Index kLeaf = 8;
  using Leaf = std::array<std::array<T, kLeaf>, kLeaf>;

  // Halving the columns puts nearly all the arithmetic into matrix products.
  template <class Judge>
  void factor(Index first, Index last, Judge& keep) {  // NOLINT(misc-no-recursion)
    if (last - first <= kLeaf) {
      factor_leaf(first, last, keep);
      return;
    }
    const Index depth = (last - first + 2 * kLeaf - 1) / (2 * kLeaf) * kLeaf;
    const Index middle = first + depth;
    const Index width = last - middle;
    const Index below = size() - middle;
    factor(first, middle, keep);
    Matrix<T> loadings(width, depth);
    for (Index i = 0; i < width; ++i) {
      for (Index j = 0; j < depth; ++j) loadings(i, j) = matrixL(middle + i, first + j);
    }
    multiply_(work_.edit().block(middle, middle, below, width),
              work_.view().block(middle, first, below, depth), loadings.view(),
              Update::subtract_lower);
    multiply_(inverse_lt_.edit().block(0, middle, middle, width),
              inverse_lt_.view().block(0, first, middle, depth), loadings.view(), Update::subtract);
    factor(middle, last, keep);
  }

  template <class Judge>
  void factor_leaf(Index first, Index last, Judge& keep) {
    Leaf loadings{};
    for (Index j = first; j < last; ++j) {
      const Index step = j - first;
      for (Index m = 0; m < step; ++m) loadings[step][m] = matrixL(j, first + m);
      for (Index i = j; i < size(); ++i) eliminate(work_.row(i) + first, loadings, 0, step);
      for (Index i = 0; i < j; ++i) {
        eliminate(inverse_lt_.row(i) + first, loadings, std::max<Index>(i - first, 0), step);
      }
      const T pivot = work_(j, j);
      if (keep(j, rounded(pivot)) && rounded(pivot) != 0) {
        pivots_[j] = pivot;
        reciprocals_[j] = T{1.0} / pivot;
      }
    }
  }

  static void eliminate(T* row, const Leaf& loadings, Index from, Index step) {
    T value = row[step];
    for (Index m = from; m < step; ++m) value -= row[m] * loadings[step][m];
    row[step] = value;
  }

  Multiply multiply_;
  Matrix<T> work_;  // L D below the diagonal
  Matrix<T> inverse_lt_;
  std::vector<T> pivots_;
  std::vector<T> reciprocals_;
  std::vector<double> diagonal_;
};

}  // namespace ols
