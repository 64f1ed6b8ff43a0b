#include "moments/accumulate.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "moments/residualize.hpp"
#include "moments/sums.hpp"

namespace ols {

namespace {

class Sink {
 public:
  Sink(TotalSums& total, const Tile& tile, const std::vector<Residualized>& residualized)
      : sums_(total, tile),
        residualized_(residualized),
        scratch_(residualized.empty() ? 0 : 1, tile.pitch(), true) {}

  void add(Tile& tile) {
    for (const Residualized& column : residualized_) residualize(tile, column, scratch_[0]);
    sums_.add(tile, {tile.weights(), nullptr});
  }
  void commit() { sums_.commit(); }

 private:
  PartSums sums_;
  const std::vector<Residualized>& residualized_;
  Columns scratch_;
};

CrossMoments sum_products(const Pass& pass, std::vector<Residualized> residualized,
                          const Executor& executor) {
  CrossMoments moments(pass.layout, pass.scaling, true);
  moments.extended = pass.extended;
  moments.weighted = pass.batch.weights.has_value();
  moments.residualized = std::move(residualized);
  TotalSums total(moments, pass.batch.rows, moments.weighted,
                  pass.batch.weight_rule == WeightRule::whole);
  moments.counts =
      for_each_tile(pass, executor, total.state(), total.cycles_per_row(),
                    [&](const Tile& tile) { return Sink(total, tile, moments.residualized); });
  total.finish();
  undo_residualizing(moments);
  return moments;
}

// A trial fit on evenly spaced rows finds the columns that earlier ones nearly explain.
std::vector<Residualized> trial(const Pass& pass, const Executor& executor) {
  const Index rows = std::max<Index>(256, 3 * pass.layout.dense());
  const Index step = pass.batch.rows / rows | 1;
  if (pass.extended || !pass.layout.terms.empty() || step < 64) return {};
  Batch sample = pass.batch;
  sample.rows = pass.batch.rows / step;
  for (Strip& strip : sample.numbers) strip.first.stride *= step;
  if (sample.weights) sample.weights->stride *= step;
  if (sample.subset) sample.subset->stride *= step;
  try {
    return choose_residualized(
        sum_products({pass.layout, sample, pass.scaling, false}, {}, executor), executor);
  } catch (const BadValue&) {
    return {};  // The real pass reports the first one.
  }
}

// Sampled rows may all be outliers. A shift that makes the sums larger is dropped, since the order
// of the rows would otherwise decide what counts as rounding.
bool drop_harmful_shifts(Scaling& scaling, const CrossMoments& moments) {
  bool dropped = false;
  for (Index variable = 1; variable < moments.layout.dense(); ++variable) {
    const double shift = scaling.shifts[variable];
    const double shifted = moments(variable, variable).hi;
    const double raw = shifted + shift * (2 * moments(variable, 0).hi + shift * moments(0, 0).hi);
    if (shift == 0 || !(shifted > 16 * raw)) continue;
    scaling.shifts[variable] = 0;
    dropped = true;
  }
  return dropped;
}

}  // namespace

CrossMoments accumulate(const ColumnLayout& layout, const Batch& batch, bool extended,
                        const Executor& executor) {
  layout.validate(batch);
  if (std::ranges::any_of(batch.numbers, is_absent, &Strip::first) ||
      std::ranges::any_of(batch.codes, is_absent)) {
    throw std::invalid_argument("moments need every column");
  }
  extended = extended || batch.rows <= (layout.terms.empty() ? 128 : 2048);
  Scaling scaling = choose_scaling(layout, batch, extended);
  const Pass pass{layout, batch, scaling, extended};
  CrossMoments moments = sum_products(pass, trial(pass, executor), executor);
  if (rescale(scaling, layout, batch, extended, moments.counts))
    moments = sum_products(pass, {}, executor);
  if (extended && drop_harmful_shifts(scaling, moments)) moments = sum_products(pass, {}, executor);
  return moments;
}

}  // namespace ols
