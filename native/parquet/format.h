#pragma once

#include <cstdint>

#include "column/type.h"

// The enumerations of parquet.thrift, as far as we use them.
namespace bulkhead::parquet {

enum class Physical : uint8_t {
  kBoolean = 0,
  kInt32 = 1,
  kInt64 = 2,
  kFloat = 4,
  kDouble = 5,
  kBytes = 6,
  kFixedBytes = 7,
};
enum class Encoding : uint8_t { kPlain = 0, kOldDictionary = 2, kRle = 3, kDelta = 5, kDictionary = 8 };
enum class Codec : uint8_t { kNone = 0, kSnappy = 1, kZstd = 6 };
enum class PageType : uint8_t { kData = 0, kDictionary = 2 };

// What a footer says of a flat column's chunk. Its numbers need not be among those above.
struct ChunkForm {
  Physical physical = Physical::kBoolean;
  Codec codec = Codec::kNone;
  bool is_optional = true;
};

// Parquet has no 128-bit integer, so a LARGEINT is its digits. A wide DECIMAL is 16 bytes, the highest first.
inline Physical PhysicalOf(Type type) {
  if (type.kind == TypeKind::kBoolean) return Physical::kBoolean;
  if (type.kind == TypeKind::kLargeInt || type.is_string()) return Physical::kBytes;
  const Lane lane = LaneOf(type);
  if (type.is_real()) return lane == Lane::kF32 ? Physical::kFloat : Physical::kDouble;
  if (lane == Lane::kI128) return Physical::kFixedBytes;
  return lane == Lane::kI64 ? Physical::kInt64 : Physical::kInt32;
}

inline Int128 SwapBytes(Int128 value) {
  return static_cast<Int128>(UInt128{__builtin_bswap64(static_cast<uint64_t>(value))} << 64 |
                             __builtin_bswap64(static_cast<uint64_t>(value >> 64)));
}

}  // namespace bulkhead::parquet
