#include "moments/accumulate.hpp"

#include <utility>

#include "moments/rebase.hpp"
#include "moments/sums.hpp"

namespace ols {

namespace {

class Sink {
 public:
  Sink(TotalSums& total, const Tile& tile, const std::vector<Rebased>& rebased)
      : sums_(total, tile),
        rebased_(rebased),
        scratch_(rebased.empty() ? 0 : 1, tile.pitch(), true) {}

  void add(Tile& tile) {
    for (const Rebased& column : rebased_) rebase(tile, column, scratch_[0]);
    sums_.add(tile, {tile.weights(), nullptr});
  }
  void commit() { sums_.commit(); }

 private:
  PartSums sums_;
  const std::vector<Rebased>& rebased_;
  Columns scratch_;
};

Moments sum_products(const Pass& pass, std::vector<Rebased> rebased, const Executor& executor) {
  Moments moments(pass.layout, pass.frame, true);
  moments.exact = pass.exact;
  moments.weighted = pass.batch.weights.has_value();
  moments.rebased = std::move(rebased);
  TotalSums total(moments, pass.batch.rows, moments.weighted,
                  pass.batch.weight_rule == WeightRule::whole);
  moments.tally = fold_tiles(pass, executor, total.state(), total.cycles_per_row(),
                             [&](const Tile& tile) { return Sink(total, tile, moments.rebased); });
  total.finish();
  undo_rebasing(moments);
  return moments;
}

// A trial fit on evenly spaced rows finds the columns that earlier ones nearly explain.
std::vector<Rebased> trial(const Pass& pass, const Executor& executor) {
  const Index rows = std::max<Index>(256, 3 * pass.layout.dense());
  const Index step = pass.batch.rows / rows | 1;
  if (pass.exact || !pass.layout.terms.empty() || step < 64) return {};
  Batch sample = pass.batch;
  sample.rows = pass.batch.rows / step;
  for (Strip& strip : sample.numbers) strip.first.stride *= step;
  if (sample.weights) sample.weights->stride *= step;
  if (sample.subset) sample.subset->stride *= step;
  try {
    return choose_rebasing(sum_products({pass.layout, sample, pass.frame, false}, {}, executor),
                           executor);
  } catch (const BadValue&) {
    return {};  // The real pass reports the first one.
  }
}

}  // namespace

Moments accumulate(const Layout& layout, const Batch& batch, bool exact, const Executor& executor) {
  layout.validate(batch);
  exact = exact || batch.rows <= (layout.terms.empty() ? 128 : 2048);
  Frame frame = choose_frame(layout, batch, exact);
  const Pass pass{layout, batch, frame, exact};
  Moments moments = sum_products(pass, trial(pass, executor), executor);
  if (!rescale(frame, layout, batch, exact, moments.tally)) return moments;
  return sum_products(pass, {}, executor);
}

}  // namespace ols
