#include "scores/second_gram.hpp"

#include <vector>

#include "moments/sums.hpp"

namespace ols {

namespace {

class Sink {
 public:
  Sink(const SecondPass& second, const Tile& tile, const std::vector<RowForm>& columns,
       const Planes& total)
      : rows_(second, tile),
        inverse_lt_(columns),
        total_(total),
        count_(length(columns)),
        values_(2 * count_, tile.pitch(), false),
        part_(count_ * count_, false) {}

  void add(const Tile& tile) {
    rows_.bind(tile);
    const Values weights{tile.weights() != nullptr ? tile.weights() : tile.variable(0).hi, nullptr};
    for (Index j = 0; j < count_; ++j) {
      std::copy_n(rows_.linear(inverse_lt_[j]).hi, tile.depth(), values_[j].hi);
      kernels().multiply(weights, values_.read(j), tile.depth(), values_[count_ + j]);
    }
    kernels().dots({values_[count_].hi, nullptr, tile.pitch(), count_}, values_.panel(count_),
                   tile.depth(), true, {part_.at(0).hi, nullptr, count_}, {});
  }
  void commit() { kernels().drain(part_.at(0), count_ * count_, total_.at(0)); }

 private:
  ModelRows rows_;
  const std::vector<RowForm>& inverse_lt_;
  const Planes& total_;
  Index count_;
  Columns values_;
  Planes part_;
};

}  // namespace

Matrix<double> second_gram(const SecondPass& second, const Executor& executor) {
  const Index count = second.solution.inverse_lt.cols();
  std::vector<RowForm> columns;
  columns.reserve(count);
  for (Index j = 0; j < count; ++j) columns.push_back(RowForm::orthogonalized(second.solution, j));
  const Planes total(count * count, true);
  for_each_tile(second.pass(), executor, 0, static_cast<double>(count * second.layout.dense()),
                [&](const Tile& tile) { return Sink(second, tile, columns, total); });
  Matrix<double> products(count, count);
  std::copy_n(total.at(0).hi, count * count, products.values().begin());
  return products;
}

}  // namespace ols
