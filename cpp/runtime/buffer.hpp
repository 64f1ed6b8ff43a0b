#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "numeric/index.hpp"
#include "numeric/storage.hpp"

namespace ols {

constexpr Index ceil_div(Index count, Index unit) { return (count + unit - 1) / unit; }
constexpr Index round_up(Index count, Index unit) { return ceil_div(count, unit) * unit; }

// Uninitialized scratch space that starts on a cache line.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  // Aligned by hand: an aligned `new` costs as much as a tenth of a tiny fit.
  explicit Buffer(Index size) : size_(size) {
    if (size == 0) return;
    const std::size_t count = size + kCacheLine / sizeof(T);
    storage_ = {Allocator<T>::allocate(count), Release{count}};
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.get());
    data_ = storage_.get() + (-address % kCacheLine) / sizeof(T);
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* data() const { return data_; }
  T& operator[](Index index) const { return data_[index]; }
  void clear() { std::fill_n(data_, size_, T{}); }

 private:
  struct Release {
    std::size_t count;
    void operator()(T* memory) const { Allocator<T>::deallocate(memory, count); }
  };

  Index size_ = 0;
  std::unique_ptr<T, Release> storage_{nullptr, Release{0}};
  T* data_ = nullptr;
};

template <class T>
Buffer<T> zeroed(Index size) {
  Buffer<T> buffer(size);
  buffer.clear();
  return buffer;
}

}  // namespace ols
