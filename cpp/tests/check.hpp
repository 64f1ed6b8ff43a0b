// A test is a function that runs once on each instruction set.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace ols::test {

inline std::vector<std::pair<const char*, void (*)()>>& registry() {
  static std::vector<std::pair<const char*, void (*)()>> tests;
  return tests;
}

inline void check(bool passed, const char* text, int line) {
  if (!passed) throw std::logic_error("line " + std::to_string(line) + ": " + text);
}

inline bool near(long double actual, long double expected, long double tolerance) {
  return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

}  // namespace ols::test

#define CHECK(...) ols::test::check((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define TEST(name)                                                                        \
  void name();                                                                            \
  const bool registered_##name = (ols::test::registry().emplace_back(#name, name), true); \
  void name()
