#include "column/type.h"

#include <algorithm>
#include <array>

#include "common/error.h"

namespace bulkhead {
namespace {

constexpr uint32_t kMaxPrecision = 38;
constexpr uint32_t kMaxFractionDigits = 6;

constexpr std::array<std::string_view, 15> kKindNames = {"NULL",   "BOOLEAN",  "TINYINT", "SMALLINT", "INT",
                                                         "BIGINT", "LARGEINT", "DECIMAL", "FLOAT",    "DOUBLE",
                                                         "DATE",   "DATETIME", "TIME",    "STRING",   "BINARY"};

constexpr std::array<std::string_view, 5> kPackedKindNames = {"ARRAY", "MAP", "STRUCT", "BITMAP", "HLL"};

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxPrecision + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

}  // namespace

Lane LaneOf(Type type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
    case TypeKind::kTinyInt:
      return Lane::kI8;
    case TypeKind::kSmallInt:
      return Lane::kI16;
    case TypeKind::kNull:
    case TypeKind::kInt:
    case TypeKind::kDate:
      return Lane::kI32;
    case TypeKind::kBigInt:
    case TypeKind::kDateTime:
    case TypeKind::kTime:
      return Lane::kI64;
    case TypeKind::kLargeInt:
      return Lane::kI128;
    case TypeKind::kDecimal:
      if (type.precision <= 4) return Lane::kI16;
      if (type.precision <= 9) return Lane::kI32;
      return type.precision <= 18 ? Lane::kI64 : Lane::kI128;
    case TypeKind::kFloat:
      return Lane::kF32;
    case TypeKind::kDouble:
      return Lane::kF64;
    default:
      return Lane::kString;
  }
}

size_t LaneBytes(Lane lane) {
  constexpr std::array<size_t, 8> kBytes = {1, 2, 4, 8, 16, 4, 8, 16};
  return kBytes[static_cast<size_t>(lane)];
}

std::string TypeName(Type type) {
  std::string name(kKindNames[static_cast<size_t>(type.kind)]);
  if (type.kind != TypeKind::kDecimal) return name;
  return name + "(" + std::to_string(type.precision) + "," + std::to_string(type.scale) + ")";
}

Type MakeType(std::string_view kind, uint32_t precision, uint32_t scale) {
  const auto* found = std::find(kKindNames.begin(), kKindNames.end(), kind);
  if (found == kKindNames.end() && std::ranges::count(kPackedKindNames, kind) > 0) return {TypeKind::kBinary};
  if (found == kKindNames.end()) throw Error(ErrorKind::kInvalid, "Unknown type " + std::string(kind));
  const Type type{static_cast<TypeKind>(found - kKindNames.begin()), static_cast<uint8_t>(precision),
                  static_cast<uint8_t>(scale)};
  const bool has_fraction = type.kind == TypeKind::kDateTime || type.kind == TypeKind::kTime;
  const bool allowed = type.kind == TypeKind::kDecimal
                           ? precision >= 1 && precision <= kMaxPrecision && scale <= precision
                           : precision == 0 && scale <= (has_fraction ? kMaxFractionDigits : 0);
  if (!allowed) throw Error(ErrorKind::kInvalid, "Bad precision or scale for type " + std::string(kind));
  return type;
}

Int128 ParseInt128(std::string_view digits) {
  const bool negative = digits.starts_with('-');
  const std::string_view magnitude = digits.substr(negative ? 1 : 0);
  Int128 value = 0;
  bool bad = magnitude.empty();
  for (const char digit : magnitude) {
    bad = bad || digit < '0' || digit > '9' || __builtin_mul_overflow(value, 10, &value) ||
          __builtin_add_overflow(value, negative ? '0' - digit : digit - '0', &value);
  }
  if (bad) throw Error(ErrorKind::kInvalid, "Not a 128-bit integer: " + std::string(digits.substr(0, 50)));
  return value;
}

Int128 PowerOfTen(uint32_t exponent) { return kPowersOfTen.at(exponent); }

}  // namespace bulkhead
