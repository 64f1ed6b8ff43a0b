#pragma once

#include "scores/second_pass.hpp"

namespace ols {

// The lower triangle of Z'WZ for Z = X L⁻ᵀ, summed from the rows. It would be the diagonal D if the
// factorization were exact; `refined` removes what is left.
Matrix<double> second_gram(const SecondPass& second, const Executor& executor);

}  // namespace ols
