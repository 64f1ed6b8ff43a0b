#pragma once

#include <cstddef>

namespace ols {

using Index = std::ptrdiff_t;

constexpr Index kCacheLine = 64;

}  // namespace ols
