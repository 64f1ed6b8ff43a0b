#pragma once

#include <cstddef>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ols {

// Asks for huge pages for large arrays. First touching small ones can cost more than the work.
template <class T>
struct Allocator {
  using value_type = T;
  static constexpr std::size_t kHugePage = std::size_t{2} << 20;

  Allocator() = default;
  template <class Other>
  explicit Allocator(const Allocator<Other>& /*other*/) {}
  bool operator==(const Allocator&) const = default;

  static bool is_large(std::size_t count) { return count >= kHugePage * 5 / 8 / sizeof(T); }

  static T* allocate(std::size_t count) {
    if (!is_large(count)) return static_cast<T*>(::operator new(count * sizeof(T)));
    const std::size_t bytes = (count * sizeof(T) + kHugePage - 1) / kHugePage * kHugePage;
    void* memory = ::operator new(bytes, std::align_val_t{kHugePage});
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }

  static void deallocate(T* memory, std::size_t count) {
    if (!is_large(count)) return ::operator delete(memory);
    ::operator delete(memory, std::align_val_t{kHugePage});
  }
};

template <class T>
using Storage = std::vector<T, Allocator<T>>;

}  // namespace ols
