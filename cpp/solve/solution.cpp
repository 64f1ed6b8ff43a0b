#include "solve/solution.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/multiplier.hpp"

namespace ols {

namespace {

// Calls visit(coefficient, row, member) with each direction's weight on that unshifted column,
// and the member of the head that it stands for, or -1.
template <class Visit>
void for_each_coefficient(const Solution& solution, const Visit& visit) {
  const Reduced& reduced = solution.reduced;
  const Head& head = reduced.head;
  const Matrix<Wide>& directions = solution.directions;
  const Index count = directions.cols();
  std::vector<double> row(count);
  for (Index i = 0; i < solution.tail(); ++i) {
    for (Index j = 0; j < count; ++j) row[j] = directions(reduced.slots[i], j).hi;
    visit(reduced.coefficients[i], row, -1);
  }
  if (head.slots.empty()) return;
  std::vector<Wide> offset(count);
  for (Index i = 0; i < count; ++i) {
    if (reduced.shifts[i] == 0) continue;
    add_multiple(Wide{-reduced.shifts[i]}, &directions(reduced.slots[i], i), count - i, &offset[i]);
  }
  for (Index member = 0; member < solution.heads(); ++member) {
    const bool contrast = head.base >= 0 && member != head.base;
    for (Index j = 0; j < count; ++j) {
      const Wide own = directions(head.slots[member], j);
      row[j] =
          (own + (contrast ? -directions(head.slots[head.base], j) : offset[j])).hi / head.constant;
    }
    visit(head.coefficients[member], row, member);
  }
}

// Calls visit(coordinate, value) for the part of a member's row of Q that the head gives.
template <class Visit>
void for_each_head_entry(const Reduced& reduced, Index member, const Visit& visit) {
  if (member < 0) return;
  const Index base = reduced.head.base;
  visit(member, 1 / (std::sqrt(reduced.head_weights[member]) * reduced.head.constant));
  if (base >= 0 && member != base) visit(base, -1 / std::sqrt(reduced.head_weights[base]));
}

// Calls visit(j, coordinate, norm) for each reduced column that was kept.
template <class Visit>
void for_each_kept(const Solution& solution, const Visit& visit) {
  Index coordinate = solution.heads();
  for (Index j = 0; j < solution.tail(); ++j) {
    if (solution.pivots[j] > 0) visit(j, coordinate++, std::sqrt(solution.pivots[j]));
  }
}

}  // namespace

void Solution::find_coefficients() {
  params.resize(model.coefficients.size());
  inverse_diagonal.resize(params.size());
  std::vector<double> reciprocals(tail());
  for (Index j = 0; j < tail(); ++j) reciprocals[j] = pivots[j] > 0 ? 1 / pivots[j] : 0;
  for_each_coefficient(*this, [&](Index coefficient, const std::vector<double>& row, Index member) {
    double sum = 0;
    for (Index j = 0; j < tail(); ++j) sum += row[j] * reciprocals[j] * row[j];
    for_each_head_entry(reduced, member, [&](Index, double value) { sum += value * value; });
    inverse_diagonal[coefficient] = sum;
    params[coefficient] = 0 - row.back();
  });
  for (Index j = 0; j < tail(); ++j) {
    const Index coefficient = reduced.coefficients[j];
    if (pivots[j] > 0) continue;
    params[coefficient] = inverse_diagonal[coefficient] = std::numeric_limits<double>::quiet_NaN();
  }
}

Matrix<double> Solution::inverse_root() const {
  Matrix<double> result(length(params), rank);
  for_each_coefficient(*this, [&](Index coefficient, const std::vector<double>& row, Index member) {
    double* out = result.row(coefficient);
    for_each_head_entry(reduced, member, [&](Index at, double value) { out[at] = value; });
    for_each_kept(*this, [&](Index j, Index at, double norm) { out[at] = row[j] / norm; });
    if (std::isnan(params[coefficient])) std::fill_n(out, rank, params[coefficient]);
  });
  return result;
}

Matrix<double> Solution::root() const {
  const Head& head = reduced.head;
  const Index response = length(params);
  const auto column = [&](Index i) {
    return i < tail() ? reduced.coefficients[i] : response + i - tail();
  };
  Matrix<double> result(rank, response + 2);
  for (Index member = 0; member < heads(); ++member) {
    const double norm = std::sqrt(reduced.head_weights[member]);
    double* out = result.row(member);
    for (Index i = 0; i <= tail(); ++i) out[column(i)] = norm * reduced.means(i, member).hi;
    out[head.coefficients[member]] = out[response + 1] = norm;
    if (head.base >= 0) out[head.coefficients[head.base]] = norm * head.constant;
  }
  for_each_kept(*this, [&](Index j, Index at, double norm) {
    for (Index i = j; i < loadings.rows(); ++i) result(at, column(i)) = norm * loadings(i, j);
  });
  return result;
}

std::vector<double> Solution::root_shifts() const {
  std::vector<double> shifts(params.size() + 1);
  if (heads() == 0) return shifts;
  for (Index i = 0; i < tail(); ++i) shifts[reduced.coefficients[i]] = reduced.shifts[i];
  shifts.back() = reduced.shifts[tail()];
  return shifts;
}

std::vector<Index> Solution::coordinates() const {
  std::vector<Index> result = reduced.head.coefficients;
  for_each_kept(*this, [&](Index j, Index, double) { result.push_back(reduced.coefficients[j]); });
  return result;
}

template <class T>
Matrix<T> Solution::basis() const {
  Matrix<T> result(rank, directions.rows());
  for (Index member = 0; member < heads(); ++member) {
    result(member, reduced.head.slots[member]) = T{1 / std::sqrt(reduced.head_weights[member])};
  }
  for_each_kept(*this, [&](Index j, Index at, double norm) {
    for (Index slot = 0; slot < result.cols(); ++slot) {
      result(at, slot) = narrowed<T>(directions(slot, j)) * T{1 / norm};
    }
  });
  return result;
}

template Matrix<double> Solution::basis() const;
template Matrix<Wide> Solution::basis() const;

}  // namespace ols
