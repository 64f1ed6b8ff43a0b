// Numbers distinct byte strings in order of first appearance.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "rows/batch.hpp"

namespace ols {

constexpr std::uint64_t kOddHash = 0x9E3779B97F4A7C15;

// Where each of the codes from `first` up to `end` first appears, given that they do so in order.
template <class Code>
std::vector<Index> first_positions(const Code* codes, Index first, Index end) {
  std::vector<Index> positions;
  positions.reserve(end - first);
  for (Index at = 0; first + length(positions) < end; ++at) {
    if (codes[at] == first + length(positions)) positions.push_back(at);
  }
  return positions;
}

class Encoder {
 public:
  // The label's bytes must outlive the encoder.
  [[gnu::always_inline]] std::int32_t code(std::string_view label) {
    const std::int32_t known = find(label);
    if (known >= 0) [[likely]]
      return known;
    return insert(label);
  }

  // -1 for a label that has no code.
  [[nodiscard, gnu::always_inline]] std::int32_t find(std::string_view label) const {
    const Key key = key_of(label);
    for (std::uint64_t at = hash(key, label);; at = (at + 1) & (entries_.size() - 1)) {
      const Entry& entry = entries_[at];
      if (entry.head == key.head && entry.tail == key.tail && entry.size == key.size &&
          (label.size() <= kShort || labels_[entry.code] == label)) [[likely]] {
        return entry.code;
      }
      if (entry.code < 0) return -1;
    }
  }

  [[nodiscard]] const std::vector<std::string_view>& labels() const { return labels_; }

 private:
  // Up to this length, a key determines its label.
  static constexpr std::size_t kShort = 16;
  static constexpr int kFirstBits = 8;

  struct Key {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    std::uint32_t size = UINT32_MAX;
    std::int32_t code = -1;
  };
  using Entry = Key;

  template <class Word>
  static std::uint64_t word(const char* at) {
    Word value;
    std::memcpy(&value, at, sizeof value);
    return value;
  }

  // Overlapping reads from both ends cover every byte without reading past either.
  [[gnu::always_inline]] static Key key_of(std::string_view label) {
    const char* data = label.data();
    const auto size = static_cast<std::uint32_t>(label.size());
    if (size >= 8) return {word<std::uint64_t>(data), word<std::uint64_t>(data + size - 8), size};
    if (size >= 4) return {word<std::uint32_t>(data), word<std::uint32_t>(data + size - 4), size};
    if (size == 0) return {0, 0, 0};
    return {word<std::uint8_t>(data) << 8 | word<std::uint8_t>(data + size / 2),
            word<std::uint8_t>(data + size - 1), size};
  }

  [[nodiscard, gnu::always_inline]] std::uint64_t hash(const Key& key,
                                                       std::string_view label) const {
    const auto mix = [](std::uint64_t sum, std::uint64_t next) {
      return (sum ^ (sum >> 32) ^ next) * kOddHash;
    };
    std::uint64_t sum = mix((key.head + key.size) * kOddHash, key.tail);
    for (std::size_t at = 8; at + 8 < label.size(); at += 8) {
      sum = mix(sum, word<std::uint64_t>(label.data() + at));
    }
    return sum >> (64 - bits_);
  }

  std::int32_t insert(std::string_view label);
  void place(std::int32_t code);

  int bits_ = kFirstBits;
  std::vector<Entry> entries_{std::size_t{1} << kFirstBits};
  std::vector<std::string_view> labels_;
};

}  // namespace ols
