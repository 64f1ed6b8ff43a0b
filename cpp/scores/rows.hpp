// The second pass: a solved model meets rows again, one tile at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "rows/tile.hpp"
#include "solve/solution.hpp"

namespace ols {

// A batch under a solution. Its codes must be those that were solved with.
struct Scoring {
  Scoring(const Solution& solved, const Batch& rows);

  [[nodiscard]] Pass pass() const { return {layout, batch, solution.frame, solution.sensitive}; }
  [[nodiscard]] Index slots() const { return length(solution.model.slots); }

  const Solution& solution;
  const Layout& layout;
  const Batch& batch;
  // A column without a slot gets the one after the last, which is always zero. Empty if every
  // column has a slot.
  std::vector<std::int32_t> slot_of_column;
};

// Coefficients by slot, in the layout of the kernels: one row, or a symmetric form.
class Coefficients {
 public:
  static Coefficients direction(const Solution& solution, Index column);
  static Coefficients residual(const Solution& solution) {
    return direction(solution, solution.tail());
  }
  static Coefficients fitted(const Solution& solution);
  // Within ±1 in rows where the aliased columns depend on the others as they did in the fit.
  static Coefficients departure(const Solution& solution);
  // x' form x = q' middle q, with q the whitened row. An empty `middle` is the identity.
  static Coefficients form(const Solution& solution, const Matrix<double>& middle,
                           const Executor& executor);

  [[nodiscard]] Index slots() const { return pitch_ - 1; }
  [[nodiscard]] bool is_form() const { return length(high_) > pitch_; }
  [[nodiscard]] Values values() const {
    return {high_.data(), low_.empty() ? nullptr : low_.data()};
  }
  [[nodiscard]] Panel panel() const { return {values().hi, values().lo, pitch_, pitch_}; }

 private:
  Coefficients(const Solution& solution, bool square);
  void set(Index at, Wide value);

  Index pitch_;
  std::vector<double> high_;
  std::vector<double> low_;
};

// A tile's rows of the model matrix.
class ModelRows {
 public:
  ModelRows(const Scoring& scoring, const Tile& tile);

  void bind(const Tile& tile);
  [[nodiscard]] const SparseRows& rows() const { return rows_; }
  // Each result lasts until the next call of the same function.
  Values linear(const Coefficients& coefficients, Lookahead ahead = {});
  Values quadratic(const Coefficients& form);

 private:
  const Scoring& scoring_;
  std::vector<Index> starts_;
  std::vector<std::vector<std::int32_t>> strides_;
  Buffer<std::int32_t> slots_;
  std::vector<const std::int32_t*> columns_;
  std::vector<const std::int32_t*> codes_;
  std::vector<Values> values_;
  Columns results_;
  SparseRows rows_{};
};

}  // namespace ols
