#include "scores/project.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

namespace ols {

namespace {

// The sums of so many rows stay in cache from one column to the next.
constexpr Index kRowsAtOnce = 2048;

// The scales, shifts and coefficients of the strips that matter, each padded with zeros.
class Projections {
 public:
  Projections(const SecondPass& second, const double* coefficients)
      : plane_(second.layout.sources() + kWidestVector * length(second.batch.numbers)),
        values_(3 * plane_) {
    const Scaling& scaling = second.solution.scaling;
    Index source = 0;
    Index at = 0;
    for (const Strip& strip : second.batch.numbers) {
      if (!is_absent(strip.first)) strips_.emplace_back(strip, at);
      for (Index j = 0; j < strip.count; ++j, ++source, ++at) {
        values_[at] = scaling.scale(source);
        values_[plane_ + at] = scaling.shifts[source + 1];
        values_[2 * plane_ + at] = coefficients[source + 1];
      }
      at += kWidestVector;
    }
  }

  void add(Index first, Index rows, double* out) const {
    for (const auto& [strip, at] : strips_) {
      kernels().project(from_row(strip, first), rows,
                        {&values_[at], &values_[plane_ + at], &values_[2 * plane_ + at]}, out);
    }
  }

 private:
  Index plane_;
  std::vector<double> values_;
  std::vector<std::pair<Strip, Index>> strips_;
};

}  // namespace

bool project_rows(const SecondPass& second, const RowOutput& output, const Executor& executor) {
  const ColumnLayout& layout = second.layout;
  const Batch& batch = second.batch;
  if (second.solution.sensitive || output.form->is_quadratic() || layout.raw > 0 ||
      !layout.levels.empty() || batch.weights || batch.subset) {
    return false;
  }
  layout.validate(batch);
  const double* coefficients = output.form->values().hi;
  const Projections projections(second, coefficients);
  const Index segment = round_up(1 + (Index{1} << 18) / layout.sources(), kRowsAtOnce);
  std::atomic<bool> finite = true;
  const auto cycles = static_cast<double>(batch.rows * layout.sources()) / 2;
  executor.for_each(ceil_div(batch.rows, segment), cycles, [&](Index task) {
    const Index end = std::min(batch.rows, (task + 1) * segment);
    for (Index first = task * segment; first < end && finite; first += kRowsAtOnce) {
      const Index rows = std::min(kRowsAtOnce, end - first);
      double* out = output.out + first;
      std::fill_n(out, rows, coefficients[0]);
      projections.add(first, rows, out);
      // Scaling in place also sums the results, where any bad value shows.
      const double shift = 0;
      double magnitude = 0;
      kernels().load(strip_of({reinterpret_cast<const char*>(out), sizeof(double), Type::f64}), 0,
                     rows, &output.factor, &shift, out, 0, &magnitude, 0);
      if (!std::isfinite(magnitude)) finite = false;
    }
  });
  return finite;
}

}  // namespace ols
