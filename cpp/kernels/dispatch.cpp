#include "kernels/dispatch.hpp"

#include <atomic>
#include <stdexcept>

namespace ols {

extern const Kernels baseline_kernels;
#ifdef __x86_64__
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;
#endif

namespace {

std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> found;
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    found.push_back(&avx512_kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    found.push_back(&avx2_kernels);
  }
#endif
  found.push_back(&baseline_kernels);
  return found;
}

std::atomic<const Kernels*>& chosen() {
  static std::atomic<const Kernels*> current = supported().front();
  return current;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Kernels* candidate : supported()) names.emplace_back(candidate->name);
  return names;
}

void use_instruction_set(const std::string& name) {
  std::string offered;
  for (const Kernels* candidate : supported()) {
    if (name == candidate->name) {
      chosen() = candidate;
      return;
    }
    offered += std::string(offered.empty() ? "" : ", ") + candidate->name;
  }
  throw std::invalid_argument("this processor has no instruction set '" + name + "'; choose from " +
                              offered);
}

const Kernels& kernels() { return *chosen().load(std::memory_order_relaxed); }

}  // namespace ols
