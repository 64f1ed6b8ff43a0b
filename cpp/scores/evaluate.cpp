#include "scores/evaluate.hpp"

#include <limits>

namespace ols {

namespace {

class Writer {
 public:
  Writer(const Scoring& scoring, const Tile& tile, const std::vector<RowOutput>& outputs)
      : rows_(scoring, tile), outputs_(outputs) {}

  void add(const Tile& tile) {
    rows_.bind(tile);
    const double* used = tile.variable(0).hi;
    const Index rows = tile.rows();
    for (const RowOutput& output : outputs_) {
      const double* values = output.coefficients->is_form()
                                 ? rows_.quadratic(*output.coefficients).hi
                                 : rows_.linear(*output.coefficients).hi;
      double* out = output.out + tile.first();
      const double factor = output.factor;
      for (Index row = 0; row < rows; ++row) out[row] = values[row] * factor;
      for (Index row = 0; tile.used() < rows && row < rows; ++row) {
        if (used[row] == 0) out[row] = std::numeric_limits<double>::quiet_NaN();
      }
    }
  }
  static void commit() {}

 private:
  ModelRows rows_;
  const std::vector<RowOutput>& outputs_;
};

}  // namespace

Tally evaluate(const Scoring& scoring, const std::vector<RowOutput>& outputs,
               const Executor& executor) {
  return fold_tiles(scoring.pass(), executor, 0, 4,
                    [&](const Tile& tile) { return Writer(scoring, tile, outputs); });
}

}  // namespace ols
