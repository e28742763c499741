#pragma once

#include <cstdint>

namespace bulkhead {

// Borrowed values of one column, in the lane that LaneOf gives for its type.
struct FlatColumn {
  const void* values = nullptr;
  // A byte a row: 1, or 0 for NULL, where the value is arbitrary. Null when no row is NULL.
  const uint8_t* valid = nullptr;
};

}  // namespace bulkhead
