// Rows in the caller's memory, which is never written to.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <vector>

#include "kernels/kernels.hpp"

namespace ols {

enum class WeightRule : std::uint8_t { not_negative, whole };

// Stands for a column that is not given. Tiles hold zeros in its place.
constexpr Column kAbsent{nullptr, 0, Type::f64};

inline bool is_absent(Column column) { return column.data == nullptr; }

struct Batch {
  Index rows = 0;
  // The numeric sources, in the order that `ColumnLayout` describes.
  // A prediction may leave out those that it does not depend on: see `kAbsent`.
  std::vector<Strip> numbers;
  // One column per factor. A code outside [0, levels) is missing.
  std::vector<Column> codes;
  std::optional<Column> weights;
  // Bytes of 0 or 1. Rows outside the subset are not even checked.
  std::optional<Column> subset;
  WeightRule weight_rule = WeightRule::not_negative;
  bool drop_missing = false;
};

enum class Fault : std::uint8_t { missing, infinite, bad_weight };

// Columns count the numeric sources, then the factors.
struct BadValue : std::exception {
  BadValue(Fault fault_found, Index in_column, Index in_row)
      : fault(fault_found), column(in_column), row(in_row) {}
  [[nodiscard]] const char* what() const noexcept override { return "a value cannot be used"; }

  Fault fault;
  Index column;
  Index row;
};

constexpr Index size_of(Type type) {
  switch (type) {
    case Type::i8:
    case Type::u8:
      return 1;
    case Type::i16:
    case Type::u16:
      return 2;
    case Type::f32:
    case Type::i32:
    case Type::u32:
      return 4;
    default:
      return 8;
  }
}

inline Column from_row(Column column, Index row) {
  return {column.data + row * column.stride, column.stride, column.type};
}

inline Strip from_row(Strip strip, Index row) {
  return {from_row(strip.first, row), strip.count, strip.step, strip.end};
}

inline Strip strip_of(Column column) { return {column, 1, 0, nullptr}; }

template <class Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

}  // namespace ols
