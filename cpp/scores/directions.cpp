#include "scores/directions.hpp"

#include <vector>

#include "moments/sums.hpp"

namespace ols {

namespace {

class Sink {
 public:
  Sink(const Scoring& scoring, const Tile& tile, const std::vector<Coefficients>& directions,
       const Planes& total)
      : rows_(scoring, tile),
        directions_(directions),
        total_(total),
        count_(length(directions)),
        values_(2 * count_, tile.pitch(), false),
        part_(count_ * count_, false) {}

  void add(const Tile& tile) {
    rows_.bind(tile);
    const Values weights{tile.weights() != nullptr ? tile.weights() : tile.variable(0).hi, nullptr};
    for (Index j = 0; j < count_; ++j) {
      std::copy_n(rows_.linear(directions_[j]).hi, tile.depth(), values_[j].hi);
      kernels().multiply(weights, values_.read(j), tile.depth(), values_[count_ + j]);
    }
    kernels().dots({values_[count_].hi, nullptr, tile.pitch(), count_}, values_.panel(count_),
                   tile.depth(), true, {part_.at(0).hi, nullptr, count_}, {});
  }
  void commit() { kernels().drain(part_.at(0), count_ * count_, total_.at(0)); }

 private:
  ModelRows rows_;
  const std::vector<Coefficients>& directions_;
  const Planes& total_;
  Index count_;
  Columns values_;
  Planes part_;
};

}  // namespace

Matrix<double> direction_products(const Scoring& scoring, const Executor& executor) {
  const Index count = scoring.solution.directions.cols();
  std::vector<Coefficients> directions;
  directions.reserve(count);
  for (Index j = 0; j < count; ++j)
    directions.push_back(Coefficients::direction(scoring.solution, j));
  const Planes total(count * count, true);
  fold_tiles(scoring.pass(), executor, 0, static_cast<double>(count * scoring.layout.dense()),
             [&](const Tile& tile) { return Sink(scoring, tile, directions, total); });
  Matrix<double> products(count, count);
  std::copy_n(total.at(0).hi, count * count, products.values().begin());
  return products;
}

}  // namespace ols
