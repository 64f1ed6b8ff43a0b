#include <limits>

#include "moments/merge.hpp"
#include "moments/sparse.hpp"
#include "tests/check.hpp"
#include "tests/sample.hpp"

namespace ols::test {
namespace {

const Executor kThreads(3);

void check_solution(const Sample& sample, const Moments& moments) {
  const Solution solution = solve(moments, sample.model(), kThreads);
  const Matrix<Real> expected = sample.reference(sample.w);
  CHECK(solution.rank == expected.rows() && !solution.needs_exact);
  for (Index j = 0; j < expected.rows(); ++j) {
    CHECK(near(solution.params[j], expected(j, expected.rows()), 1e-11));
    CHECK(near(solution.inverse_diagonal[j] / expected(j, j), 1, 1e-11));
  }
}

TEST(fits_match_the_reference) {
  for (const Sample& sample : {Sample(9, 1), Sample(257, 7), Sample(700, 97),
                               Sample(999, 2, {3, 4}), Sample(40'001, 3, {40, 2, 5})}) {
    for (const bool exact : {false, true}) {
      check_solution(sample,
                     accumulate(sample.layout, sample.batch(0, sample.rows), exact, kThreads));
    }
  }
}

TEST(moments_of_parts_add) {
  const Sample sample(6000, 2, {5, 3});
  const auto part = [&](Index first, Index rows) {
    return accumulate(sample.layout, sample.batch(first, rows), false, kThreads);
  };
  const Recoding swap{{4, 3, 2, 1, 0}, {0, 1, 2}};
  const Moments there_and_back = relabelled(relabelled(part(0, 100), {5, 3}, swap), {5, 3}, swap);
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
  const Moments moments = accumulate(sample.layout, sample.batch(0, sample.rows), false, kThreads);
  const Solution solution = solve(moments, sample.model(), kThreads);
  CHECK(solution.rank == 3 && std::isnan(solution.params[3]) && !solution.needs_exact);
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
  CHECK(accumulate(sample.layout, batch, false, kThreads).tally.used == sample.rows - 2);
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
