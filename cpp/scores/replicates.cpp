#include "scores/replicates.hpp"

#include <cmath>
#include <span>
#include <stdexcept>
#include <utility>

#include "kernels/multiplier.hpp"
#include "moments/sums.hpp"
#include "numeric/ldlt.hpp"

namespace ols {

namespace {

// A replicate that keeps less than this share of the information on a direction has lost it.
constexpr double kLost = 1e-9;

struct Job {
  const SecondPass& second;
  std::span<const Column> weights;
  const RowForm& residual;
  TotalSums& total;
};

class Sink {
 public:
  Sink(const Job& job, const Tile& tile)
      : job_(job),
        rows_(job.second, tile),
        sums_(job.total, tile),
        weights_(round_up(length(job.weights), kWidestVector), tile.pitch(), false) {
    std::fill_n(weights_[0].hi, round_up(length(job.weights), kWidestVector) * tile.pitch(), 0.0);
  }

  void add(Tile& tile) {
    const double scale = std::ldexp(1.0, job_.second.solution.scaling.weight_exponent);
    const double shift = 0;
    for (Index r = 0; r < length(job_.weights); ++r) {
      double magnitude = 0;
      kernels().load(strip_of(job_.weights[r]), tile.first(), tile.rows(), &scale, &shift,
                     weights_[r].hi, tile.pitch(), &magnitude, 0);
      if (!std::isfinite(magnitude) || tile.rows() < tile.depth()) tile.mask(weights_[r].hi);
    }
    rows_.bind(tile);
    tile.replace(job_.second.solution.model.response, rows_.linear(job_.residual));
    if (length(job_.weights) == 1) {
      sums_.add(tile, weights_.read(0));
    } else {
      sums_.add_layers(tile, weights_.panel(length(job_.weights)));
    }
  }
  void commit() { sums_.commit(); }

 private:
  const Job& job_;
  ModelRows rows_;
  PartSums sums_;
  Columns weights_;
};

CrossMoments sum_layers(const SecondPass& second, std::span<const Column> weights,
                        const RowForm& residual, const Executor& executor) {
  CrossMoments moments(second.layout, second.solution.scaling, false, length(weights));
  moments.extended = second.solution.sensitive;
  TotalSums total(moments, second.batch.rows, length(weights) == 1);
  const Job job{second, weights, residual, total};
  for_each_tile(second.pass(), executor, total.state(),
                total.cycles_per_row() + static_cast<double>(weights.size()),
                [&](const Tile& tile) { return Sink(job, tile); });
  total.finish();
  return moments;
}

}  // namespace

template <class T>
Matrix<T> replicate_products(const SecondPass& second, const std::vector<Column>& weights,
                             const Executor& executor) {
  const RowForm residual = RowForm::residual(second.solution);
  const std::vector<Index>& columns = second.solution.model.slots;
  const Index slots = second.slots();
  Matrix<T> stacked(length(weights) * slots, slots);
  // Extended sums are taken one replicate at a time.
  const Index step = second.solution.sensitive ? 1 : length(weights);
  for (Index first = 0; first < length(weights); first += step) {
    const CrossMoments moments =
        sum_layers(second, std::span(weights).subspan(first, step), residual, executor);
    executor.for_each(step, 10.0 * static_cast<double>(step * slots * slots), [&](Index layer) {
      std::ranges::transform(moments.gram(columns, columns, layer).values(),
                             stacked.row((first + layer) * slots), narrowed<T>);
    });
  }
  return stacked;
}

template <class T>
ReplicateShifts solve_replicates(const Solution& solution, View<const T> products,
                                 const Executor& executor) {
  const Index slots = length(solution.model.slots);
  if (products.cols != slots) throw std::invalid_argument("the sums are not by slot");
  const Index count = products.rows / slots;
  const Index rank = solution.rank;
  const Matrix<T> basis = solution.basis<T>();
  const Multiplier multiply{Executor(1)};
  ReplicateShifts result{Matrix<double>(count, rank),
                         std::vector<std::vector<std::vector<double>>>(count)};
  executor.for_each(count, static_cast<double>(count * slots * slots * slots) / 4, [&](Index r) {
    const Matrix<T> half =
        multiply.product(basis.view(), products.block(r * slots, 0, slots, slots));
    Matrix<T> in_basis(rank, rank);
    multiply(in_basis.edit(), half.view(), basis.view(), Update::add_lower);
    Matrix<double> lower(rank, rank);
    std::vector<double> scores(rank);
    double size = 0;
    for (Index i = 0; i < rank; ++i) {
      for (Index j = 0; j <= i; ++j) lower(i, j) = rounded(in_basis(i, j));
      scores[i] = rounded(half(i, solution.model.response));
      size = std::max(size, std::abs(lower(i, i)));
    }
    LDLT<double, Multiplier> factors(multiply);
    factors.compute(std::move(lower), [&](Index j, double pivot) {
      const bool kept = std::abs(pivot) > kLost * size;
      if (!kept) {
        std::vector<double>& direction = result.lost[r].emplace_back(rank);
        for (Index i = 0; i <= j; ++i) direction[i] = factors.inverseLT()(i, j);
      }
      return kept;
    });
    std::ranges::copy(factors.solve(std::move(scores)), result.shifts.row(r));
  });
  return result;
}

template Matrix<double> replicate_products(const SecondPass&, const std::vector<Column>&,
                                           const Executor&);
template Matrix<DoubleDouble> replicate_products(const SecondPass&, const std::vector<Column>&,
                                                 const Executor&);
template ReplicateShifts solve_replicates(const Solution&, View<const double>, const Executor&);
template ReplicateShifts solve_replicates(const Solution&, View<const DoubleDouble>,
                                          const Executor&);

}  // namespace ols
