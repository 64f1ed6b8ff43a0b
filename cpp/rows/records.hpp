#pragma once

#include <string_view>

#include "numeric/index.hpp"

namespace ols {

// The number of records in delimited text that ends with a newline, or -1 unless each has exactly
// `fields` fields, none is empty, and quotes stand only around whole fields. A reader that skips
// unwanted fields checks none of this, and would shift or merge rows in silence.
Index regular_records(std::string_view text, char separator, Index fields);

}  // namespace ols
