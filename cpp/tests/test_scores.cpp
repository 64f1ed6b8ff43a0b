#include "scores/evaluate.hpp"
#include "scores/project.hpp"
#include "scores/replicates.hpp"
#include "scores/residual_shape.hpp"
#include "scores/sandwich.hpp"
#include "scores/second_gram.hpp"
#include "tests/check.hpp"
#include "tests/sample.hpp"

namespace ols::test {
namespace {

const Executor kThreads(3);

// Runs `test` with a second pass in double, and then in double-double.
template <class Test>
void in_both_precisions(const Test& test) {
  const Sample sample(30'011, 2, {4, 3});
  const Batch batch = sample.batch(0, sample.rows);
  Solution solution =
      solve(accumulate(sample.layout, batch, true, kThreads), sample.model(), kThreads);
  test(sample, SecondPass(solution, batch), double{});
  solution.sensitive = true;
  solution = refined(solution, second_gram({solution, batch}, kThreads), kThreads);
  test(sample, SecondPass(solution, batch), DoubleDouble{});
}

TEST(residuals_leverages_and_scores_match_the_reference) {
  in_both_precisions([](const Sample& sample, const SecondPass& second, auto real) {
    Matrix<double> out(6, sample.rows);
    influence(second, 1e4, {out.row(0), out.row(1), out.row(2), out.row(3), out.row(4), out.row(5)},
              kThreads);
    const Matrix<Real> table = sample.reference(sample.w);
    Real squares = 0;
    Real first_group = 0;
    for (Index at = 0; at < sample.rows; ++at) {
      const std::vector<Real> x = sample.row(at);
      Real residual = sample.y[at];
      Real leverage = 0;
      for (Index i = 0; i < length(x); ++i) {
        residual -= x[i] * table(i, length(x));
        for (Index j = 0; j < length(x); ++j) leverage += sample.w[at] * x[i] * table(i, j) * x[j];
      }
      CHECK(near(out(1, at), residual, 1e-12) && near(out(2, at) / leverage, 1, 1e-11));
      const Real score = sample.w[at] * residual;
      squares += score * score / (1 - leverage);
      first_group += sample.codes[1][at] == 0 && sample.codes[0][at] == 2 ? score : 0;
    }
    CHECK(near(row_products(second, Adjustment::leverage, {}, {}, kThreads).sums(0, 0).hi, squares,
               1e-12));
    const auto totals =
        group_totals<decltype(real)>(second, {column_of(sample.codes[1], Type::i8), 3}, kThreads);
    CHECK(near(rounded(totals(0, sample.layout.dense() + 2)), first_group, 1e-10));
  });
}

TEST(robust_errors_match_the_reference) {
  in_both_precisions([](const Sample& sample, const SecondPass& second, auto /*real*/) {
    const Matrix<Real> table = sample.reference(sample.w);
    const Index k = table.rows();
    std::vector<Real> variances(k);
    for (Index at = 0; at < sample.rows; ++at) {
      const std::vector<Real> x = sample.row(at);
      Real residual = sample.y[at];
      for (Index i = 0; i < k; ++i) residual -= x[i] * table(i, k);
      for (Index j = 0; j < k; ++j) {
        const Real change =
            std::inner_product(x.begin(), x.end(), table.row(j), Real{}) * sample.w[at] * residual;
        variances[j] += change * change;
      }
    }
    const RowProducts products = row_products(second, Adjustment::none, {}, {}, kThreads);
    const Matrix<DoubleDouble> twice = sum_of(products.sums.view(), products.sums.view());
    const Matrix<double> meat = in_basis(second.solution, twice.view(), true, kThreads);
    const std::vector<double> errors =
        standard_errors(second.solution.inverse_r().view(), meat.view(), false, kThreads);
    for (Index j = 0; j < k; ++j) CHECK(near(errors[j] / std::sqrt(2 * variances[j]), 1, 1e-11));
  });
}

TEST(a_prediction_needs_no_response) {
  in_both_precisions([](const Sample& sample, const SecondPass& second, auto /*real*/) {
    Batch batch = sample.batch(0, 100);
    batch.numbers.back() = strip_of(kAbsent);
    batch.codes.back() = kAbsent;
    const RowForm fitted = RowForm::fitted(second.solution);
    std::vector<double> out(batch.rows);
    evaluate({second.solution, batch}, {{&fitted, 1, out.data()}}, kThreads);
    for (Index at = 0; at < batch.rows; ++at) {
      const std::vector<Real> x = sample.row(at);
      CHECK(near(out[at],
                 std::inner_product(x.begin(), x.end() - 2, second.solution.params.begin(), Real{}),
                 1e-13));
    }
  });
}

TEST(plain_numbers_are_projected_without_tiles) {
  const Sample sample(5000, 3);
  Batch batch = sample.batch(0, sample.rows);
  batch.weights.reset();
  const Solution solution =
      solve(accumulate(sample.layout, batch, false, kThreads), sample.model(), kThreads);
  batch.numbers.back() = strip_of(kAbsent);
  const RowForm fitted = RowForm::fitted(solution);
  std::vector<double> out(batch.rows);
  CHECK(project_rows({solution, batch}, {&fitted, 1, out.data()}, kThreads));
  const std::vector<Real> x = sample.row(4999);
  CHECK(near(out.back(), std::inner_product(x.begin(), x.end(), solution.params.begin(), Real{}),
             1e-13));
}

TEST(residual_statistics_follow_their_definitions) {
  const ResidualShape shape = residual_shape(std::vector{1.0, 5.0, 1.0, 1.0});
  CHECK(shape.mean == 2 && shape.variance == 3 && near(shape.skewness, 2 / std::sqrt(3.0), 1e-15));
  CHECK(near(shape.kurtosis, 7.0 / 3, 1e-15) && near(shape.durbin_watson, 8.0 / 7, 1e-15));
  // Dense enough for parabolas, and with a value past the range of erfc in float64.
  std::vector<double> values = Sample(700'001, 1).y;
  values[0] = -20;
  std::ranges::sort(values);
  Real sum = 0;
  for (Index i = 0; i < length(values); ++i) {
    const Real z = (values[i] - 20) / std::sqrt(Real{2});
    const Real weight = Real{2} * (i + Real{0.5}) / length(values);
    sum -= 1 + weight * std::log(std::erfc(-z) / 2) + (2 - weight) * std::log(std::erfc(z) / 2);
  }
  CHECK(near(anderson_darling(values, 20, 1), sum, 1e-7));
}

TEST(replicates_match_refits) {
  in_both_precisions([](const Sample& sample, const SecondPass& second, auto real) {
    const std::vector<double> reversed(sample.w.rbegin(), sample.w.rend());
    std::vector<double> without_a_level = sample.w;
    for (Index at = 0; at < sample.rows; ++at) without_a_level[at] *= sample.codes[1][at] != 2;
    const auto sums = replicate_products<decltype(real)>(
        second, {column_of(reversed, Type::f64), column_of(without_a_level, Type::f64)}, kThreads);
    const ReplicateShifts result = solve_replicates(second.solution, sums.view(), kThreads);
    const Matrix<Real> expected = sample.reference(reversed);
    const Matrix<double> inverse_r = second.solution.inverse_r();
    const Index k = expected.rows();
    CHECK(result.lost[0].empty() && result.lost[1].size() == 1 && result.lost[1][0][k - 1] == 1);
    for (Index j = 0; j < k; ++j) {
      const double shift =
          std::inner_product(inverse_r.row(j), inverse_r.row(j) + k, result.shifts.row(0), 0.0);
      CHECK(near(second.solution.params[j] + shift, expected(j, k), 1e-11));
    }
  });
}

}  // namespace
}  // namespace ols::test
