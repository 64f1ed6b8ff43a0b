#include "scores/sandwich.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "kernels/multiplier.hpp"
#include "moments/sums.hpp"
#include "numeric/ldlt.hpp"

namespace ols {

namespace {

// Limits on 1 - h.
constexpr double kFragile = 1e-4;
constexpr double kSaturatedWhenPolished = 1e-20;

class GroupCodes {
 public:
  GroupCodes(Groups groups, const Tile& tile)
      : groups_(groups), pitch_(tile.pitch()), space_(zeroed<std::int32_t>(3 * pitch_)) {
    std::fill_n(&space_[pitch_], pitch_, 1);
  }

  const std::int32_t* load(const Tile& tile) {
    if (kernels().load_codes(from_row(groups_.codes, tile.first()), tile.rows(),
                             static_cast<std::int32_t>(groups_.count), &space_[pitch_],
                             &space_[2 * pitch_], space_.data()) > 0) {
      throw std::invalid_argument("a row's group is out of range");
    }
    return space_.data();
  }

 private:
  Groups groups_;
  Index pitch_;
  Buffer<std::int32_t> space_;
};

struct ProductsJob {
  const SecondPass& second;
  Adjustment adjustment;
  std::optional<Groups> groups;
  std::span<const double> factors;
  RowForm residual;
  std::optional<RowForm> leverage;
  TotalSums& total;
  RowProducts& result;
};

// The weights a (w e)² need no low halves: their errors only reweight the rows a little.
class ProductsSink {
 public:
  ProductsSink(const ProductsJob& job, const Tile& tile)
      : job_(job),
        rows_(job.second, tile),
        sums_(job.total, tile),
        scratch_(2, tile.pitch(), false) {
    if (job.groups) codes_.emplace(*job.groups, tile);
  }

  void add(const Tile& tile) {
    rows_.bind(tile);
    const Kernels& kernel = kernels();
    const Index depth = tile.depth();
    const Values residuals{rows_.linear(job_.residual).hi, nullptr};
    const Values given{tile.weights() != nullptr ? tile.weights() : tile.variable(0).hi, nullptr};
    const Values scores = tile.weights() != nullptr ? scratch_.read(1) : residuals;
    if (tile.weights() != nullptr) kernel.multiply(given, residuals, depth, scratch_[1]);
    kernel.multiply(scores, frequency() ? residuals : scores, depth, scratch_[0]);
    double* weights = scratch_[0].hi;
    if (job_.leverage) adjust(tile, rows_.quadratic(*job_.leverage), given.hi, weights);
    if (job_.adjustment == Adjustment::gram) std::copy_n(given.hi, depth, weights);
    if (codes_) {
      const std::int32_t* groups = codes_->load(tile);
      for (Index row = 0; row < tile.rows(); ++row) weights[row] *= job_.factors[groups[row]];
    }
    sums_.add(tile, {weights, nullptr});
  }

  void commit() {
    sums_.commit();
    job_.result.saturated.insert(job_.result.saturated.end(), saturated_.begin(), saturated_.end());
    saturated_.clear();
    job_.result.fragile = job_.result.fragile || fragile_;
  }

 private:
  [[nodiscard]] bool frequency() const {
    return job_.second.batch.weight_rule == WeightRule::whole;
  }

  // 1 - h for each row.
  double* complements(Index rows, Values forms, const double* given) {
    double* rest = scratch_[1].hi;
    if (job_.second.solution.polished) {
      for (Index row = 0; row < rows; ++row) {
        const DoubleDouble weight{frequency() ? 1 : given[row]};
        rest[row] = (DoubleDouble{1} - weight * DoubleDouble{forms.hi[row], forms.lo[row]}).hi;
      }
    } else if (frequency()) {
      for (Index row = 0; row < rows; ++row) rest[row] = 1 - forms.hi[row];
    } else {
      for (Index row = 0; row < rows; ++row) rest[row] = 1 - given[row] * forms.hi[row];
    }
    return rest;
  }

  void adjust(const Tile& tile, Values forms, const double* given, double* weights) {
    const Index rows = tile.rows();
    double* rest = complements(rows, forms, given);
    const double least = job_.second.solution.polished ? kSaturatedWhenPolished : kSaturated;
    const auto saturated = [=](double value) { return !(value >= least); };
    const bool any =
        std::count_if(rest, rest + rows, [](double v) { return !(v >= kFragile); }) > 0;
    fragile_ = fragile_ || any;
    if (job_.adjustment == Adjustment::saturated) {
      for (Index row = 0; row < rows; ++row) {
        weights[row] = saturated(rest[row]) ? given[row] : 0;
        if (weights[row] != 0) saturated_.push_back(tile.first() + row);
      }
      return;
    }
    for (Index row = 0; any && row < rows; ++row) {
      if (!saturated(rest[row])) continue;
      saturated_.push_back(tile.first() + row);
      weights[row] = 0;
      rest[row] = 1;
    }
    if (job_.adjustment == Adjustment::squared_leverage) {
      for (Index row = 0; row < rows; ++row) weights[row] /= rest[row] * rest[row];
    } else {
      for (Index row = 0; row < rows; ++row) weights[row] /= rest[row];
    }
  }

  const ProductsJob& job_;
  ModelRows rows_;
  PartSums sums_;
  Columns scratch_;
  std::optional<GroupCodes> codes_;
  std::vector<Index> saturated_;
  bool fragile_ = false;
};

struct TotalsJob {
  const SecondPass& second;
  Groups groups;
  RowForm residual;
  Index pitch;
  Planes total;
};

class TotalsSink {
 public:
  TotalsSink(const TotalsJob& job, const Tile& tile)
      : job_(job),
        rows_(job.second, tile),
        codes_(job.groups, tile),
        scores_(1, tile.pitch(), job.second.solution.sensitive),
        part_(job.groups.count * job.pitch, job.second.solution.sensitive) {}

  void add(const Tile& tile) {
    if (tile.used() == 0) return;
    rows_.bind(tile);
    Lookahead ahead = tile.ahead();
    Values scores = rows_.linear(job_.residual, take_share(ahead, 3));
    if (tile.weights() != nullptr) {
      kernels().multiply({tile.weights(), nullptr}, scores, tile.depth(), scores_[0]);
      scores = scores_.read(0);
    }
    const Output out = part_.at(0);
    kernels().group_totals(rows_.rows(), codes_.load(tile), scores, {out.hi, out.lo, job_.pitch},
                           ahead);
  }

  void commit() { kernels().drain(part_.at(0), job_.groups.count * job_.pitch, job_.total.at(0)); }

 private:
  const TotalsJob& job_;
  ModelRows rows_;
  GroupCodes codes_;
  Columns scores_;
  Planes part_;
};

double cycles_to_score(const ColumnLayout& layout) {
  return static_cast<double>(layout.dense() + 4 * length(layout.terms));
}

double largest_variance(View<const double> meat) {
  double largest = 0;
  for (Index j = 0; j < meat.rows; ++j) largest = std::max(largest, std::abs(meat(j, j)));
  return largest;
}

Matrix<double> rounded_copy(View<const DoubleDouble> values) {
  Matrix<double> result(values.rows, values.cols);
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.cols; ++j) result(i, j) = values(i, j).hi;
  }
  return result;
}

template <class T>
Matrix<T> times_basis(const Solution& solution, View<const T> sums, bool both_sides,
                      const Executor& executor) {
  const Matrix<T> basis = solution.basis<T>();
  if (sums.cols != basis.cols() || (both_sides && sums.rows != sums.cols)) {
    throw std::invalid_argument("the sums are not by slot");
  }
  const Multiplier multiply(executor);
  Matrix<T> result = multiply.product(sums, basis.view());
  if (both_sides) result = multiply.product(basis.view(), result.view().transposed());
  return result;
}

}  // namespace

Matrix<double> in_basis(const Solution& solution, View<const double> sums, bool both_sides,
                        const Executor& executor) {
  return times_basis(solution, sums, both_sides, executor);
}

Matrix<double> in_basis(const Solution& solution, View<const DoubleDouble> sums, bool both_sides,
                        const Executor& executor) {
  if (!solution.sensitive)
    return times_basis(solution, rounded_copy(sums).view(), both_sides, executor);
  return rounded_copy(times_basis(solution, sums, both_sides, executor).view());
}

double variance_floor(View<const double> meat, bool turned) {
  return (turned ? 1e-26 : 1e-12) * largest_variance(meat);
}

MeatRank rank_of_meat(const Solution& solution, Matrix<double> meat, const Executor& executor) {
  const double largest = largest_variance(std::as_const(meat).view());
  MeatRank result;
  LDLT<double, Multiplier> factors{Multiplier(executor)};
  factors.compute(std::move(meat), [&](Index j, double pivot) {
    // A level of the block has sums of its own, from which nothing was subtracted.
    const bool is_level = j < solution.eliminated() && solution.eliminated() > 1;
    // Two-way clusters may leave a meat that is not definite.
    const bool strong = std::abs(pivot) > (is_level ? 1e-8 : 1e-4) * largest;
    result.strong += strong ? 1 : 0;
    result.zero += is_level && std::abs(pivot) <= 1e-24 * largest ? 1 : 0;
    return strong;
  });
  return result;
}

std::vector<double> standard_errors(View<const double> loadings, View<const double> meat,
                                    bool turned, const Executor& executor) {
  if (loadings.cols != meat.cols || meat.rows != meat.cols)
    throw std::invalid_argument("the shapes do not match");
  const double floor = variance_floor(meat, turned);
  const Matrix<double> half = Multiplier(executor).product(loadings, meat);
  std::vector<double> errors(loadings.rows);
  for (Index i = 0; i < loadings.rows; ++i) {
    double variance = 0;
    double squared_length = 0;
    for (Index j = 0; j < loadings.cols; ++j) {
      variance += half(i, j) * loadings(i, j);
      squared_length += loadings(i, j) * loadings(i, j);
    }
    errors[i] = std::abs(variance) < floor * squared_length ? 0 : std::sqrt(variance);
  }
  return errors;
}

RowProducts row_products(const SecondPass& second, Adjustment adjustment,
                         const std::optional<Groups>& groups, std::span<const double> factors,
                         const Executor& executor) {
  if (groups && length(factors) != groups->count) {
    throw std::invalid_argument("each group needs a factor");
  }
  const Solution& solution = second.solution;
  CrossMoments moments(second.layout, solution.scaling, false);
  moments.extended = solution.sensitive;
  TotalSums total(moments, second.batch.rows, true);
  RowProducts result;
  ProductsJob job{second, adjustment, groups, factors, RowForm::residual(solution),
                  {},     total,      result};
  if (adjustment != Adjustment::none && adjustment != Adjustment::gram)
    job.leverage = RowForm::variance(solution, {}, executor);
  Pass pass = second.pass();
  pass.crowded = true;
  result.used = for_each_tile(pass, executor, total.state(),
                              total.cycles_per_row() + cycles_to_score(second.layout),
                              [&](const Tile& tile) { return ProductsSink(job, tile); })
                    .used;
  total.finish();
  result.sums = moments.gram(solution.model.slots, solution.model.slots);
  return result;
}

template <class T>
Matrix<T> group_totals(const SecondPass& second, Groups groups, const Executor& executor) {
  if (groups.count < 1 || groups.count > INT32_MAX) throw std::invalid_argument("bad group count");
  const Index pitch = round_up(second.slots() + 1, kWidestVector);
  const TotalsJob job{second, groups, RowForm::residual(second.solution), pitch,
                      Planes(groups.count * pitch, true)};
  Pass pass = second.pass();
  pass.groups = groups.codes;
  pass.crowded = true;
  for_each_tile(pass, executor, 2 * groups.count * pitch, cycles_to_score(second.layout),
                [&](const Tile& tile) { return TotalsSink(job, tile); });
  Matrix<T> totals(groups.count, second.slots());
  for (Index group = 0; group < totals.rows(); ++group) {
    for (Index slot = 0; slot < totals.cols(); ++slot) {
      totals(group, slot) = narrowed<T>(job.total.sum(group * pitch + slot));
    }
  }
  return totals;
}

template Matrix<double> group_totals(const SecondPass&, Groups, const Executor&);
template Matrix<DoubleDouble> group_totals(const SecondPass&, Groups, const Executor&);

}  // namespace ols
