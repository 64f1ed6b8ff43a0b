#include "rows/key_index.hpp"

#include <charconv>
#include <optional>
#include <stdexcept>
#include <utility>

namespace ols {

namespace {

std::optional<std::int64_t> whole_number(std::string_view text) {
  if (text == "0") return 0;
  if (text.starts_with('0') || text.starts_with("-0")) return {};
  std::int64_t number = 0;
  const char* first = text.data();
  const char* last = first + text.size();
  const auto [end, problem] = std::from_chars(first, last, number);
  if (problem != std::errc{} || end != last) return {};
  return number;
}

}  // namespace

std::int32_t KeyIndex::next_code() {
  if (size_ >= INT32_MAX) throw std::length_error("too many distinct keys");
  return static_cast<std::int32_t>(size_++);
}

void KeyIndex::reserve(Index count, std::uint64_t end) {
  constexpr std::uint64_t kMostSparsity = 32;
  if (size_ == 0 && end <= kMostSparsity * count) direct_ = Storage<std::int32_t>(end);
}

std::int32_t KeyIndex::add(std::int64_t key) {
  if (is_direct(key)) {
    if (direct_[key] == 0) direct_[key] = next_code() + 1;
    return direct_[key] - 1;
  }
  Entry& entry = numbers_[place_of(key)];
  if (entry.code >= 0) return entry.code;
  const std::int32_t code = next_code();
  entry = {key, code};
  if (3 * ++hashed_ > 2 * length(numbers_)) {
    const Storage<Entry> old = std::exchange(numbers_, Storage<Entry>(std::size_t{1} << ++bits_));
    for (const Entry& each : old) {
      if (each.code >= 0) numbers_[place_of(each.key)] = each;
    }
  }
  return code;
}

std::int32_t KeyIndex::add(std::string_view key) {
  if (const auto number = whole_number(key)) return add(*number);
  if (const std::int32_t known = encoder_.find(key); known >= 0) return text_codes_[known];
  encoder_.code(texts_.emplace_back(key));
  return text_codes_.emplace_back(next_code());
}

std::int32_t KeyIndex::find(std::string_view key) const {
  if (const auto number = whole_number(key)) return find(*number);
  const std::int32_t known = encoder_.find(key);
  return known < 0 ? -1 : text_codes_[known];
}

}  // namespace ols
