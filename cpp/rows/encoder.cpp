#include "rows/encoder.hpp"

#include <stdexcept>

namespace ols {

std::int32_t Encoder::insert(std::string_view label) {
  if (labels_.size() >= INT32_MAX) throw std::length_error("too many distinct values");
  labels_.push_back(label);
  const auto code = static_cast<std::int32_t>(labels_.size() - 1);
  // A small table is kept nearly empty, since every collision is a mispredicted branch.
  const std::size_t spread = labels_.size() < 512 ? 16 : 2;
  if (spread * labels_.size() > entries_.size()) {
    entries_.assign(std::size_t{1} << ++bits_, Entry{});
    for (std::int32_t earlier = 0; earlier < code; ++earlier) place(earlier);
  }
  place(code);
  return code;
}

void Encoder::place(std::int32_t code) {
  Key key = key_of(labels_[code]);
  std::uint64_t at = hash(key, labels_[code]);
  while (entries_[at].code >= 0) at = (at + 1) & (entries_.size() - 1);
  key.code = code;
  entries_[at] = key;
}

}  // namespace ols
