#pragma once

#include <string>
#include <vector>

#include "kernels/kernels.hpp"

namespace ols {

// The instruction sets that this processor runs, fastest first.
std::vector<std::string> instruction_sets();

// Throws std::invalid_argument for a name that is not among `instruction_sets()`.
void use_instruction_set(const std::string& name);

const Kernels& kernels();

}  // namespace ols
