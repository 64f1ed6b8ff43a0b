// Between NumPy's arrays and the core's plain structures.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "numeric/double_double.hpp"
#include "numeric/matrix.hpp"
#include "rows/batch.hpp"
#include "runtime/executor.hpp"

namespace ols::python {

namespace py = pybind11;

// Arrays that Dask has sent between processes may be misaligned, and are then copied.
constexpr int kPacked = static_cast<int>(py::array::c_style) |
                        static_cast<int>(py::detail::npy_api::NPY_ARRAY_ALIGNED_);
using Doubles = py::array_t<double, kPacked | py::array::forcecast>;

// A batch that keeps its arrays alive.
struct HeldBatch : Batch {
  std::vector<py::array> arrays;
};

// Nothing for a dtype that the kernels do not read.
std::optional<Type> type_of(const py::array& array);
// These throw unless the array is readable and has `rows` rows.
Column column_of(const py::array& array, Index rows);
void append_strips(const py::array& array, Index rows, std::vector<Strip>& strips);

// Lets go of the GIL for its lifetime. If the interpreter has ended meanwhile, the thread then
// sleeps until the process does: Python would unwind it through our frames, which aborts.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil(WithoutGil&&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  WithoutGil& operator=(WithoutGil&&) = delete;

 private:
  PyThreadState* state_;
};

// An executor that lets Ctrl-C through.
Executor interruptible(int threads);

// Calls `work(executor)` without the GIL.
template <class Work>
auto released(int threads, const Work& work) {
  const Executor executor = interruptible(threads);
  const WithoutGil release;
  return work(executor);
}

template <class T>
py::array_t<T> to_array(const std::vector<T>& values) {
  py::array_t<T> array(length(values));
  std::ranges::copy(values, array.mutable_data());
  return array;
}

// Takes over the matrix's memory. Double-doubles get a last axis of two.
template <class T>
py::array_t<double> to_array(Matrix<T> matrix) {
  std::vector<py::ssize_t> shape{matrix.rows(), matrix.cols()};
  if (std::is_same_v<T, DoubleDouble>) shape.push_back(2);
  auto held = std::make_unique<Matrix<T>>(std::move(matrix));
  const auto* data = reinterpret_cast<const double*>(held->values().data());
  const py::capsule owner(held.get(), [](void* owned) { delete static_cast<Matrix<T>*>(owned); });
  std::ignore = held.release();
  return py::array_t<double>(shape, data, owner);
}

template <class T>
View<const T> view_of(const Doubles& array) {
  constexpr bool kExtended = std::is_same_v<T, DoubleDouble>;
  if (array.ndim() != (kExtended ? 3 : 2) || (kExtended && array.shape(2) != 2)) {
    throw py::value_error("the array has the wrong number of axes");
  }
  return {reinterpret_cast<const T*>(array.data()), array.shape(0), array.shape(1), array.shape(1),
          1};
}

template <class T = double>
Matrix<T> matrix_of(const Doubles& array) {
  const View<const T> view = view_of<T>(array);
  Matrix<T> matrix(view.rows, view.cols);
  std::copy_n(view.data, view.rows * view.cols, matrix.values().begin());
  return matrix;
}

void bind_rows(py::module_& module);
void bind_encoders(py::module_& module);
void bind_keys(const py::module_& module);
void bind_moments(py::module_& module);
void bind_solution(py::module_& module);
void bind_scores(py::module_& module);
void bind_algebra(py::module_& module);

}  // namespace ols::python
