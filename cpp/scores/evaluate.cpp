#include "scores/evaluate.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "scores/project.hpp"

namespace ols {

namespace {

class Writer {
 public:
  Writer(const SecondPass& second, const Tile& tile, const std::vector<RowOutput>& outputs,
         const Finish& finish)
      : rows_(second, tile), outputs_(outputs), finish_(finish) {}

  void add(const Tile& tile) {
    rows_.bind(tile);
    const double* used = tile.variable(0).hi;
    const Index rows = tile.rows();
    Lookahead ahead = tile.ahead();
    for (const RowOutput& output : outputs_) {
      const double* values = output.form->is_quadratic()
                                 ? rows_.quadratic(*output.form).hi
                                 : rows_.linear(*output.form, std::exchange(ahead, {})).hi;
      double* out = output.out + tile.first();
      const double factor = output.factor;
      for (Index row = 0; row < rows; ++row) out[row] = values[row] * factor;
      for (Index row = 0; tile.used() < rows && row < rows; ++row) {
        if (used[row] == 0) out[row] = std::numeric_limits<double>::quiet_NaN();
      }
    }
    if (finish_) finish_(tile);
  }
  static void commit() {}

 private:
  ModelRows rows_;
  const std::vector<RowOutput>& outputs_;
  const Finish& finish_;
};

}  // namespace

void evaluate(const SecondPass& second, const std::vector<RowOutput>& outputs,
              const Executor& executor, const Finish& finish) {
  if (!finish && outputs.size() == 1 && project_rows(second, outputs.front(), executor)) return;
  double cycles = 0;
  const auto dense = static_cast<double>(second.layout.dense());
  const auto terms = static_cast<double>(length(second.layout.terms));
  for (const RowOutput& output : outputs) {
    cycles += (dense / 12 + terms) * (output.form->is_quadratic() ? dense + terms : 1);
  }
  Pass pass = second.pass();
  pass.crowded = outputs.size() > 1;
  for_each_tile(pass, executor, 0, cycles,
                [&](const Tile& tile) { return Writer(second, tile, outputs, finish); });
}

void influence(const SecondPass& second, double df_resid, const Influence& out,
               const Executor& executor) {
  const Solution& solution = second.solution;
  const double unit = solution.unscaled(1, kResponse);
  const double nothing = std::numeric_limits<double>::quiet_NaN();
  const double per_sigma = solution.rss > 0 ? std::sqrt(df_resid / solution.rss) / unit : nothing;
  const bool frequency = second.batch.weight_rule == WeightRule::whole;
  const auto rank = static_cast<double>(solution.rank);
  const auto finish = [&](const Tile& tile) {
    const double* weights =
        tile.weights() != nullptr && !frequency ? tile.weights() : tile.variable(0).hi;
    const Index at = tile.first();
    kernels().studentize(weights, tile.rows(), {per_sigma, rank, df_resid},
                         {out.fitted + at, out.residuals + at, out.leverage + at, out.cooks + at,
                          out.internal + at, out.external + at});
  };
  const RowForm residual = RowForm::residual(solution);
  const RowForm fitted = RowForm::fitted(solution);
  const RowForm form = RowForm::variance(solution, {}, executor);
  evaluate(
      second,
      {{&fitted, unit, out.fitted}, {&residual, unit, out.residuals}, {&form, 1, out.leverage}},
      executor, finish);
}

}  // namespace ols
