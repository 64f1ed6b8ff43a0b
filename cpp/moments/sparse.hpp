#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "moments/moments.hpp"
#include "runtime/executor.hpp"

namespace ols {

// Compressed sparse rows, with ascending and distinct columns in each row.
struct SparseMatrix {
  Index columns;
  std::span<const std::int32_t> starts;
  std::span<const std::int32_t> indices;
  Column values;
};

// Double-double moments of the matrix and a response, at a cost that depends on the nonzeros alone.
// `batch` holds the response, if there is one, and any weights. Returns nothing if a value is
// not finite or needs other units; the dense path deals with those.
std::optional<CrossMoments> accumulate_sparse(const SparseMatrix& matrix, const Batch& batch,
                                              const Executor& executor);

}  // namespace ols
