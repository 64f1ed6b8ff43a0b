#include "scores/second_pass.hpp"

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "kernels/multiplier.hpp"

namespace ols {

namespace {

template <class T>
Matrix<T> form_by_slot(const Solution& solution, const Matrix<double>& meat,
                       const Executor& executor) {
  const Multiplier multiply(executor);
  const Matrix<T> basis = solution.basis<T>();
  const View<const T> by_slot = basis.view().transposed();
  if (meat.rows() == 0) return multiply.product(by_slot, by_slot);
  Matrix<T> inner(meat.rows(), meat.cols());
  std::ranges::transform(meat.values(), inner.values().begin(), [](double v) { return T{v}; });
  return multiply.product(multiply.product(by_slot, inner.view()).view(), by_slot);
}

}  // namespace

SecondPass::SecondPass(const Solution& solved, const Batch& rows)
    : solution(solved), layout(solved.layout), batch(rows) {
  const Index columns = layout.term_starts().back();
  if (columns == slots()) return;
  slot_of_column.assign(columns, static_cast<std::int32_t>(slots()));
  for (std::int32_t slot = 0; slot < slots(); ++slot) {
    slot_of_column[solution.model.slots[slot]] = slot;
  }
}

RowForm::RowForm(const Solution& solution, bool square)
    : pitch_(length(solution.model.slots) + 1),
      high_(square ? pitch_ * pitch_ + kWidestVector : pitch_),
      low_(solution.sensitive ? high_.size() : 0) {}

void RowForm::set(Index at, DoubleDouble value) {
  high_[at] = value.hi;
  if (!low_.empty()) low_[at] = value.lo;
}

RowForm RowForm::orthogonalized(const Solution& solution, Index column) {
  RowForm result(solution, false);
  for (Index slot = 0; slot < solution.inverse_lt.rows(); ++slot) {
    result.set(slot, solution.inverse_lt(slot, column));
  }
  return result;
}

RowForm RowForm::fitted(const Solution& solution) {
  const Index response = solution.model.response;
  RowForm result(solution, false);
  for (Index slot = 0; slot < solution.inverse_lt.rows(); ++slot) {
    const DoubleDouble shift{slot == 0 ? solution.scaling.shifts[response] : 0};
    if (slot != response) result.set(slot, shift - solution.inverse_lt(slot, solution.remaining()));
  }
  return result;
}

RowForm RowForm::departure(const Solution& solution) {
  std::vector<DoubleDouble> sum(solution.inverse_lt.rows());
  for (Index j = 0; j < solution.remaining(); ++j) {
    if (solution.pivots[j] > 0) continue;
    // Generous, because a new row may be larger than those fitted, or rounded more coarsely.
    const double size = std::sqrt(
        (1e6 * solution.roundings[j] + 1e-12 * solution.schur.squares[j]) / solution.weight);
    // Unrelated weights, so that departures in different columns do not cancel.
    const double unrelated = 1 + std::fmod(static_cast<double>(j * j) * std::numbers::phi, 1.0);
    const DoubleDouble weight{size > 0 ? unrelated / size : unrelated * 1e12};
    for (Index slot = 0; slot < length(sum); ++slot)
      sum[slot] += weight * solution.inverse_lt(slot, j);
  }
  RowForm result(solution, false);
  for (Index slot = 0; slot < length(sum); ++slot) result.set(slot, sum[slot]);
  return result;
}

RowForm RowForm::variance(const Solution& solution, const Matrix<double>& meat,
                          const Executor& executor) {
  if (meat.rows() != meat.cols() || (meat.rows() != 0 && meat.rows() != solution.rank)) {
    throw std::invalid_argument("the covariance does not have the solution's rank");
  }
  RowForm result(solution, true);
  const auto fill = [&](const auto& full) {
    for (Index i = 0; i < full.rows(); ++i) {
      for (Index j = 0; j <= i; ++j) {
        // Doubling one side would amplify the rounding that keeps `meat` from being symmetric.
        const DoubleDouble mirrored = i == j ? DoubleDouble{} : widened(full(j, i));
        result.set(i * result.pitch_ + j, widened(full(i, j)) + mirrored);
      }
    }
  };
  if (solution.sensitive) {
    fill(form_by_slot<DoubleDouble>(solution, meat, executor));
  } else {
    fill(form_by_slot<double>(solution, meat, executor));
  }
  return result;
}

ModelRows::ModelRows(const SecondPass& second, const Tile& tile)
    : second_(second),
      starts_(second.layout.term_starts()),
      slots_(length(second.layout.terms) * tile.pitch()),
      values_(second.layout.terms.size()),
      results_(2, tile.pitch(), second.solution.sensitive) {
  for (const FactorTerm& term : second.layout.terms) {
    const std::vector<Index> strides = strides_within(second.layout, term.factors, term.factors);
    strides_.emplace_back(strides.begin(), strides.end());
    columns_.push_back(slots_.data() + length(columns_) * tile.pitch());
  }
}

void ModelRows::bind(const Tile& tile) {
  const std::vector<FactorTerm>& terms = second_.layout.terms;
  const std::vector<std::int32_t>& slot_of = second_.slot_of_column;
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

Values ModelRows::linear(const RowForm& form, Lookahead ahead) {
  kernels().linear(rows_, form.values(), results_[0], ahead);
  return results_.read(0);
}

Values ModelRows::quadratic(const RowForm& form) {
  kernels().quadratic(rows_, form.panel(), results_[1]);
  return results_.read(1);
}

}  // namespace ols
