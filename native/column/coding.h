#pragma once

#include <cstdint>

#include "column/type.h"

namespace bulkhead {

// What small unsigned codes stand for: entries of a table, or else the integers base + code * step.
struct Coding {
  // Offsets also fit a signed 32-bit lane.
  static constexpr uint32_t kMaxDomain = 0x7fffffff;

  // Every code is below it. 0 when there are no codes.
  uint32_t domain = 0;
  uint32_t code_bytes = 4;
  bool last_is_null = false;

  int64_t base = 0;
  int64_t step = 1;

  const void* table = nullptr;
  Lane table_lane = Lane::kString;
  // Set when any entry of the table may be NULL.
  const uint8_t* table_valid = nullptr;
  // The table stays at its address, unchanged, until the query ends.
  bool table_is_permanent = false;
  // Each code point of the table's strings is one byte.
  bool table_is_ascii = false;

  [[nodiscard]] bool nullable() const { return last_is_null || table_valid != nullptr; }
};

// `lane` is the table's, or any integer lane that holds the offsets' values. NULL's code gives `base`.
void DecodeValues(const Coding& coding, const void* codes, size_t count, Lane lane, void* out);

// Returns `out`, or null when the coding has no NULL.
const uint8_t* DecodeValidity(const Coding& coding, const void* codes, size_t count, uint8_t* out);

// out[i] = values[positions[i]], for values of 1, 2, 4, 8 or 16 bytes and positions of 1, 2 or 4.
void Gather(const void* values, size_t value_bytes, const void* positions, uint32_t position_bytes, size_t count,
            void* out);

}  // namespace bulkhead
