#include "solve/solve.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "kernels/multiplier.hpp"
#include "numeric/ldlt.hpp"
#include "solve/pivot_error.hpp"

namespace ols {

namespace {

// Up to this size, a factorization in double-double costs next to nothing.
constexpr Index kAlwaysExtended = 32;
constexpr Index kFewRows = 2048;
// The amplification up to which later passes may use plain sums.
constexpr double kInsensitive = 1e4;

template <class T>
using Factorization = LDLT<T, Multiplier>;

// One source of error, summed over the pivots.
struct RelativeErrors {
  double columns = 0;
  double response = 0;

  // A coefficient's error, in standard errors, grows with the root of the number of rows. It is
  // allowed a hundred times the limit.
  [[nodiscard]] bool too_large(Index rows) const {
    const double coefficients = std::sqrt(columns * response * static_cast<double>(rows)) / 100;
    return !(std::max({columns, response, coefficients}) <= kErrorLimit);
  }
};

struct ErrorEstimate {
  RelativeErrors sums;
  RelativeErrors solve;
  double amplification = 0;
  PivotError response{};
  std::vector<double> roundings;
  bool spans_constant = true;

  void note(const PivotError& error, double RelativeErrors::* part) {
    sums.*part += error.sum_error;
    solve.*part += error.solve_error;
    amplification = std::max(amplification, error.amplification);
  }
};

template <class T>
ErrorEstimate factorize(Factorization<T>& factors, const CrossMoments& moments,
                        const SchurComplement& schur) {
  const Index size = schur.gram.rows();
  const Index remaining = length(schur.coefficients);
  Matrix<T> lower(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) lower(i, j) = narrowed<T>(schur.gram(i, j));
  }
  PivotErrorModel error_model(moments, schur);
  ErrorEstimate estimate;
  std::vector<double> direction;
  direction.reserve(size);
  estimate.roundings.reserve(size);
  factors.compute(std::move(lower), [&](Index j, double pivot) {
    direction.resize(j + 1);
    for (Index i = 0; i <= j; ++i) direction[i] = rounded(factors.inverseLT()(i, j));
    const PivotError error = error_model.of(
        direction, pivot, std::is_same_v<T, DoubleDouble> ? kExtendedRoundoff : 4 * kRoundoff,
        j == remaining);
    if (j <= remaining) estimate.roundings.push_back(error.tolerance);
    if (j == remaining) {
      estimate.response = error;
      estimate.note(error, &RelativeErrors::response);
    } else if (j < remaining || error.dependent) {
      estimate.note(error, &RelativeErrors::columns);
    } else {
      estimate.spans_constant = false;
    }
    return j < remaining && !error.dependent;
  });
  return estimate;
}

template <class T>
Matrix<DoubleDouble> inverse_lt_by_slot(const Factorization<T>& factors,
                                        const SchurComplement& schur, Index slots,
                                        const Executor& executor) {
  const Index count = length(schur.coefficients) + 1;
  const View<const T> own = factors.inverseLT().view().block(0, 0, count, count);
  const bool nothing_eliminated = schur.block.slots.empty();
  // A remaining column is its slot less its means or, without a block, plus its shift.
  Matrix<T> parts(nothing_eliminated ? 1 : length(schur.block.slots), count);
  for (Index i = 0; i < count; ++i) {
    for (Index member = 0; member < parts.rows(); ++member) {
      parts(member, i) =
          nothing_eliminated ? T{schur.shifts[i]} : -narrowed<T>(schur.means(i, member));
    }
  }
  const Matrix<T> constants = Multiplier(executor).product(parts.view(), own.transposed());
  Matrix<DoubleDouble> result(slots, count);
  for (Index i = 0; i < count; ++i) {
    for (Index j = i; j < count; ++j) result(schur.slots[i], j) = widened(own(i, j));
  }
  for (Index member = 0; member < parts.rows(); ++member) {
    DoubleDouble* out = result.row(nothing_eliminated ? 0 : schur.block.slots[member]);
    for (Index j = 0; j < count; ++j) out[j] += widened(constants(member, j));
  }
  return result;
}

template <class T>
void find_sums_of_squares(Solution& solution, const Factorization<T>& factors,
                          const CrossMoments& moments, const ErrorEstimate& estimate) {
  const SchurComplement& schur = solution.schur;
  const Index y = solution.model.response;
  const Index remaining = solution.remaining();
  const DoubleDouble total = moments(y, y) - moments(y, 0) * (moments(y, 0) / moments(0, 0));
  const double slack = 2 * moments.scaling.roundoff(moments.layout, y);
  solution.constant_response = total.hi <= slack * slack * schur.raw_squares[remaining];
  solution.rss = estimate.response.dependent ? 0 : rounded(factors.remainder(remaining));
  solution.roundings = estimate.roundings;
  if (solution.eliminated() == 0 && estimate.spans_constant) {
    solution.ess = (total - widened(factors.remainder(remaining))).hi;
  } else {
    solution.ess = solution.eliminated() > 1 ? (total - schur.gram(remaining, remaining)).hi : 0;
    for (Index j = 0; j < remaining; ++j) {
      solution.ess +=
          solution.lower(remaining, j) * solution.pivots[j] * solution.lower(remaining, j);
    }
  }
  solution.ess = std::max(solution.ess, 0.0);
}

// False if the arithmetic of T is too coarse.
template <class T>
bool attempt(Solution& solution, const CrossMoments& moments, const Executor& executor) {
  const SchurComplement& schur = solution.schur;
  Factorization<T> factors{Multiplier(executor)};
  const ErrorEstimate estimate = factorize(factors, moments, schur);
  if (factors.info() == FactorInfo::not_finite) {
    throw std::overflow_error("the values span too wide a range for float64");
  }
  if (std::is_same_v<T, double> && estimate.solve.too_large(moments.counts.used)) return false;
  solution.needs_extended = estimate.sums.too_large(moments.counts.used);
  solution.error = estimate.sums.columns + estimate.solve.columns;
  solution.rss_error = estimate.sums.response + estimate.solve.response;
  solution.sensitive = estimate.amplification > kInsensitive || estimate.response.dependent;
  // Sums by cell are less even in their errors, and with few rows another pass is free.
  const bool cautious = !moments.layout.terms.empty() || moments.counts.used <= kFewRows;
  const bool doubtful = std::max(solution.error, solution.rss_error) > (cautious ? 1e-14 : 1e-11);
  solution.needs_refining =
      moments.extended && solution.sensitive && (doubtful || estimate.response.dependent);
  solution.spans_constant = estimate.spans_constant;
  solution.rank = solution.eliminated() + factors.rank();
  solution.pivots.resize(solution.remaining());
  solution.lower = Matrix<double>(factors.size(), solution.remaining());
  for (Index i = 0; i < factors.size(); ++i) {
    for (Index j = 0; j < std::min(i, solution.remaining()); ++j) {
      solution.lower(i, j) = rounded(factors.matrixL(i, j));
    }
    if (i >= solution.remaining()) continue;
    solution.pivots[i] = rounded(factors.vectorD()[i]);
    solution.lower(i, i) = 1;
  }
  solution.inverse_lt = inverse_lt_by_slot(factors, schur, length(solution.model.slots), executor);
  find_sums_of_squares(solution, factors, moments, estimate);
  return true;
}

// Eliminating the block first must not get an earlier column dropped in place of a later one.
bool dropped_out_of_turn(const Solution& solution) {
  const SchurComplement& schur = solution.schur;
  if (solution.eliminated() == 0) return false;
  const Index last = std::ranges::max(schur.block.coefficients);
  for (Index j = 0; j < solution.remaining() && schur.coefficients[j] < last; ++j) {
    if (solution.pivots[j] == 0 && schur.raw_squares[j] > 0) return true;
  }
  return false;
}

}  // namespace

Solution solve(const CrossMoments& moments, ModelColumns model, const Executor& executor) {
  model.validate(moments.layout);
  if (!(moments(0, 0).hi > 0)) throw std::invalid_argument("there are no rows to fit");
  Solution solution;
  solution.layout = moments.layout;
  solution.scaling = moments.scaling;
  solution.model = std::move(model);
  solution.weight = moments(0, 0).hi;
  for (EliminatedBlock& block : possible_blocks(moments, solution.model)) {
    solution.schur = schur_complement(moments, solution.model, std::move(block), executor);
    const bool start_extended = moments.extended && solution.remaining() <= kAlwaysExtended;
    if (start_extended || !attempt<double>(solution, moments, executor)) {
      attempt<DoubleDouble>(solution, moments, executor);
    }
    if (solution.needs_extended || !dropped_out_of_turn(solution)) break;
  }
  solution.schur.gram = {};
  solution.find_coefficients();
  solution.exponents.reserve(solution.params.size());
  for (const Index variable : moments.layout.variables_of(solution.model.columns())) {
    solution.exponents.push_back(moments.scaling.exponent(moments.layout, variable));
  }
  solution.response_exponent = moments.scaling.exponent(moments.layout, solution.model.response);
  return solution;
}

Solution refined(Solution solution, Matrix<double> gram, const Executor& executor) {
  const Index remaining = solution.remaining();
  if (gram.rows() != remaining + 1 || gram.cols() != remaining + 1) {
    throw std::invalid_argument("the products are not those of this solution");
  }
  const Multiplier multiply(executor);
  Factorization<double> factors(multiply);
  factors.compute(std::move(gram), [&](Index j, double pivot) {
    return j < remaining && solution.pivots[j] > 0 && pivot > 0;
  });
  Matrix<DoubleDouble> corrections(remaining + 1, remaining + 1);
  Matrix<double> lower(remaining, remaining);
  for (Index j = 0; j <= remaining; ++j) {
    for (Index i = 0; i <= j; ++i) corrections(j, i) = DoubleDouble{factors.inverseLT()(i, j)};
    for (Index i = j; i < remaining; ++i) lower(j, i) = i == j ? 1 : factors.matrixL(i, j);
  }
  solution.inverse_lt = multiply.product(solution.inverse_lt.view(), corrections.view());
  solution.lower = multiply.product(solution.lower.view(), lower.view());
  for (Index j = 0; j < remaining; ++j) {
    solution.lower(remaining, j) += factors.matrixL(remaining, j);
    solution.pivots[j] = factors.vectorD()[j];
  }
  solution.rank = solution.eliminated() + factors.rank();
  solution.rss =
      factors.remainder(remaining) > solution.roundings.back() ? factors.remainder(remaining) : 0;
  solution.rss_error = 0;
  solution.needs_refining = false;
  solution.find_coefficients();
  return solution;
}

std::optional<CrossMoments> certified(CrossMoments moments, const Executor& executor) {
  if (moments.extended) return moments;
  if (moments.counts.used <= 4 * moments.layout.dense()) return {};
  const Solution trial = solve(moments, ModelColumns::all_of(moments.layout, true), executor);
  moments.extended =
      trial.is_full_rank() && trial.rss > 0 && trial.error + trial.rss_error < kErrorLimit / 10;
  if (!moments.extended) return {};
  return moments;
}

}  // namespace ols
