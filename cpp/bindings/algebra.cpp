// Small dense algebra. A call to BLAS would leave its threads spinning against our next pass.
#include "bindings/convert.hpp"
#include "kernels/multiplier.hpp"
#include "scores/sandwich.hpp"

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

py::array_t<double> errors(const py::array_t<double>& loadings, const py::array_t<double>& meat,
                           bool turned, int threads) {
  const View<const double> left = strided_view(loadings);
  const View<const double> right = strided_view(meat);
  return to_array(released(threads, [&](const Executor& executor) {
    return standard_errors(left, right, turned, executor);
  }));
}

}  // namespace

void bind_algebra(py::module_& module) {
  module.def("product", product);
  module.def("standard_errors", errors);
  module.def("variance_floor", [](const py::array_t<double>& meat, bool turned) {
    return variance_floor(strided_view(meat), turned);
  });
  module.def("rank_of_meat", [](const Solution& solution, const Doubles& meat, int threads) {
    Matrix<double> copy = matrix_of(meat);
    if (copy.rows() != copy.cols()) throw py::value_error("the meat is not square");
    const MeatRank rank = released(threads, [&](const Executor& executor) {
      return rank_of_meat(solution, std::move(copy), executor);
    });
    return py::make_tuple(rank.strong, rank.zero);
  });
  module.def("add_extended", [](const Doubles& a, const Doubles& b) {
    return to_array(sum_of(view_of<DoubleDouble>(a), view_of<DoubleDouble>(b)));
  });
}

}  // namespace ols::python
