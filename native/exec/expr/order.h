#pragma once

#include <bit>
#include <cstdint>
#include <limits>

// SQL's order differs from IEEE's: NaN equals NaN and is above every other number.
namespace bulkhead {

template <class T>
bool IsEqual(const T& left, const T& right) {
  return left == right;
}

template <class T>
bool IsLess(const T& left, const T& right) {
  return left < right;
}

// NOLINTBEGIN(misc-redundant-expression): only NaN differs from itself, and this form vectorises.
inline bool IsEqual(double left, double right) { return (left == right) | ((left != left) & (right != right)); }
inline bool IsLess(double left, double right) { return (left == left) & !(left >= right); }
// NOLINTEND(misc-redundant-expression)

inline constexpr uint64_t kSignBit = uint64_t{1} << 63;

// An unsigned number that is equal for equal values, and ordered as they are.
inline uint64_t OrderedBits(double value) {
  const double canonical =
      IsLess(std::numeric_limits<double>::infinity(), value) ? std::numeric_limits<double>::quiet_NaN() : value + 0.0;
  const auto bits = std::bit_cast<uint64_t>(canonical);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

inline double FromOrderedBits(uint64_t bits) {
  return std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit : ~bits);
}

}  // namespace bulkhead
