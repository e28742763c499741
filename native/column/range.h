#pragma once

#include <algorithm>
#include <cstdint>

#include "column/type.h"

namespace bulkhead {

inline constexpr Int128 kInt128Max = static_cast<Int128>(~UInt128{0} >> 1);
inline constexpr Int128 kInt128Min = -kInt128Max - 1;

// Inclusive bounds on integers.
struct Range {
  Int128 min = 0;
  Int128 max = 0;

  template <class T>
  static constexpr Range Of() {
    const Int128 max = kInt128Max >> (128 - 8 * sizeof(T));
    return {-max - 1, max};
  }

  [[nodiscard]] bool empty() const { return min > max; }
  // One less than the number of values.
  [[nodiscard]] UInt128 width() const { return static_cast<UInt128>(max) - static_cast<UInt128>(min); }
  [[nodiscard]] bool Contains(Int128 value) const { return min <= value && value <= max; }
  [[nodiscard]] bool Contains(Range other) const { return min <= other.min && other.max <= max; }
  [[nodiscard]] Range Intersect(Range other) const { return {std::max(min, other.min), std::min(max, other.max)}; }
  [[nodiscard]] Range Hull(Range other) const { return {std::min(min, other.min), std::max(max, other.max)}; }
  bool operator==(const Range&) const = default;
};

// The values that an integral type can hold.
Range RangeOf(Type type);

// The narrowest lane that kernels compute in and that holds the range. kI8 is for truth values.
Lane LaneFor(Range range);

// Tight bounds on `count` integers, at least one.
Range MeasureRange(Lane lane, const void* values, size_t count);

}  // namespace bulkhead
