#include <utility>

#include "column/block_encoder.h"
#include "column/chunk.h"
#include "common/limits.h"

namespace bulkhead {

void Chunk::Add(std::shared_ptr<const Block> block) {
  rows += block->header.rows;
  memory_bytes += block->storage.size();
  blocks.push_back(std::move(block));
}

ChunkBuilder::ChunkBuilder(Type type, MemoryAccountPtr scratch, MemoryAccountPtr owner)
    : scratch_(std::move(scratch)),
      owner_(std::move(owner)),
      encoder_(type.is_string() ? NewStringEncoder(type, kBlockRows, kBlockStringBytes, scratch_)
                                : NewNumberEncoder(type, kBlockRows, scratch_)) {
  chunk_.type = type;
}

ChunkBuilder::~ChunkBuilder() = default;

void ChunkBuilder::Append(FlatColumn column, uint32_t rows) {
  const Lane lane = LaneOf(chunk_.type);
  while (true) {
    const uint32_t taken = encoder_->Append(column, lane, rows);
    if (taken == rows) return;
    chunk_.Add(encoder_->Finish(owner_));
    column.values = static_cast<const uint8_t*>(column.values) + taken * LaneBytes(lane);
    if (column.valid != nullptr) column.valid += taken;
    rows -= taken;
  }
}

size_t ChunkBuilder::bytes() const { return chunk_.memory_bytes + encoder_->bytes(); }

ChunkPtr ChunkBuilder::Finish() {
  if (encoder_->rows() > 0) chunk_.Add(encoder_->Finish(owner_));
  Chunk empty;
  empty.type = chunk_.type;
  return std::make_shared<const Chunk>(std::exchange(chunk_, empty));
}

}  // namespace bulkhead
