#pragma once

#include "numeric/double_double.hpp"
#include "numeric/matrix.hpp"
#include "runtime/executor.hpp"

namespace ols {

void add_multiple(DoubleDouble factor, const DoubleDouble* source, Index count,
                  DoubleDouble* target);

// target ±= a b', on the tuned kernel. T is double or DoubleDouble. Blocks of zeros are skipped, so
// a NaN that meets only zeros may not show in the result.
class Multiplier {
 public:
  explicit Multiplier(const Executor& executor) : executor_(executor) {}

  template <class T>
  void operator()(View<T> target, View<const T> a, View<const T> b, Update how) const;

  template <class T>
  [[nodiscard]] Matrix<T> product(View<const T> a, View<const T> b) const {
    Matrix<T> result(a.rows, b.rows);
    (*this)(result.edit(), a, b, Update::add);
    return result;
  }

 private:
  Executor executor_;
};

}  // namespace ols
