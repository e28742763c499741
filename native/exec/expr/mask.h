#pragma once

#include <cstdint>

#include "common/simd.h"

// A mask is a byte a row, 0 or 1, for up to kBatchRows rows. Truth values and validity are masks too.
namespace bulkhead {

// kBatchRows of zeros or of ones.
const uint8_t* UniformMask(bool value);

// For loops that need the ones which a null mask stands for.
inline const uint8_t* MaskOrOnes(const uint8_t* mask) { return mask == nullptr ? UniformMask(true) : mask; }

// Writes `left & right` to `out` and returns it. A null mask stands for all ones, and then nothing is written.
const uint8_t* IntersectMasks(const uint8_t* left, const uint8_t* right, uint32_t count, uint8_t* out);

// Writes `valid` to `out` and returns it, less the rows whose divisor is zero.
template <class T>
const uint8_t* WithoutZeroDivisors(const uint8_t* valid, const T* divisors, uint32_t count, uint8_t* out) {
  const auto usable = [](T divisor, uint8_t is_valid) { return is_valid & (divisor != 0 ? 1 : 0); };
  Map(count, out, usable, divisors, MaskOrOnes(valid));
  return out;
}

uint32_t CountMask(const uint8_t* mask, uint32_t count);

// Lists the positions of the ones, and returns how many there are. May write 8 entries past them.
uint32_t MaskToPositions(const uint8_t* mask, uint32_t count, uint16_t* positions);

}  // namespace bulkhead
