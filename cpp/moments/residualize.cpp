#include "moments/residualize.hpp"

#include <cmath>
#include <utility>

#include "kernels/multiplier.hpp"
#include "numeric/ldlt.hpp"

namespace ols {

std::vector<Residualized> choose_residualized(const CrossMoments& sample,
                                              const Executor& executor) {
  constexpr double kMostlyExplained = 1e-3;
  const Index dense = sample.layout.dense();
  if (sample.counts.used < 2 * dense) return {};
  Matrix<double> lower(dense, dense);
  for (Index i = 0; i < dense; ++i) {
    for (Index j = 0; j <= i; ++j) lower(i, j) = sample(i, j).hi;
  }
  LDLT<double, Multiplier> factors{Multiplier(executor)};
  factors.compute(std::move(lower), kMostlyExplained);
  // With many such columns, extended sums are cheaper.
  if (factors.info() == FactorInfo::not_finite || dense - factors.rank() > 4 + dense / 4) return {};
  std::vector<Residualized> chosen;
  for (Index j = 1; j < dense; ++j) {
    if (factors.kept(j) || sample(j, j).hi == 0) continue;
    std::vector<double> direction(dense);
    for (Index i = 0; i <= j; ++i) direction[i] = factors.inverseLT()(i, j);
    chosen.push_back({j, std::move(direction)});
  }
  return chosen;
}

void residualize(Tile& tile, const Residualized& column, Output scratch) {
  kernels().linear({tile.dense(), 0, nullptr, nullptr, tile.depth()},
                   {column.direction.data(), nullptr}, scratch, {});
  tile.replace(column.variable, {scratch.hi, scratch.lo});
}

void undo_residualizing(CrossMoments& moments) {
  for (Residualized& column : moments.residualized) {
    column.norm = std::sqrt(moments(column.variable, column.variable).hi);
  }
  for (const Residualized& column : moments.residualized) {
    const Index j = column.variable;
    const auto fit_against = [&](Index other) {
      DoubleDouble sum{};
      for (Index m = 0; m < j; ++m) sum -= DoubleDouble{column.direction[m]} * moments(m, other);
      return sum;
    };
    const DoubleDouble fit_by_remainder = fit_against(j);
    for (Index other = 0; other < moments.layout.dense(); ++other) {
      if (other != j) moments.dense[moments.dense_at(j, other)] += fit_against(other);
    }
    moments.dense[moments.dense_at(j, j)] += fit_by_remainder + fit_against(j);
  }
}

}  // namespace ols
