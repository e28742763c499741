#pragma once

#include <cstdint>
#include <memory>

#include "column/coding.h"
#include "column/flat_column.h"
#include "column/range.h"
#include "memory/buffer.h"

namespace bulkhead {

// Rows of one column, as the kernels read them: codes, or plain values when `coding.domain` is 0.
// Every row holds a readable value within `range`, a NULL one too, so kernels can compute first and mask afterwards.
struct BlockView {
  const void* data = nullptr;
  Coding coding;
  // Of plain values. FLOAT is held as kF64.
  Lane lane = Lane::kI64;
  const uint8_t* valid = nullptr;
  bool has_nulls = false;
  // Of integral values.
  Range range;

  [[nodiscard]] size_t row_bytes() const { return coding.domain > 0 ? coding.code_bytes : LaneBytes(lane); }
};

// The lane of values that are kept without codes.
Lane PlainLane(Type type, Range range);

// A view of at least one plain value, with measured bounds. NULL rows must hold readable values too.
BlockView ViewOfPlain(FlatColumn column, Lane lane, uint32_t rows);

// Everything about a stored block but its contents. It is written to disk as it is.
struct BlockHeader {
  Range range;
  int64_t step = 1;
  // Of the dictionary's strings that are not inline.
  uint64_t heap_bytes = 0;
  uint32_t rows = 0;
  // 0 for plain values.
  uint32_t domain = 0;
  uint32_t has_nulls = 0;
  uint32_t is_ascii = 0;
};
static_assert(sizeof(BlockHeader) == 64, "it has no padding");

// Where each part of a block lies in its storage: rows, then validity or the dictionary, then the strings' bytes.
struct BlockLayout {
  BlockLayout(Type type, const BlockHeader& header);

  Lane lane;
  uint32_t code_bytes;
  size_t rows_bytes;
  size_t extra_offset;
  size_t heap_offset;
  size_t total_bytes;
};

// A block that owns its memory. Whoever makes it fills `storage`; after that it is immutable.
struct Block : BlockView {
  Block(Type type, const BlockHeader& block_header, const MemoryAccountPtr& owner);

  BlockHeader header;
  BlockLayout layout;
  Buffer storage;
};

}  // namespace bulkhead
