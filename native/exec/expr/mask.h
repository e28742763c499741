#pragma once

#include <cstdint>

// A mask is a byte a row, 0 or 1, for up to kBatchRows rows. Truth values and validity are masks too.
namespace bulkhead {

// kBatchRows of zeros or of ones.
const uint8_t* UniformMask(bool value);

// Writes `left & right` to `out` and returns it. A null mask stands for all ones, and then nothing is written.
const uint8_t* IntersectMasks(const uint8_t* left, const uint8_t* right, uint32_t count, uint8_t* out);

uint32_t CountMask(const uint8_t* mask, uint32_t count);

// Lists the positions of the ones, and returns how many there are. May write 8 entries past them.
uint32_t MaskToPositions(const uint8_t* mask, uint32_t count, uint16_t* positions);

}  // namespace bulkhead
