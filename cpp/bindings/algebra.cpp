// Small dense algebra. A call to BLAS would leave its threads spinning against our next pass.
#include <cmath>

#include "bindings/convert.hpp"
#include "kernels/multiplier.hpp"
#include "numeric/ldlt.hpp"

namespace ols::python {

namespace {

View<const double> strided_view(const py::array_t<double>& array) {
  constexpr Index kSize = sizeof(double);
  if (array.ndim() != 2 || array.strides(0) % kSize != 0 || array.strides(1) % kSize != 0) {
    throw py::value_error("an aligned matrix is needed");
  }
  return {array.data(), array.shape(0), array.shape(1), array.strides(0) / kSize,
          array.strides(1) / kSize};
}

py::array_t<double> product(const py::array_t<double>& a, const py::array_t<double>& b,
                            int threads) {
  const View<const double> left = strided_view(a);
  const View<const double> right = strided_view(b).transposed();
  if (left.cols != right.cols) throw py::value_error("the shapes do not match");
  return to_array(released(threads, [&](const Executor& executor) {
    return Multiplier(executor).product(left, right);
  }));
}

// The root of row' middle row, for each row. A value below `least` times the row's squared length
// is rounding, and gives NaN.
py::array_t<double> standard_errors(const py::array_t<double>& rows,
                                    const py::array_t<double>& middle, double least, int threads) {
  const View<const double> left = strided_view(rows);
  const View<const double> right = strided_view(middle);
  if (left.cols != right.cols || right.rows != right.cols)
    throw py::value_error("the shapes do not match");
  std::vector<double> errors(left.rows);
  released(threads, [&](const Executor& executor) {
    const Matrix<double> half = Multiplier(executor).product(left, right);
    for (Index i = 0; i < left.rows; ++i) {
      double variance = 0;
      double squared_length = 0;
      for (Index j = 0; j < left.cols; ++j) {
        variance += half(i, j) * left(i, j);
        squared_length += left(i, j) * left(i, j);
      }
      errors[i] = variance < least * squared_length ? std::nan("") : std::sqrt(variance);
    }
  });
  return to_array(errors);
}

py::array_t<double> pivots(const Doubles& symmetric, double tolerance, int threads) {
  Matrix<double> lower = matrix_of(symmetric);
  if (lower.rows() != lower.cols()) throw py::value_error("the matrix is not square");
  return to_array(released(threads, [&](const Executor& executor) {
    LDLT<double, Multiplier> factors{Multiplier(executor)};
    return factors.compute(std::move(lower), tolerance).vectorD();
  }));
}

py::array_t<double> add_wide(const Doubles& a, const Doubles& b) {
  const View<const Wide> left = view_of<Wide>(a);
  const View<const Wide> right = view_of<Wide>(b);
  if (left.rows != right.rows || left.cols != right.cols) {
    throw py::value_error("the shapes do not match");
  }
  Matrix<Wide> sum(left.rows, left.cols);
  for (Index at = 0; at < length(sum.values()); ++at)
    sum.values()[at] = left.data[at] + right.data[at];
  return to_array(std::move(sum));
}

}  // namespace

void bind_algebra(py::module_& module) {
  module.def("product", product);
  module.def("standard_errors", standard_errors);
  module.def("pivots", pivots);
  module.def("add_wide", add_wide);
}

}  // namespace ols::python
