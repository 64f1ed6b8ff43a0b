#include "scores/directions.hpp"
#include "scores/evaluate.hpp"
#include "scores/replicates.hpp"
#include "scores/sandwich.hpp"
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
  test(sample, Scoring(solution, batch), double{});
  solution.sensitive = true;
  refine(solution, direction_products({solution, batch}, kThreads), kThreads);
  test(sample, Scoring(solution, batch), Wide{});
}

TEST(residuals_leverages_and_scores_match_the_reference) {
  in_both_precisions([](const Sample& sample, const Scoring& scoring, auto real) {
    Matrix<double> out(6, sample.rows);
    influence(scoring, 1e4,
              {out.row(0), out.row(1), out.row(2), out.row(3), out.row(4), out.row(5)}, kThreads);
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
    CHECK(near(row_products(scoring, Adjustment::leverage, {}, {}, kThreads).sums(0, 0).hi, squares,
               1e-12));
    const auto totals =
        group_totals<decltype(real)>(scoring, {column_of(sample.codes[1], Type::i8), 3}, kThreads);
    CHECK(near(rounded(totals(0, sample.layout.dense() + 2)), first_group, 1e-10));
  });
}

TEST(replicates_match_refits) {
  in_both_precisions([](const Sample& sample, const Scoring& scoring, auto real) {
    const std::vector<double> reversed(sample.w.rbegin(), sample.w.rend());
    std::vector<double> without_a_level = sample.w;
    for (Index at = 0; at < sample.rows; ++at) without_a_level[at] *= sample.codes[1][at] != 2;
    const auto sums = replicate_products<decltype(real)>(
        scoring, {column_of(reversed, Type::f64), column_of(without_a_level, Type::f64)}, kThreads);
    const ReplicateShifts result = solve_replicates(scoring.solution, sums.view(), kThreads);
    const Matrix<Real> expected = sample.reference(reversed);
    const Matrix<double> inverse_root = scoring.solution.inverse_root();
    const Index k = expected.rows();
    CHECK(result.failures == std::vector<Index>{-1, k - 1});
    for (Index j = 0; j < k; ++j) {
      const double shift = std::inner_product(inverse_root.row(j), inverse_root.row(j) + k,
                                              result.shifts.row(0), 0.0);
      CHECK(near(scoring.solution.params[j] + shift, expected(j, k), 1e-11));
    }
  });
}

}  // namespace
}  // namespace ols::test
