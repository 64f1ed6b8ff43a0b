#include <string>

#include "rows/key_index.hpp"
#include "tests/check.hpp"

namespace ols::test {
namespace {

TEST(keys_keep_their_codes_as_the_index_grows) {
  KeyIndex index;
  const auto number = [](std::int64_t at) { return INT64_MAX - (at << 32); };
  const auto text = [](std::int64_t at) { return "household number " + std::to_string(at); };
  for (std::int64_t at = 0; at < 20'000; ++at) {
    CHECK(index.add(number(at)) == 2 * at && index.add(text(at)) == 2 * at + 1);
  }
  for (std::int64_t at = 0; at < 20'000; ++at) {
    CHECK(index.find(number(at)) == 2 * at && index.add(text(at)) == 2 * at + 1);
  }
  CHECK(index.size() == 40'000 && index.find(1) == -1 && index.find(text(-1)) == -1);
}

TEST(text_is_a_number_only_in_its_shortest_spelling) {
  KeyIndex index;
  CHECK(index.add(7) == 0 && index.add(0) == 1 && index.add(-7) == 2);
  CHECK(index.find("7") == 0 && index.find("0") == 1 && index.find("-7") == 2);
  for (const char* other : {"07", "-0", "+7", "7.0", "7 ", "", "-", "18446744073709551623"}) {
    CHECK(index.find(other) == -1);
  }
}

}  // namespace
}  // namespace ols::test
