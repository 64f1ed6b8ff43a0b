#pragma once

#include <stdexcept>

#include "numeric/index.hpp"
#include "numeric/storage.hpp"

namespace ols {

// A window on a matrix that somebody else owns.
template <class T>
struct View {
  T* data;
  Index rows;
  Index cols;
  Index row_step;
  Index col_step;

  T& operator()(Index row, Index col) const { return data[row * row_step + col * col_step]; }
  [[nodiscard]] View block(Index row, Index col, Index height, Index width) const {
    return {data + row * row_step + col * col_step, height, width, row_step, col_step};
  }
  [[nodiscard]] View transposed() const { return {data, cols, rows, col_step, row_step}; }
};

// Row-major, and zero when new.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols) : rows_(rows), cols_(cols), values_(rows * cols) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  T& operator()(Index row, Index col) { return values_[row * cols_ + col]; }
  const T& operator()(Index row, Index col) const { return values_[row * cols_ + col]; }
  T* row(Index index) { return values_.data() + index * cols_; }
  [[nodiscard]] const T* row(Index index) const { return values_.data() + index * cols_; }
  Storage<T>& values() { return values_; }
  [[nodiscard]] const Storage<T>& values() const { return values_; }
  View<T> edit() { return {values_.data(), rows_, cols_, cols_, 1}; }
  [[nodiscard]] View<const T> view() const { return {values_.data(), rows_, cols_, cols_, 1}; }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  Storage<T> values_;
};

template <class T>
Matrix<T> sum_of(View<const T> a, View<const T> b) {
  if (a.rows != b.rows || a.cols != b.cols) throw std::invalid_argument("the shapes do not match");
  Matrix<T> sum(a.rows, a.cols);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) sum(i, j) = a(i, j) + b(i, j);
  }
  return sum;
}

// How `multiply` changes its target. The `lower` forms may leave the strict upper triangle stale.
enum class Update : unsigned char { add, subtract, add_lower, subtract_lower };

inline bool subtracts(Update how) {
  return how == Update::subtract || how == Update::subtract_lower;
}
inline bool only_lower(Update how) {
  return how == Update::add_lower || how == Update::subtract_lower;
}

// target ±= a b'. The reference for the tuned `Multiplier`, and the choice for tiny blocks.
struct PlainMultiplier {
  template <class T>
  void operator()(View<T> target, View<const T> a, View<const T> b, Update how) const {
    for (Index i = 0; i < a.rows; ++i) {
      const Index width = only_lower(how) && i < b.rows ? i + 1 : b.rows;
      for (Index j = 0; j < width; ++j) {
        T sum{};
        for (Index m = 0; m < a.cols; ++m) sum += a(i, m) * b(j, m);
        target(i, j) += subtracts(how) ? -sum : sum;
      }
    }
  }
};

}  // namespace ols
