#include <cstdio>

#include "kernels/dispatch.hpp"
#include "tests/check.hpp"

int main() {
  int failures = 0;
  for (const std::string& target : ols::instruction_sets()) {
    ols::use_instruction_set(target);
    for (const auto& [name, test] : ols::test::registry()) {
      try {
        test();
      } catch (const std::exception& error) {
        std::printf("FAILED %s on %s: %s\n", name, target.c_str(), error.what());
        ++failures;
      }
    }
    std::printf("%s: ran %zu tests\n", target.c_str(), ols::test::registry().size());
  }
  return failures == 0 ? 0 : 1;
}
