#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "column/range.h"

// Each operator gives Apply, for operands whose bounds rule out an overflow; Checked, which returns false on one;
// and Bounds of the result, empty when even 128 bits may not hold it.
namespace bulkhead::integer {

// For operators that are monotonic in each operand while the other stays fixed.
template <class Operator>
struct BoundedByCorners {
  static std::optional<Range> Bounds(Range left, Range right) {
    Range bounds{kInt128Max, kInt128Min};
    for (const Int128 a : {left.min, left.max}) {
      for (const Int128 b : {right.min, right.max}) {
        Int128 corner = 0;
        if (!Operator::Checked(corner, a, b)) return std::nullopt;
        bounds = bounds.Hull({corner, corner});
      }
    }
    return bounds;
  }
};

struct Add : BoundedByCorners<Add> {
  static constexpr bool kDivides = false;
  static auto Apply(auto left, auto right) { return left + right; }
  static bool Checked(auto& out, auto left, auto right) { return !__builtin_add_overflow(left, right, &out); }
};

struct Subtract : BoundedByCorners<Subtract> {
  static constexpr bool kDivides = false;
  static auto Apply(auto left, auto right) { return left - right; }
  static bool Checked(auto& out, auto left, auto right) { return !__builtin_sub_overflow(left, right, &out); }
};

struct Multiply : BoundedByCorners<Multiply> {
  static constexpr bool kDivides = false;
  static auto Apply(auto left, auto right) { return left * right; }
  static bool Checked(auto& out, auto left, auto right) { return !__builtin_mul_overflow(left, right, &out); }
};

// Divides numbers below 2^31 by multiplying, which SIMD can do.
struct Reciprocal {
  explicit Reciprocal(uint32_t by)
      : divisor(by),
        shift(31 + std::bit_width(by - 1)),
        factor(static_cast<uint32_t>(((uint64_t{1} << shift) + by - 1) / by)) {}
  [[nodiscard]] uint32_t Divide(uint32_t value) const {
    return static_cast<uint32_t>(uint64_t{value} * factor >> shift);
  }

  uint32_t divisor;
  uint32_t shift;
  uint32_t factor;
};

// Dividing operators take a zero divisor as 1; their node makes that row NULL.
template <bool kRounds>
struct Divide {
  static constexpr bool kDivides = true;

  template <class T>
  static T Apply(T left, T right) {
    if (right == 0) return left;
    const T quotient = left / right;
    if (!kRounds) return quotient;
    // Negative magnitudes, because the least integer has no positive one.
    const T remainder = left - quotient * right;
    const T over = remainder < 0 ? remainder : -remainder;
    const T whole = right < 0 ? right : -right;
    if (over > whole - over) return quotient;
    return (left < 0) == (right < 0) ? quotient + 1 : quotient - 1;
  }

  template <class T>
  static bool Checked(T& out, T left, T right) {
    if (right == -1) return !__builtin_sub_overflow(T{0}, left, &out);
    out = Apply(left, right);
    return true;
  }

  static uint32_t FromQuotient(uint32_t left, uint32_t right, uint32_t quotient) {
    return quotient + (kRounds && 2 * (left - quotient * right) >= right ? 1 : 0);
  }

  static std::optional<Range> Bounds(Range left, Range right) {
    if (right.min > 0 || right.max < 0) return BoundedByCorners<Divide>::Bounds(left, right);
    return Multiply::Bounds(left, {right.min < 0 ? -1 : 0, 1});
  }
};

struct Modulo {
  static constexpr bool kDivides = true;

  template <class T>
  static T Apply(T left, T right) {
    return right == 0 || right == -1 ? 0 : left % right;
  }

  template <class T>
  static bool Checked(T& out, T left, T right) {
    out = Apply(left, right);
    return true;
  }

  static uint32_t FromQuotient(uint32_t left, uint32_t right, uint32_t quotient) { return left - quotient * right; }

  static std::optional<Range> Bounds(Range left, Range right) {
    const Int128 largest = std::max({right.max > 0 ? right.max - 1 : 0, right.min < 0 ? -(right.min + 1) : 0});
    return left.Hull({0, 0}).Intersect({-largest, largest});
  }
};

// Ignores its right operand.
struct Absolute {
  static constexpr bool kDivides = false;
  static auto Apply(auto left, auto /*right*/) { return left < 0 ? -left : left; }
  static bool Checked(auto& out, auto left, auto /*right*/) {
    return !__builtin_mul_overflow(left, left < 0 ? -1 : 1, &out);
  }
  static std::optional<Range> Bounds(Range left, Range /*right*/) {
    if (left.min == kInt128Min) return std::nullopt;
    return Range{0, std::max(-left.min, left.max)};
  }
};

}  // namespace bulkhead::integer
