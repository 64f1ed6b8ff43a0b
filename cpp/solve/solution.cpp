#include "solve/solution.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "kernels/multiplier.hpp"

namespace ols {

namespace {

// Calls visit(coefficient, row, member) with that unshifted column's row of L⁻ᵀ,
// and the member of the block that it stands for, or -1.
template <class T = double, class Visit>
void for_each_coefficient(const Solution& solution, const Visit& visit) {
  const SchurComplement& schur = solution.schur;
  const EliminatedBlock& block = schur.block;
  const Matrix<DoubleDouble>& inverse_lt = solution.inverse_lt;
  const Index count = inverse_lt.cols();
  std::vector<T> row(count);
  for (Index i = 0; i < solution.remaining(); ++i) {
    for (Index j = 0; j < count; ++j) row[j] = narrowed<T>(inverse_lt(schur.slots[i], j));
    visit(schur.coefficients[i], row, -1);
  }
  if (block.slots.empty()) return;
  std::vector<DoubleDouble> offset(count);
  for (Index i = 0; i < count; ++i) {
    if (schur.shifts[i] == 0) continue;
    add_multiple(DoubleDouble{-schur.shifts[i]}, &inverse_lt(schur.slots[i], i), count - i,
                 &offset[i]);
  }
  for (Index member = 0; member < solution.eliminated(); ++member) {
    const bool contrast = block.base >= 0 && member != block.base;
    for (Index j = 0; j < count; ++j) {
      const DoubleDouble own = inverse_lt(block.slots[member], j);
      const DoubleDouble other = contrast ? -inverse_lt(block.slots[block.base], j) : offset[j];
      row[j] = narrowed<T>(own + other) / T{block.constant};
    }
    visit(block.coefficients[member], row, member);
  }
}

// Calls visit(coordinate, value) for the part of a member's row of R⁻¹ that the block gives.
template <class Visit>
void for_each_block_entry(const SchurComplement& schur, Index member, const Visit& visit) {
  if (member < 0) return;
  const Index base = schur.block.base;
  visit(member, 1 / (std::sqrt(schur.block_weights[member]) * schur.block.constant));
  if (base >= 0 && member != base) visit(base, -1 / std::sqrt(schur.block_weights[base]));
}

// Calls visit(j, coordinate, norm) for each remaining column that was kept.
template <class Visit>
void for_each_kept(const Solution& solution, const Visit& visit) {
  Index coordinate = solution.eliminated();
  for (Index j = 0; j < solution.remaining(); ++j) {
    if (solution.pivots[j] > 0) visit(j, coordinate++, std::sqrt(solution.pivots[j]));
  }
}

}  // namespace

void Solution::find_coefficients() {
  params.resize(model.coefficients.size());
  inverse_diagonal.resize(params.size());
  std::vector<double> reciprocals(remaining());
  for (Index j = 0; j < remaining(); ++j) reciprocals[j] = pivots[j] > 0 ? 1 / pivots[j] : 0;
  for_each_coefficient(*this, [&](Index coefficient, const std::vector<double>& row, Index member) {
    double sum = 0;
    for (Index j = 0; j < remaining(); ++j) sum += row[j] * reciprocals[j] * row[j];
    for_each_block_entry(schur, member, [&](Index, double value) { sum += value * value; });
    inverse_diagonal[coefficient] = sum;
    params[coefficient] = 0 - row.back();
  });
  for (Index j = 0; j < remaining(); ++j) {
    const Index coefficient = schur.coefficients[j];
    if (pivots[j] > 0) continue;
    params[coefficient] = inverse_diagonal[coefficient] = std::numeric_limits<double>::quiet_NaN();
  }
}

Matrix<double> Solution::inverse_r() const {
  Matrix<double> result(length(params), rank);
  for_each_coefficient(*this, [&](Index coefficient, const std::vector<double>& row, Index member) {
    double* out = result.row(coefficient);
    for_each_block_entry(schur, member, [&](Index at, double value) { out[at] = value; });
    for_each_kept(*this, [&](Index j, Index at, double norm) { out[at] = row[j] / norm; });
    if (std::isnan(params[coefficient])) std::fill_n(out, rank, params[coefficient]);
  });
  return result;
}

SparseEntries Solution::inverse_r_entries() const {
  SparseEntries entries;
  for_each_coefficient(*this, [&](Index coefficient, const std::vector<double>& row, Index member) {
    const auto add = [&](Index at, double value) {
      if (value == 0 || std::isnan(params[coefficient])) return;
      entries.rows.push_back(coefficient);
      entries.columns.push_back(at);
      entries.values.push_back(value);
    };
    for_each_block_entry(schur, member, add);
    for_each_kept(*this, [&](Index j, Index at, double norm) { add(at, row[j] / norm); });
  });
  return entries;
}

Matrix<DoubleDouble> Solution::extended_inverse_r() const {
  Matrix<DoubleDouble> result(length(params), rank + 1);
  for_each_coefficient<DoubleDouble>(*this, [&](Index coefficient, const auto& row, Index member) {
    DoubleDouble* out = result.row(coefficient);
    for_each_block_entry(schur, member, [&](Index at, double value) { out[at] = {value}; });
    for_each_kept(
        *this, [&](Index j, Index at, double norm) { out[at] = row[j] * DoubleDouble{1 / norm}; });
    out[rank] = -row.back();
  });
  return result;
}

Matrix<double> Solution::null_space() const {
  Matrix<double> result(length(params), length(params) - rank);
  for_each_coefficient(*this, [&](Index coefficient, const std::vector<double>& row, Index) {
    for (Index j = 0, at = 0; j < remaining(); ++j) {
      if (!(pivots[j] > 0)) result.row(coefficient)[at++] = row[j];
    }
  });
  return result;
}

Matrix<double> Solution::r_factor() const {
  const EliminatedBlock& block = schur.block;
  const Index response = length(params);
  const auto column = [&](Index i) {
    return i < remaining() ? schur.coefficients[i] : response + i - remaining();
  };
  Matrix<double> result(rank, response + 2);
  for (Index member = 0; member < eliminated(); ++member) {
    const double norm = std::sqrt(schur.block_weights[member]);
    double* out = result.row(member);
    for (Index i = 0; i <= remaining(); ++i) out[column(i)] = norm * schur.means(i, member).hi;
    out[block.coefficients[member]] = out[response + 1] = norm;
    if (block.base >= 0) out[block.coefficients[block.base]] = norm * block.constant;
  }
  for_each_kept(*this, [&](Index j, Index at, double norm) {
    for (Index i = j; i < lower.rows(); ++i) result(at, column(i)) = norm * lower(i, j);
  });
  return result;
}

std::vector<double> Solution::r_shifts() const {
  std::vector<double> shifts(params.size() + 1);
  if (eliminated() == 0) return shifts;
  for (Index i = 0; i < remaining(); ++i) shifts[schur.coefficients[i]] = schur.shifts[i];
  shifts.back() = schur.shifts[remaining()];
  return shifts;
}

template <class T>
Matrix<T> Solution::basis() const {
  Matrix<T> result(rank, inverse_lt.rows());
  if (turned_basis.rows() > 0) {
    std::ranges::transform(turned_basis.values(), result.values().begin(), narrowed<T>);
    return result;
  }
  for (Index member = 0; member < eliminated(); ++member) {
    result(member, schur.block.slots[member]) = T{1 / std::sqrt(schur.block_weights[member])};
  }
  for_each_kept(*this, [&](Index j, Index at, double norm) {
    for (Index slot = 0; slot < result.cols(); ++slot) {
      result(at, slot) = narrowed<T>(inverse_lt(slot, j)) * T{1 / norm};
    }
  });
  return result;
}

std::optional<PlainCoefficients> Solution::plain_coefficients() const {
  const auto is_zero = [](auto value) { return value == 0; };
  const bool untransformed =
      std::ranges::all_of(scaling.exponents, is_zero) && scaling.weight_exponent == 0 &&
      std::all_of(scaling.shifts.begin(), scaling.shifts.begin() + layout.first_outcome(), is_zero);
  if (sensitive || !untransformed || layout.raw > 0 || !layout.terms.empty()) return {};
  const auto coefficient = [&](Index slot) { return -inverse_lt(slot, remaining()).hi; };
  PlainCoefficients result{scaling.shifts[model.response], coefficient(0), {}};
  for (Index slot = 1; slot <= layout.direct; ++slot) result.slopes.push_back(coefficient(slot));
  return result;
}

double Solution::worst_error() const { return std::max(error, rss > 0 ? rss_error : 0); }

std::vector<Concern> Solution::concerns(Index observations) const {
  constexpr double kDoubtfulError = 10 * kErrorLimit;
  std::vector<Concern> found;
  if (!is_full_rank()) found.push_back(Concern::aliased);
  if (observations == rank) {
    found.push_back(Concern::no_residual_df);
  } else if (rss == 0) {
    found.push_back(constant_response ? Concern::constant_response : Concern::exact_fit);
  }
  if (worst_error() > kDoubtfulError) {
    found.push_back(worst_error() == error ? Concern::nearly_dependent : Concern::tiny_residuals);
  }
  return found;
}

void Solution::validate() const {
  layout.validate();
  model.validate(layout);
  const Index count = length(model.coefficients);
  const Index slots = length(model.slots);
  const Index size = remaining() + (eliminated() == 0 ? 2 : 1);
  const auto holds = [](const std::vector<Index>& items, Index wanted, Index limit) {
    return length(items) == wanted &&
           std::ranges::all_of(items, [&](Index item) { return item >= 0 && item < limit; });
  };
  const auto has_shape = [](const auto& matrix, Index rows, Index cols) {
    return matrix.rows() == rows && matrix.cols() == cols;
  };
  const bool valid =
      scaling.fits(layout) && holds(schur.block.slots, eliminated(), slots) &&
      holds(schur.block.coefficients, eliminated(), count) && schur.block.base < eliminated() &&
      holds(schur.coefficients, count - eliminated(), count) && holds(schur.slots, size, slots) &&
      length(schur.shifts) == size && length(schur.squares) == size &&
      length(schur.block_weights) == eliminated() &&
      (eliminated() == 0 || has_shape(schur.means, size, eliminated())) &&
      length(pivots) == remaining() && has_shape(lower, size, remaining()) &&
      has_shape(inverse_lt, slots, remaining() + 1) && length(roundings) == remaining() + 1 &&
      length(params) == count && length(inverse_diagonal) == count && length(exponents) == count &&
      rank == eliminated() + std::ranges::count_if(pivots, [](double pivot) { return pivot > 0; });
  if (!valid) throw std::invalid_argument("the parts of the solution do not agree");
}

template Matrix<double> Solution::basis() const;
template Matrix<DoubleDouble> Solution::basis() const;

}  // namespace ols
