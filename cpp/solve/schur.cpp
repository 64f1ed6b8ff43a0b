#include "solve/schur.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernels/multiplier.hpp"

namespace ols {

namespace {

bool block_from_factor(const ModelColumns& model, bool intercept, EliminatedBlock& block) {
  std::vector<Index> coefficient_of(model.slots.size(), -1);
  for (Index j = 0; j < length(model.coefficients); ++j) coefficient_of[model.coefficients[j]] = j;
  block.slots = model.first_factor;
  Index absent = 0;
  for (const Index slot : model.first_factor) {
    if (coefficient_of[slot] < 0) {
      ++absent;
      block.base = length(block.coefficients);
    }
    block.coefficients.push_back(std::max<Index>(coefficient_of[slot], 0));
  }
  return absent == (intercept ? 1 : 0);
}

std::vector<Index> columns_of(const ModelColumns& model, std::vector<Index> slots) {
  for (Index& slot : slots) slot = model.slots[slot];
  return slots;
}

void unshift(SchurComplement& schur, const Matrix<DoubleDouble>& sums, DoubleDouble weight) {
  for (Index i = 0; i < schur.gram.rows(); ++i) {
    const DoubleDouble shift{schur.shifts[i]};
    const DoubleDouble raw_sum = sums(i, 0) + shift * weight;
    for (Index j = 0; j <= i; ++j) {
      schur.gram(i, j) += shift * sums(j, 0) + DoubleDouble{schur.shifts[j]} * raw_sum;
    }
  }
}

void eliminate_block(SchurComplement& schur, const CrossMoments& moments,
                     const Matrix<DoubleDouble>& cross, const std::vector<Index>& block_columns,
                     const Executor& executor) {
  const Index constant = 0;
  const Matrix<DoubleDouble> weights = moments.gram(block_columns, {&constant, 1});
  schur.means = Matrix<DoubleDouble>(cross.rows(), cross.cols());
  for (Index member = 0; member < cross.cols(); ++member) {
    schur.block_weights.push_back(weights(member, 0).hi);
    const DoubleDouble reciprocal = DoubleDouble{1} / weights(member, 0);
    for (Index i = 0; i < cross.rows(); ++i) schur.means(i, member) = cross(i, member) * reciprocal;
  }
  Multiplier{executor}(schur.gram.edit(), schur.means.view(), cross.view(), Update::subtract_lower);
}

}  // namespace

ModelColumns ModelColumns::all_of(const ColumnLayout& layout, bool intercept) {
  ModelColumns model{std::vector<Index>(layout.dense()), {}, layout.first_outcome(), {}};
  std::iota(model.slots.begin(), model.slots.end(), 0);
  model.coefficients.assign(model.slots.begin() + (intercept ? 0 : 1),
                            model.slots.begin() + model.response);
  return model;
}

std::vector<Index> ModelColumns::columns() const { return columns_of(*this, coefficients); }

void ModelColumns::validate(const ColumnLayout& layout) const {
  const auto is_slot = [&](Index slot) { return slot >= 0 && slot < length(slots); };
  const auto is_outcome = [&](Index slot) {
    return slot >= layout.first_outcome() && slot < layout.dense();
  };
  const Index last = layout.dense() - 1;
  if (length(slots) <= last || slots.front() != 0 || slots[last] != last || !is_outcome(response) ||
      std::ranges::any_of(coefficients, is_outcome) ||
      slots.back() >= layout.term_starts().back() ||
      std::ranges::adjacent_find(slots, std::greater_equal{}) != slots.end() ||
      !std::ranges::all_of(coefficients, is_slot) || !std::ranges::all_of(first_factor, is_slot)) {
    throw std::invalid_argument("the model's slots do not fit the layout");
  }
}

std::vector<EliminatedBlock> possible_blocks(const CrossMoments& moments,
                                             const ModelColumns& model) {
  const std::vector<Index>& slots = model.coefficients;
  const bool intercept = !slots.empty() && slots.front() == 0;
  std::vector<EliminatedBlock> blocks;
  if (EliminatedBlock block;
      !model.first_factor.empty() && block_from_factor(model, intercept, block)) {
    blocks.push_back(std::move(block));
  }
  if (intercept) {
    blocks.push_back({{0}, {0}, 0, 1});
    return blocks;
  }
  const auto constant = std::ranges::find_if(slots, [&](Index slot) {
    return slot < moments.layout.dense() && moments(slot, slot).hi == 0 &&
           moments.scaling.shifts[slot] != 0;
  });
  if (constant != slots.end()) {
    blocks.push_back({{0}, {constant - slots.begin()}, 0, moments.scaling.shifts[*constant]});
  }
  blocks.emplace_back();
  return blocks;
}

SchurComplement schur_complement(const CrossMoments& moments, const ModelColumns& model,
                                 EliminatedBlock block, const Executor& executor) {
  SchurComplement schur;
  const Index count = length(model.coefficients);
  std::vector<char> in_block(count);
  for (const Index coefficient : block.coefficients) in_block[coefficient] = 1;
  schur.coefficients.reserve(count);
  schur.slots.reserve(count + 2);
  for (Index j = 0; j < count; ++j) {
    if (in_block[j] != 0) continue;
    schur.coefficients.push_back(j);
    schur.slots.push_back(model.coefficients[j]);
  }
  schur.slots.push_back(model.response);
  if (block.slots.empty()) schur.slots.push_back(0);

  const std::vector<Index> columns = columns_of(model, schur.slots);
  const Index constant = 0;
  const Matrix<DoubleDouble> sums = moments.gram(columns, {&constant, 1});
  const DoubleDouble weight = moments(0, 0);
  schur.gram = moments.gram(columns, columns, 0, true);
  schur.variables = moments.layout.variables_of(columns);
  schur.shifts.resize(columns.size());
  schur.squares.resize(columns.size());
  schur.raw_squares.resize(columns.size());
  for (Index i = 0; i < length(columns); ++i) {
    const double shift =
        columns[i] < moments.layout.dense() ? moments.scaling.shifts[columns[i]] : 0;
    schur.shifts[i] = shift;
    schur.squares[i] = schur.gram(i, i).hi;
    schur.raw_squares[i] =
        std::max(0.0, schur.squares[i] + shift * (2 * sums(i, 0).hi + shift * weight.hi));
  }
  if (block.slots.empty()) {
    unshift(schur, sums, weight);
  } else if (block.slots.front() == 0) {
    eliminate_block(schur, moments, sums, block.slots, executor);
  } else {
    const std::vector<Index> block_columns = columns_of(model, block.slots);
    eliminate_block(schur, moments, moments.gram(columns, block_columns), block_columns, executor);
  }
  schur.block = std::move(block);
  return schur;
}

}  // namespace ols
