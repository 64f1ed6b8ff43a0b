#include "scores/rows.hpp"

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "kernels/multiplier.hpp"

namespace ols {

namespace {

template <class T>
Matrix<T> form_by_slot(const Solution& solution, const Matrix<double>& middle,
                       const Executor& executor) {
  const Multiplier multiply(executor);
  const Matrix<T> basis = solution.basis<T>();
  const View<const T> by_slot = basis.view().transposed();
  if (middle.rows() == 0) return multiply.product(by_slot, by_slot);
  Matrix<T> inner(middle.rows(), middle.cols());
  std::ranges::transform(middle.values(), inner.values().begin(), [](double v) { return T{v}; });
  return multiply.product(multiply.product(by_slot, inner.view()).view(), by_slot);
}

}  // namespace

Scoring::Scoring(const Solution& solved, const Batch& rows)
    : solution(solved), layout(solved.layout), batch(rows) {
  const Index columns = layout.term_starts().back();
  if (columns == slots()) return;
  slot_of_column.assign(columns, static_cast<std::int32_t>(slots()));
  for (std::int32_t slot = 0; slot < slots(); ++slot) {
    slot_of_column[solution.model.slots[slot]] = slot;
  }
}

Coefficients::Coefficients(const Solution& solution, bool square)
    : pitch_(length(solution.model.slots) + 1),
      high_(square ? pitch_ * pitch_ + kWidestVector : pitch_),
      low_(solution.sensitive ? high_.size() : 0) {}

void Coefficients::set(Index at, Wide value) {
  high_[at] = value.hi;
  if (!low_.empty()) low_[at] = value.lo;
}

Coefficients Coefficients::direction(const Solution& solution, Index column) {
  Coefficients result(solution, false);
  for (Index slot = 0; slot < solution.directions.rows(); ++slot) {
    result.set(slot, solution.directions(slot, column));
  }
  return result;
}

Coefficients Coefficients::fitted(const Solution& solution) {
  const Index response = solution.layout.response();
  Coefficients result(solution, false);
  for (Index slot = 0; slot < solution.directions.rows(); ++slot) {
    const Wide shift{slot == 0 ? solution.frame.shifts[response] : 0};
    if (slot != response) result.set(slot, shift - solution.directions(slot, solution.tail()));
  }
  return result;
}

Coefficients Coefficients::departure(const Solution& solution) {
  std::vector<Wide> sum(solution.directions.rows());
  for (Index j = 0; j < solution.tail(); ++j) {
    if (solution.pivots[j] > 0) continue;
    // Generous, because a new row may be larger than those fitted, or rounded more coarsely.
    const double size = std::sqrt(
        (1e6 * solution.roundings[j] + 1e-12 * solution.reduced.squares[j]) / solution.weight);
    // Unrelated weights, so that departures in different columns do not cancel.
    const double unrelated = 1 + std::fmod(static_cast<double>(j * j) * std::numbers::phi, 1.0);
    const Wide weight{size > 0 ? unrelated / size : unrelated * 1e12};
    for (Index slot = 0; slot < length(sum); ++slot)
      sum[slot] += weight * solution.directions(slot, j);
  }
  Coefficients result(solution, false);
  for (Index slot = 0; slot < length(sum); ++slot) result.set(slot, sum[slot]);
  return result;
}

Coefficients Coefficients::form(const Solution& solution, const Matrix<double>& middle,
                                const Executor& executor) {
  if (middle.rows() != middle.cols() || (middle.rows() != 0 && middle.rows() != solution.rank)) {
    throw std::invalid_argument("the covariance does not have the solution's rank");
  }
  Coefficients result(solution, true);
  const auto fill = [&](const auto& full) {
    for (Index i = 0; i < full.rows(); ++i) {
      for (Index j = 0; j <= i; ++j) {
        // Doubling one side would amplify the rounding that keeps `middle` from being symmetric.
        const Wide mirrored = i == j ? Wide{} : widened(full(j, i));
        result.set(i * result.pitch_ + j, widened(full(i, j)) + mirrored);
      }
    }
  };
  if (solution.sensitive) {
    fill(form_by_slot<Wide>(solution, middle, executor));
  } else {
    fill(form_by_slot<double>(solution, middle, executor));
  }
  return result;
}

ModelRows::ModelRows(const Scoring& scoring, const Tile& tile)
    : scoring_(scoring),
      starts_(scoring.layout.term_starts()),
      slots_(length(scoring.layout.terms) * tile.pitch()),
      values_(scoring.layout.terms.size()),
      results_(2, tile.pitch(), scoring.solution.sensitive) {
  for (const Term& term : scoring.layout.terms) {
    const std::vector<Index> strides = strides_within(scoring.layout, term.factors, term.factors);
    strides_.emplace_back(strides.begin(), strides.end());
    columns_.push_back(slots_.data() + length(columns_) * tile.pitch());
  }
}

void ModelRows::bind(const Tile& tile) {
  const std::vector<Term>& terms = scoring_.layout.terms;
  const std::vector<std::int32_t>& slot_of = scoring_.slot_of_column;
  const Index depth = tile.depth();
  for (Index t = 0; t < length(terms); ++t) {
    std::int32_t* out = slots_.data() + t * tile.pitch();
    codes_.clear();
    for (const Index factor : terms[t].factors) codes_.push_back(tile.codes(factor));
    kernels().combine(codes_.data(), strides_[t].data(), length(codes_),
                      static_cast<std::int32_t>(starts_[t]), 1, depth, out);
    for (Index row = 0; !slot_of.empty() && row < depth; ++row) out[row] = slot_of[out[row]];
    values_[t] = terms[t].variable == 0 ? Values{} : tile.variable(terms[t].variable);
  }
  rows_ = {tile.dense(), length(terms), columns_.data(), values_.data(), depth};
}

Values ModelRows::linear(const Coefficients& coefficients, Lookahead ahead) {
  kernels().linear(rows_, coefficients.values(), results_[0], ahead);
  return results_.read(0);
}

Values ModelRows::quadratic(const Coefficients& form) {
  kernels().quadratic(rows_, form.panel(), results_[1]);
  return results_.read(1);
}

}  // namespace ols
