// The second pass: a solved model meets rows again, one tile at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "rows/tile.hpp"
#include "solve/solution.hpp"

namespace ols {

// A batch under a solution. Its codes must be those that were solved with.
struct SecondPass {
  SecondPass(const Solution& solved, const Batch& rows);

  [[nodiscard]] Pass pass() const { return {layout, batch, solution.scaling, solution.sensitive}; }
  [[nodiscard]] Index slots() const { return length(solution.model.slots); }

  const Solution& solution;
  const ColumnLayout& layout;
  const Batch& batch;
  // A column without a slot gets the one after the last, which is always zero. Empty if every
  // column has a slot.
  std::vector<std::int32_t> slot_of_column;
};

// A linear or a quadratic form in a row of the model matrix, by slot, as the kernels read it.
class RowForm {
 public:
  // A remaining column less its projection on the earlier ones.
  static RowForm orthogonalized(const Solution& solution, Index column);
  static RowForm residual(const Solution& solution) {
    return orthogonalized(solution, solution.remaining());
  }
  static RowForm fitted(const Solution& solution);
  // Within ±1 in rows where the aliased columns depend on the others as they did in the fit.
  static RowForm departure(const Solution& solution);
  // x'Vx, the variance of a prediction. An empty `meat` is the identity, which gives x'(X'WX)⁻¹x.
  static RowForm variance(const Solution& solution, const Matrix<double>& meat,
                          const Executor& executor);

  [[nodiscard]] Index slots() const { return pitch_ - 1; }
  [[nodiscard]] bool is_quadratic() const { return length(high_) > pitch_; }
  [[nodiscard]] Values values() const {
    return {high_.data(), low_.empty() ? nullptr : low_.data()};
  }
  [[nodiscard]] Panel panel() const { return {values().hi, values().lo, pitch_, pitch_}; }

 private:
  RowForm(const Solution& solution, bool square);
  void set(Index at, DoubleDouble value);

  Index pitch_;
  std::vector<double> high_;
  std::vector<double> low_;
};

// A tile's rows of the model matrix.
class ModelRows {
 public:
  ModelRows(const SecondPass& second, const Tile& tile);

  void bind(const Tile& tile);
  [[nodiscard]] const SparseRows& rows() const { return rows_; }
  // Each result lasts until the next call of the same function.
  Values linear(const RowForm& form, Lookahead ahead = {});
  Values quadratic(const RowForm& form);

 private:
  const SecondPass& second_;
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
