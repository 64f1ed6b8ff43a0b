#include <random>

#include "kernels/multiplier.hpp"
#include "numeric/ldlt.hpp"
#include "tests/check.hpp"

namespace ols::test {
namespace {

// Whole numbers, so that every product below is exact.
template <class T>
Matrix<T> whole_numbers(Index rows, Index cols) {
  std::mt19937 random(rows * cols);
  Matrix<T> matrix(rows, cols);
  for (T& value : matrix.values()) value = T{static_cast<double>(random() % 19) - 9};
  return matrix;
}

template <class T>
void check_multiplier() {
  for (const auto& [m, n, depth] :
       {std::array<Index, 3>{1, 1, 1}, {40, 9, 1}, {17, 33, 9}, {131, 101, 300}}) {
    const Matrix<T> a = whole_numbers<T>(m, depth);
    const Matrix<T> b = whole_numbers<T>(depth, n);
    Matrix<T> difference(m, n);
    PlainMultiplier{}(difference.edit(), a.view(), b.view().transposed(), Update::add);
    Multiplier{Executor(2)}(difference.edit(), a.view(), b.view().transposed(), Update::subtract);
    for (const T value : difference.values()) CHECK(rounded(value) == 0);
  }
}

TEST(the_tuned_product_is_the_plain_one) {
  check_multiplier<double>();
  check_multiplier<DoubleDouble>();
}

TEST(double_double_keeps_what_double_loses) {
  const DoubleDouble near_one = DoubleDouble{1} + DoubleDouble{0x1p-40};
  CHECK((near_one * near_one - DoubleDouble{1} - DoubleDouble{0x1p-39}).hi == 0x1p-80);
  CHECK(std::abs((DoubleDouble{1} / DoubleDouble{3} * DoubleDouble{3} - DoubleDouble{1}).hi) <
        1e-31);
}

template <class T>
void check_factorization(double tolerance) {
  constexpr Index kSize = 45;
  Matrix<T> columns = whole_numbers<T>(kSize, 200);
  for (Index row = 0; row < 200; ++row) columns(30, row) = columns(3, row) - columns(17, row);
  const Multiplier multiply{Executor(1)};
  const Matrix<T> gram = multiply.product(columns.view(), columns.view());
  LDLT<T, Multiplier> factors(multiply);
  factors.compute(gram, tolerance);
  CHECK(factors.info() == FactorInfo::rank_deficient && factors.rank() == kSize - 1);
  CHECK(!factors.kept(30) && factors.rcond() > 1e-4 && factors.rcond() < 1);
  const std::vector<T> solved = factors.solve({gram.row(40), gram.row(40) + kSize});
  for (Index j = 0; j < kSize; ++j) {
    CHECK(std::abs(rounded(solved[j] - T{j == 40 ? 1.0 : 0.0})) < tolerance);
  }
}

TEST(ldlt_drops_the_later_dependent_column) {
  check_factorization<double>(1e-13);
  check_factorization<DoubleDouble>(1e-28);
}

}  // namespace
}  // namespace ols::test
