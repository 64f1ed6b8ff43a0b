#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "numeric/index.hpp"

namespace ols {

constexpr Index kCacheLine = 64;

constexpr Index ceil_div(Index count, Index unit) { return (count + unit - 1) / unit; }
constexpr Index round_up(Index count, Index unit) { return ceil_div(count, unit) * unit; }

// Uninitialized scratch space that starts on a cache line.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  // Aligned by hand: an aligned `new` costs as much as a tenth of a tiny fit.
  explicit Buffer(Index size)
      : size_(size), storage_(size > 0 ? new T[size + kCacheLine / sizeof(T)] : nullptr) {
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.get());
    data_ = storage_.get() + (-address % kCacheLine) / sizeof(T);
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* data() const { return data_; }
  T& operator[](Index index) const { return data_[index]; }
  void clear() { std::fill_n(data_, size_, T{}); }

 private:
  Index size_ = 0;
  std::unique_ptr<T[]> storage_;
  T* data_ = nullptr;
};

template <class T>
Buffer<T> zeroed(Index size) {
  Buffer<T> buffer(size);
  buffer.clear();
  return buffer;
}

}  // namespace ols
