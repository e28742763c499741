#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "memory/array.h"

namespace bulkhead {

// Large enough to hide the cost of a gRPC message, small enough that the few queued on the way hold little.
inline constexpr size_t kPieceBytes = size_t{128} << 10;
// What may be queued for one reader: enough to keep it busy while the writer waits for its next CPU slot.
inline constexpr size_t kWindowBytes = 8 * kPieceBytes;

// A longer result goes on as a parcel, whose bytes no event loop sees. Starting one would slow a shorter result.
inline constexpr uint32_t kPiecesBeforeParcel = 4;

// Whole encoded rows: the Rows message of fragment.proto.
struct Piece {
  Array<char> data;
  uint32_t rows = 0;
  uint8_t next_sequence_id = 0;

  // Its share of a window. Constant columns take few bytes, but their pieces must not pile up either.
  [[nodiscard]] size_t weight() const { return std::max(data.size(), kPieceBytes / 16); }
};

}  // namespace bulkhead
