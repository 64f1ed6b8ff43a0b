#include "solve/solve.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "kernels/multiplier.hpp"
#include "numeric/ldlt.hpp"
#include "solve/gauge.hpp"

namespace ols {

namespace {

// Up to this size, a factorization in double-double costs next to nothing.
constexpr Index kAlwaysWide = 32;
constexpr Index kFewRows = 2048;
// The amplification up to which later passes may use plain sums.
constexpr double kInsensitive = 1e4;

template <class T>
using Factors = LDLT<T, Multiplier>;

// One source of error, summed over the pivots.
struct Errors {
  double columns = 0;
  double response = 0;

  // A coefficient's error, in standard errors, grows with the root of the number of rows. It is
  // allowed a hundred times the limit.
  [[nodiscard]] bool too_large(Index rows) const {
    const double coefficients = std::sqrt(columns * response * static_cast<double>(rows)) / 100;
    return !(std::max({columns, response, coefficients}) <= kErrorLimit);
  }
};

struct Verdict {
  Errors sums;
  Errors solve;
  double amplification = 0;
  Reading response{};
  std::vector<double> roundings;
  bool spans_constant = true;

  void note(const Reading& reading, double Errors::* part) {
    sums.*part += reading.sum_error;
    solve.*part += reading.solve_error;
    amplification = std::max(amplification, reading.amplification);
  }
};

template <class T>
Verdict factorize(Factors<T>& factors, const Moments& moments, const Reduced& reduced) {
  const Index size = reduced.gram.rows();
  const Index tail = length(reduced.coefficients);
  Matrix<T> lower(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) lower(i, j) = narrowed<T>(reduced.gram(i, j));
  }
  Gauge gauge(moments, reduced);
  Verdict verdict;
  std::vector<double> direction;
  direction.reserve(size);
  verdict.roundings.reserve(size);
  factors.compute(std::move(lower), [&](Index j, double pivot) {
    direction.resize(j + 1);
    for (Index i = 0; i <= j; ++i) direction[i] = rounded(factors.directions()(i, j));
    const Reading reading = gauge.read(
        direction, pivot, std::is_same_v<T, Wide> ? kWideRoundoff : 4 * kRoundoff, j == tail);
    if (j <= tail) verdict.roundings.push_back(reading.tolerance);
    if (j == tail) {
      verdict.response = reading;
      verdict.note(reading, &Errors::response);
    } else if (j < tail || reading.dependent) {
      verdict.note(reading, &Errors::columns);
    } else {
      verdict.spans_constant = false;
    }
    return j < tail && !reading.dependent;
  });
  return verdict;
}

template <class T>
Matrix<Wide> directions_by_slot(const Factors<T>& factors, const Reduced& reduced, Index slots,
                                const Executor& executor) {
  const Index count = length(reduced.coefficients) + 1;
  const View<const T> own = factors.directions().view().block(0, 0, count, count);
  const bool headless = reduced.head.slots.empty();
  // A reduced column is its slot less its means or, without a head, plus its shift.
  Matrix<T> parts(headless ? 1 : length(reduced.head.slots), count);
  for (Index i = 0; i < count; ++i) {
    for (Index member = 0; member < parts.rows(); ++member) {
      parts(member, i) = headless ? T{reduced.shifts[i]} : -narrowed<T>(reduced.means(i, member));
    }
  }
  const Matrix<T> constants = Multiplier(executor).product(parts.view(), own.transposed());
  Matrix<Wide> result(slots, count);
  for (Index i = 0; i < count; ++i) {
    for (Index j = i; j < count; ++j) result(reduced.slots[i], j) = widened(own(i, j));
  }
  for (Index member = 0; member < parts.rows(); ++member) {
    Wide* out = result.row(headless ? 0 : reduced.head.slots[member]);
    for (Index j = 0; j < count; ++j) out[j] += widened(constants(member, j));
  }
  return result;
}

template <class T>
void find_sums_of_squares(Solution& solution, const Factors<T>& factors, const Moments& moments,
                          const Verdict& verdict) {
  const Reduced& reduced = solution.reduced;
  const Index y = moments.layout.response();
  const Index tail = solution.tail();
  const Wide total = moments(y, y) - moments(y, 0) * (moments(y, 0) / moments(0, 0));
  const double slack = 2 * moments.frame.roundoff(moments.layout, y);
  solution.constant_response = total.hi <= slack * slack * reduced.raw_squares[tail];
  solution.rss = verdict.response.dependent ? 0 : rounded(factors.remainder(tail));
  solution.roundings = verdict.roundings;
  if (solution.heads() == 0 && verdict.spans_constant) {
    solution.ess = (total - widened(factors.remainder(tail))).hi;
  } else {
    solution.ess = solution.heads() > 1 ? (total - reduced.gram(tail, tail)).hi : 0;
    for (Index j = 0; j < tail; ++j) {
      solution.ess += solution.loadings(tail, j) * solution.pivots[j] * solution.loadings(tail, j);
    }
  }
  solution.ess = std::max(solution.ess, 0.0);
}

// False if the arithmetic of T is too coarse.
template <class T>
bool attempt(Solution& solution, const Moments& moments, const Executor& executor) {
  const Reduced& reduced = solution.reduced;
  Factors<T> factors{Multiplier(executor)};
  const Verdict verdict = factorize(factors, moments, reduced);
  if (factors.info() == FactorInfo::not_finite) {
    throw std::overflow_error("the values span too wide a range for float64");
  }
  if (std::is_same_v<T, double> && verdict.solve.too_large(moments.tally.used)) return false;
  solution.needs_exact = verdict.sums.too_large(moments.tally.used);
  solution.error = verdict.sums.columns + verdict.solve.columns;
  solution.rss_error = verdict.sums.response + verdict.solve.response;
  solution.sensitive = verdict.amplification > kInsensitive || verdict.response.dependent;
  // Sums by cell are less even in their errors, and with few rows another pass is free.
  const bool cautious = !moments.layout.terms.empty() || moments.tally.used <= kFewRows;
  const bool doubtful = std::max(solution.error, solution.rss_error) > (cautious ? 1e-14 : 1e-11);
  solution.needs_refining =
      moments.exact && solution.sensitive && (doubtful || verdict.response.dependent);
  solution.spans_constant = verdict.spans_constant;
  solution.rank = solution.heads() + factors.rank();
  solution.pivots.resize(solution.tail());
  solution.loadings = Matrix<double>(factors.size(), solution.tail());
  for (Index i = 0; i < factors.size(); ++i) {
    for (Index j = 0; j < std::min(i, solution.tail()); ++j) {
      solution.loadings(i, j) = rounded(factors.loading(i, j));
    }
    if (i >= solution.tail()) continue;
    solution.pivots[i] = rounded(factors.vectorD()[i]);
    solution.loadings(i, i) = 1;
  }
  solution.directions =
      directions_by_slot(factors, reduced, length(solution.model.slots), executor);
  find_sums_of_squares(solution, factors, moments, verdict);
  return true;
}

// Eliminating the head first must not get an earlier column dropped in place of a later one.
bool dropped_out_of_turn(const Solution& solution) {
  const Reduced& reduced = solution.reduced;
  if (solution.heads() == 0) return false;
  const Index last = std::ranges::max(reduced.head.coefficients);
  for (Index j = 0; j < solution.tail() && reduced.coefficients[j] < last; ++j) {
    if (solution.pivots[j] == 0 && reduced.raw_squares[j] > 0) return true;
  }
  return false;
}

}  // namespace

Solution solve(const Moments& moments, Model model, const Executor& executor) {
  model.validate(moments.layout);
  if (!(moments(0, 0).hi > 0)) throw std::invalid_argument("there are no rows to fit");
  Solution solution;
  solution.layout = moments.layout;
  solution.frame = moments.frame;
  solution.model = std::move(model);
  solution.weight = moments(0, 0).hi;
  for (Head& head : possible_heads(moments, solution.model)) {
    solution.reduced = reduce(moments, solution.model, std::move(head), executor);
    const bool start_wide = moments.exact && solution.tail() <= kAlwaysWide;
    if (start_wide || !attempt<double>(solution, moments, executor)) {
      attempt<Wide>(solution, moments, executor);
    }
    if (solution.needs_exact || !dropped_out_of_turn(solution)) break;
  }
  solution.reduced.gram = {};
  solution.find_coefficients();
  solution.exponents.reserve(solution.params.size());
  for (const Index variable : moments.layout.variables_of(solution.model.columns())) {
    solution.exponents.push_back(moments.frame.exponent(moments.layout, variable));
  }
  return solution;
}

void refine(Solution& solution, Matrix<double> products, const Executor& executor) {
  const Index tail = solution.tail();
  if (products.rows() != tail + 1 || products.cols() != tail + 1) {
    throw std::invalid_argument("the products are not those of this solution");
  }
  const Multiplier multiply(executor);
  Factors<double> factors(multiply);
  factors.compute(std::move(products), [&](Index j, double pivot) {
    return j < tail && solution.pivots[j] > 0 && pivot > 0;
  });
  Matrix<Wide> corrections(tail + 1, tail + 1);
  Matrix<double> loadings(tail, tail);
  for (Index j = 0; j <= tail; ++j) {
    for (Index i = 0; i <= j; ++i) corrections(j, i) = Wide{factors.directions()(i, j)};
    for (Index i = j; i < tail; ++i) loadings(j, i) = i == j ? 1 : factors.loading(i, j);
  }
  solution.directions = multiply.product(solution.directions.view(), corrections.view());
  solution.loadings = multiply.product(solution.loadings.view(), loadings.view());
  for (Index j = 0; j < tail; ++j) {
    solution.loadings(tail, j) += factors.loading(tail, j);
    solution.pivots[j] = factors.vectorD()[j];
  }
  solution.rank = solution.heads() + factors.rank();
  solution.rss = factors.remainder(tail) > solution.roundings.back() ? factors.remainder(tail) : 0;
  solution.rss_error = 0;
  solution.needs_refining = false;
  solution.find_coefficients();
}

}  // namespace ols
