#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace bulkhead {

using Int128 = __int128;
using UInt128 = unsigned __int128;

// As Type.Kind in plan.proto, in the same order.
enum class TypeKind : uint8_t {
  kNull,
  kBoolean,
  kTinyInt,
  kSmallInt,
  kInt,
  kBigInt,
  kLargeInt,
  kDecimal,
  kFloat,
  kDouble,
  kDate,
  kDateTime,
  kTime,
  kString,
  kBinary,
};

// How values lie in an array. Everything but floating point and strings is a signed integer, as `Literal.exact` says.
enum class Lane : uint8_t { kI8, kI16, kI32, kI64, kI128, kF32, kF64, kString };

struct Type {
  TypeKind kind = TypeKind::kNull;
  uint8_t precision = 0;
  uint8_t scale = 0;

  [[nodiscard]] bool is_real() const { return kind == TypeKind::kFloat || kind == TypeKind::kDouble; }
  [[nodiscard]] bool is_string() const { return kind == TypeKind::kString || kind == TypeKind::kBinary; }
  [[nodiscard]] bool is_integral() const { return !is_real() && !is_string(); }
  bool operator==(const Type&) const = default;
};

// The lane in which values cross the engine's edges. It is also DuckDB's layout for the type.
Lane LaneOf(Type type);
size_t LaneBytes(Lane lane);

std::string TypeName(Type type);
// Both throw Error(kInvalid) for what plan.proto does not allow.
Type MakeType(std::string_view kind, uint32_t precision, uint32_t scale);
Int128 ParseInt128(std::string_view digits);

// For exponents up to 38.
Int128 PowerOfTen(uint32_t exponent);

}  // namespace bulkhead
