#pragma once

#include <cstddef>
#include <cstdint>

namespace bulkhead::parquet {

inline constexpr size_t kMaxVarintBytes = 10;

// Returns the end of what it wrote.
inline uint8_t* WriteVarint(uint8_t* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<uint8_t>(value | 0x80);
  *out++ = static_cast<uint8_t>(value);
  return out;
}

inline uint64_t ToZigzag(int64_t value) {
  return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
}
inline int64_t FromZigzag(uint64_t zigzag) { return static_cast<int64_t>(zigzag >> 1 ^ (0 - (zigzag & 1))); }

}  // namespace bulkhead::parquet
