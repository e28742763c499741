#pragma once

#include <cstdint>
#include <span>

#include "memory/array.h"

// Parquet's encodings of integers.
namespace bulkhead::parquet {

// The hybrid of repeats and bit packing, for levels (uint8_t) and dictionary codes (uint32_t) of `width` bits.
template <class T>
void AppendHybrid(std::span<const T> values, uint32_t width, Array<uint8_t>& out);
// The same for `count` copies of one level.
void AppendRepeat(uint8_t level, size_t count, Array<uint8_t>& out);

// DELTA_BINARY_PACKED, for int32_t and int64_t.
template <class T>
void AppendDeltas(std::span<const T> values, Array<uint8_t>& out);
// About the bits that it takes for each value, from a sample. It needs two values.
template <class T>
double EstimateDeltaBits(std::span<const T> values);

}  // namespace bulkhead::parquet
