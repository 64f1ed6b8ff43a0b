#pragma once

#include <cstddef>

namespace ols {

using Index = std::ptrdiff_t;

}  // namespace ols
