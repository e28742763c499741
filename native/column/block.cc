#include "column/block.h"

#include <cstring>

#include "column/lanes.h"

namespace bulkhead {
namespace {

uint32_t CodeBytes(uint32_t domain) {
  if (domain <= 1U << 8) return 1;
  return domain <= 1U << 16 ? 2 : 4;
}

size_t ExtraBytes(Type type, const BlockHeader& header) {
  if (type.is_string()) return header.domain * sizeof(StringRef);
  return header.domain == 0 && header.has_nulls != 0 ? header.rows : 0;
}

}  // namespace

Lane PlainLane(Type type, Range range) {
  if (type.is_string()) return Lane::kString;
  if (type.is_real()) return Lane::kF64;
  return std::max(LaneFor(range), Lane::kI64);
}

BlockView ViewOfPlain(FlatColumn column, Lane lane, uint32_t rows) {
  BlockView view;
  view.data = column.values;
  view.lane = lane;
  view.has_nulls = column.valid != nullptr && std::memchr(column.valid, 0, rows) != nullptr;
  if (view.has_nulls) view.valid = column.valid;
  if (IsIntegerLane(lane)) view.range = MeasureRange(lane, column.values, rows);
  return view;
}

BlockLayout::BlockLayout(Type type, const BlockHeader& header)
    : lane(PlainLane(type, header.range)),
      code_bytes(CodeBytes(header.domain)),
      rows_bytes(header.rows * (header.domain > 0 ? code_bytes : LaneBytes(lane))),
      extra_offset((rows_bytes + 15) / 16 * 16),
      heap_offset(extra_offset + ExtraBytes(type, header)),
      total_bytes(heap_offset + header.heap_bytes) {}

Block::Block(Type type, const BlockHeader& block_header, const MemoryAccountPtr& owner)
    : header(block_header), layout(type, header), storage(owner, layout.total_bytes) {
  std::fill(storage.data() + layout.rows_bytes, storage.data() + layout.extra_offset, 0);
  data = storage.data();
  lane = layout.lane;
  has_nulls = header.has_nulls != 0;
  range = header.range;
  if (header.domain == 0) {
    if (has_nulls) valid = storage.data() + layout.extra_offset;
    return;
  }
  coding.domain = header.domain;
  coding.code_bytes = layout.code_bytes;
  coding.last_is_null = has_nulls;
  coding.base = static_cast<int64_t>(range.min);
  coding.step = header.step;
  coding.table_is_ascii = header.is_ascii != 0;
  if (type.is_string()) coding.table = storage.data() + layout.extra_offset;
}

}  // namespace bulkhead
