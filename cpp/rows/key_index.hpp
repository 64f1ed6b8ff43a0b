// Codes for keys, in order of first appearance, across any number of chunks.
//
// A key is a whole number or a text. Text that spells a whole number in the shortest way is that
// number, so 7 and "7" are one key, while "07" is another. Adding n keys takes O(n) time.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "numeric/storage.hpp"
#include "rows/encoder.hpp"

namespace ols {

class KeyIndex {
 public:
  KeyIndex() = default;
  // A copy's encoder would point into the original's texts.
  KeyIndex(const KeyIndex&) = delete;
  KeyIndex(KeyIndex&&) = delete;
  KeyIndex& operator=(const KeyIndex&) = delete;
  KeyIndex& operator=(KeyIndex&&) = delete;
  ~KeyIndex() = default;

  // For an empty index: about `count` keys are to come, whose whole numbers lie below `end`.
  void reserve(Index count, std::uint64_t end);
  std::int32_t add(std::int64_t key);
  std::int32_t add(std::string_view key);
  // -1 for a key that was never added.
  [[nodiscard]] std::int32_t find(std::int64_t key) const {
    return is_direct(key) ? direct_[key] - 1 : numbers_[place_of(key)].code;
  }
  [[nodiscard]] std::int32_t find(std::string_view key) const;
  // A large table misses the cache on every key, unless it is told what comes next.
  void expect(std::int64_t key) const {
    __builtin_prefetch(is_direct(key) ? static_cast<const void*>(&direct_[key])
                                      : &numbers_[hash(key)]);
  }

  [[nodiscard]] Index size() const { return size_; }

 private:
  struct Entry {
    std::int64_t key = 0;
    std::int32_t code = -1;
  };
  static constexpr int kFirstBits = 4;

  [[nodiscard]] bool is_direct(std::int64_t key) const {
    return static_cast<std::uint64_t>(key) < direct_.size();
  }
  [[nodiscard]] std::uint64_t hash(std::int64_t key) const {
    const std::uint64_t mixed = static_cast<std::uint64_t>(key) * kOddHash;
    return (mixed ^ (mixed >> 32)) * kOddHash >> (64 - bits_);
  }
  // Linear probing: where the key is, or would go.
  [[nodiscard]] std::uint64_t place_of(std::int64_t key) const {
    std::uint64_t at = hash(key);
    while (numbers_[at].code >= 0 && numbers_[at].key != key) at = (at + 1) & (numbers_.size() - 1);
    return at;
  }
  std::int32_t next_code();

  Index size_ = 0;
  int bits_ = kFirstBits;
  Storage<Entry> numbers_ = Storage<Entry>(std::size_t{1} << kFirstBits);
  Index hashed_ = 0;
  // One more than the code of each small number, or zero.
  Storage<std::int32_t> direct_;
  std::deque<std::string> texts_;
  Encoder encoder_;
  // For each of the encoder's labels.
  std::vector<std::int32_t> text_codes_;
};

}  // namespace ols
