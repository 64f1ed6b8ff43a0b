#include <limits>
#include <memory>

#include "moments/describe.hpp"
#include "moments/merge.hpp"
#include "moments/sparse.hpp"
#include "rows/tile.hpp"
#include "solve/hypothesis.hpp"
#include "tests/check.hpp"
#include "tests/sample.hpp"

namespace ols::test {
namespace {

const Executor kThreads(3);

void check_solution(const Sample& sample, const CrossMoments& moments) {
  const Solution solution = solve(moments, sample.model(), kThreads);
  const Matrix<Real> expected = sample.reference(sample.w);
  moments.validate();
  solution.validate();
  CHECK(solution.concerns(sample.rows).empty());
  CHECK(solution.rank == expected.rows() && !solution.needs_extended);
  for (Index j = 0; j < expected.rows(); ++j) {
    CHECK(near(solution.params[j], expected(j, expected.rows()), 1e-11));
    CHECK(near(solution.inverse_diagonal[j] / expected(j, j), 1, 1e-11));
  }
}

TEST(fits_match_the_reference) {
  for (const Sample& sample : {Sample(9, 1), Sample(257, 7), Sample(700, 97),
                               Sample(999, 2, {3, 4}), Sample(40'001, 3, {40, 2, 5})}) {
    for (const bool extended : {false, true}) {
      check_solution(sample,
                     accumulate(sample.layout, sample.batch(0, sample.rows), extended, kThreads));
    }
  }
}

TEST(any_outcome_can_be_the_response) {
  Sample sample(3000, 2, {3});
  const std::vector<double> other(sample.y.rbegin(), sample.y.rend());
  ColumnLayout layout = sample.layout;
  layout.outcomes = 2;
  Batch batch = sample.batch(0, sample.rows);
  batch.numbers.push_back(strip_of(column_of(other, Type::f64)));
  const CrossMoments moments = accumulate(layout, batch, false, kThreads);
  for (const Index response : {3, 4}) {
    const Solution solution =
        solve(moments, {{0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 6, 7}, response, {}}, kThreads);
    const Matrix<Real> expected = sample.reference(sample.w);
    for (Index j = 0; j < 5; ++j) CHECK(near(solution.params[j], expected(j, 5), 1e-11));
    sample.y = other;
  }
}

TEST(descriptions_are_in_the_users_units) {
  Sample sample(4000, 1);
  Real weight = 0;
  Real sum = 0;
  Real squares = 0;
  for (Index at = 0; at < sample.rows; ++at) {
    weight += sample.w[at];
    sum += sample.w[at] * sample.x[at];
    squares += sample.w[at] * sample.x[at] * sample.x[at];
    sample.y[at] = -sample.x[at];
    sample.x[at] *= 0x1p600;
    sample.w[at] *= 0x1p300;
  }
  const CrossMoments moments =
      accumulate(sample.layout, sample.batch(0, sample.rows), false, kThreads);
  const Real mean = sum / weight;
  CHECK(near(weight_sum(moments) * 0x1p-300, weight, 1e-13));
  CHECK(near(means(moments, {1})[0] * 0x1p-600, mean, 1e-13));
  CHECK(near(standard_deviations(moments, {1})[0] * 0x1p-600,
             std::sqrt(squares / weight - mean * mean), 1e-13));
  CHECK(near(correlations(moments)(0, 1), -1, 1e-13));
}

TEST(a_hypothesis_gives_the_wald_statistic) {
  const Sample sample(2000, 2, {4});
  const Solution solution =
      solve(accumulate(sample.layout, sample.batch(0, sample.rows), false, kThreads),
            sample.model(), kThreads);
  Matrix<double> weights(2, 6);
  weights(0, 0) = weights(1, 4) = 1;
  const Hypothesis result =
      orthonormalized(solution, weights.view(), std::vector{20.0, 0.5}, kThreads);
  const Matrix<Real> table = sample.reference(sample.w);
  const Real a = table(0, 6) - 20;
  const Real b = table(4, 6) - 0.5;
  const Real wald = (a * a * table(4, 4) - 2 * a * b * table(0, 4) + b * b * table(0, 0)) /
                    (table(0, 0) * table(4, 4) - table(0, 4) * table(0, 4));
  CHECK(near(std::hypot(result.coordinates[0], result.coordinates[1]), std::sqrt(wald), 1e-11));
  CHECK(near(std::inner_product(result.basis.row(0), result.basis.row(1), result.basis.row(1), 0.0),
             0, 1e-14));
}

TEST(moments_of_parts_add) {
  const Sample sample(6000, 2, {5, 3});
  const auto part = [&](Index first, Index rows) {
    return accumulate(sample.layout, sample.batch(first, rows), false, kThreads);
  };
  const Recoding swap{{4, 3, 2, 1, 0}, {0, 1, 2}};
  const CrossMoments there_and_back =
      relabelled(relabelled(part(0, 100), {5, 3}, swap), {5, 3}, swap);
  check_solution(sample, merged(merged(there_and_back, part(100, 0)), part(100, 5900)));
}

TEST(sums_do_not_depend_on_the_threads) {
  const Sample sample(300'000, 2, {6, 7});
  const Batch batch = sample.batch(0, sample.rows);
  CHECK(accumulate(sample.layout, batch, false, Executor(1))
            .same_as(accumulate(sample.layout, batch, false, Executor(5))));
}

TEST(a_dependent_column_is_aliased_in_one_pass) {
  Sample sample(50'000, 3);
  for (Index at = 0; at < length(sample.x); at += 3)
    sample.x[at + 2] = sample.x[at] + sample.x[at + 1];
  const CrossMoments moments =
      accumulate(sample.layout, sample.batch(0, sample.rows), false, kThreads);
  const Solution solution = solve(moments, sample.model(), kThreads);
  CHECK(solution.rank == 3 && std::isnan(solution.params[3]) && !solution.needs_extended);
  CHECK(solution.concerns(sample.rows) == std::vector{Concern::aliased});
  const Matrix<double> null = solution.null_space();
  CHECK(null.cols() == 1 && near(null(1, 0), -1, 1e-12) && near(null(2, 0), -1, 1e-12) &&
        null(3, 0) == 1);
  CHECK(!certified(moments, kThreads) && rank(moments, 1e-10, kThreads) == 3);
}

TEST(the_first_bad_value_is_reported) {
  Sample sample(300'000, 2);
  sample.x[2 * 170'001 + 1] = sample.y[299'000] = std::numeric_limits<double>::quiet_NaN();
  Batch batch = sample.batch(0, sample.rows);
  try {
    accumulate(sample.layout, batch, false, kThreads);
    CHECK(false);
  } catch (const BadValue& bad) {
    CHECK(bad.fault == Fault::missing && bad.column == 1 && bad.row == 170'001);
  }
  batch.drop_missing = true;
  CHECK(accumulate(sample.layout, batch, false, kThreads).counts.used == sample.rows - 2);
  const auto used = std::make_unique<bool[]>(sample.rows);
  mark_used_rows(sample.layout, batch, used.get(), kThreads);
  CHECK(std::count(&used[0], &used[0] + sample.rows, false) == 2 && !used[170'001] &&
        !used[299'000]);
}

TEST(sparse_rows_give_the_dense_answer) {
  Sample sample(5000, 6);
  std::vector<std::int32_t> starts{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  for (Index at = 0; at < length(sample.x); ++at) {
    if (sample.x[at] < 4) sample.x[at] = 0;
    if (sample.x[at] != 0) {
      indices.push_back(static_cast<std::int32_t>(at % 6));
      values.push_back(sample.x[at]);
    }
    if (at % 6 == 5) starts.push_back(static_cast<std::int32_t>(values.size()));
  }
  Batch batch = sample.batch(0, sample.rows);
  batch.numbers.erase(batch.numbers.begin());
  check_solution(
      sample, accumulate_sparse({6, starts, indices, column_of(values, Type::f64)}, batch, kThreads)
                  .value());
}

}  // namespace
}  // namespace ols::test
