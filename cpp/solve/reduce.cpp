#include "solve/reduce.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include "kernels/multiplier.hpp"

namespace ols {

namespace {

// Below this, a factor is no cheaper to eliminate first than to factorize with the rest.
constexpr Index kLargeFactor = 32;

bool head_from_partition(const Model& model, bool intercept, Head& head) {
  std::vector<Index> coefficient_of(model.slots.size(), -1);
  for (Index j = 0; j < length(model.coefficients); ++j) coefficient_of[model.coefficients[j]] = j;
  head.slots = model.partition;
  Index absent = 0;
  for (const Index slot : model.partition) {
    if (coefficient_of[slot] < 0) {
      ++absent;
      head.base = length(head.coefficients);
    }
    head.coefficients.push_back(std::max<Index>(coefficient_of[slot], 0));
  }
  return intercept ? absent == 1 && length(head.slots) >= kLargeFactor
                   : absent == 0 && !head.slots.empty();
}

std::vector<Index> columns_of(const Model& model, std::vector<Index> slots) {
  for (Index& slot : slots) slot = model.slots[slot];
  return slots;
}

void unshift(Reduced& reduced, const Matrix<Wide>& sums, Wide weight) {
  for (Index i = 0; i < reduced.gram.rows(); ++i) {
    const Wide shift{reduced.shifts[i]};
    const Wide raw_sum = sums(i, 0) + shift * weight;
    for (Index j = 0; j <= i; ++j) {
      reduced.gram(i, j) += shift * sums(j, 0) + Wide{reduced.shifts[j]} * raw_sum;
    }
  }
}

void eliminate_head(Reduced& reduced, const Moments& moments, const Matrix<Wide>& cross,
                    const std::vector<Index>& head_columns, const Executor& executor) {
  const Index constant = 0;
  const Matrix<Wide> weights = moments.gram(head_columns, {&constant, 1});
  reduced.means = Matrix<Wide>(cross.rows(), cross.cols());
  for (Index member = 0; member < cross.cols(); ++member) {
    reduced.head_weights.push_back(weights(member, 0).hi);
    const Wide reciprocal = Wide{1} / weights(member, 0);
    for (Index i = 0; i < cross.rows(); ++i)
      reduced.means(i, member) = cross(i, member) * reciprocal;
  }
  Multiplier{executor}(reduced.gram.edit(), reduced.means.view(), cross.view(),
                       Update::subtract_lower);
}

}  // namespace

std::vector<Index> Model::columns() const { return columns_of(*this, coefficients); }

void Model::validate(const Layout& layout) const {
  const auto is_slot = [&](Index slot) { return slot >= 0 && slot < length(slots); };
  const Index response = layout.response();
  if (length(slots) <= response || slots.front() != 0 || slots[response] != response ||
      slots.back() >= layout.term_starts().back() ||
      std::ranges::adjacent_find(slots, std::greater_equal{}) != slots.end() ||
      !std::ranges::all_of(coefficients, is_slot) || !std::ranges::all_of(partition, is_slot)) {
    throw std::invalid_argument("the model's slots do not fit the layout");
  }
}

std::vector<Head> possible_heads(const Moments& moments, const Model& model) {
  const std::vector<Index>& slots = model.coefficients;
  const bool intercept = !slots.empty() && slots.front() == 0;
  std::vector<Head> heads;
  if (Head head; !model.partition.empty() && head_from_partition(model, intercept, head)) {
    heads.push_back(std::move(head));
  }
  if (intercept) {
    heads.push_back({{0}, {0}, 0, 1});
    return heads;
  }
  const auto constant = std::ranges::find_if(slots, [&](Index slot) {
    return slot < moments.layout.dense() && moments(slot, slot).hi == 0 &&
           moments.frame.shifts[slot] != 0;
  });
  if (constant != slots.end()) {
    heads.push_back({{0}, {constant - slots.begin()}, 0, moments.frame.shifts[*constant]});
  }
  heads.emplace_back();
  return heads;
}

Reduced reduce(const Moments& moments, const Model& model, Head head, const Executor& executor) {
  Reduced reduced;
  const Index count = length(model.coefficients);
  std::vector<char> in_head(count);
  for (const Index coefficient : head.coefficients) in_head[coefficient] = 1;
  reduced.coefficients.reserve(count);
  reduced.slots.reserve(count + 2);
  for (Index j = 0; j < count; ++j) {
    if (in_head[j] != 0) continue;
    reduced.coefficients.push_back(j);
    reduced.slots.push_back(model.coefficients[j]);
  }
  reduced.slots.push_back(moments.layout.response());
  if (head.slots.empty()) reduced.slots.push_back(0);

  const std::vector<Index> columns = columns_of(model, reduced.slots);
  const Index constant = 0;
  const Matrix<Wide> sums = moments.gram(columns, {&constant, 1});
  const Wide weight = moments(0, 0);
  reduced.gram = moments.gram(columns, columns, 0, true);
  reduced.variables = moments.layout.variables_of(columns);
  reduced.shifts.resize(columns.size());
  reduced.squares.resize(columns.size());
  reduced.raw_squares.resize(columns.size());
  for (Index i = 0; i < length(columns); ++i) {
    const double shift = columns[i] < moments.layout.dense() ? moments.frame.shifts[columns[i]] : 0;
    reduced.shifts[i] = shift;
    reduced.squares[i] = reduced.gram(i, i).hi;
    reduced.raw_squares[i] =
        std::max(0.0, reduced.squares[i] + shift * (2 * sums(i, 0).hi + shift * weight.hi));
  }
  if (head.slots.empty()) {
    unshift(reduced, sums, weight);
  } else if (head.slots.front() == 0) {
    eliminate_head(reduced, moments, sums, head.slots, executor);
  } else {
    const std::vector<Index> head_columns = columns_of(model, head.slots);
    eliminate_head(reduced, moments, moments.gram(columns, head_columns), head_columns, executor);
  }
  reduced.head = std::move(head);
  return reduced;
}

}  // namespace ols
