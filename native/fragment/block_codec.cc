#include "fragment/block_codec.h"

#include <cstring>
#include <deque>
#include <utility>

#include "column/chunk.h"
#include "common/error.h"
#include "common/limits.h"

namespace bulkhead {
namespace {

FlatColumn From(FlatColumn column, Type type, uint32_t first) {
  return {static_cast<const char*>(column.values) + first * LaneBytes(LaneOf(type)),
          column.valid == nullptr ? nullptr : column.valid + first};
}

class BlockPieceEncoder final : public RowEncoder {
 public:
  BlockPieceEncoder(const std::vector<Type>& types, MemoryAccountPtr memory)
      : types_(types), sizer_(types), memory_(std::move(memory)) {
    for (const Type type : types) builders_.emplace_back(type, memory_, memory_);
  }

  uint32_t Append(std::span<const FlatColumn> columns, uint32_t first, uint32_t end) override {
    uint32_t row = first;
    for (size_t string_bytes = 0; row < end && string_bytes < kPieceBytes; ++row) {
      string_bytes += sizer_.RowBytes(columns, row);
    }
    for (size_t i = 0; i < columns.size(); ++i) builders_[i].Append(From(columns[i], types_[i], first), row - first);
    rows_ += row - first;
    return row;
  }

  [[nodiscard]] bool full() const override {
    size_t bytes = 0;
    for (const ChunkBuilder& builder : builders_) bytes += builder.bytes();
    return bytes >= kPieceBytes || rows_ > kBlockRows - kBatchRows;
  }

  Piece Finish() override {
    Piece piece{Array<char>(memory_), std::exchange(rows_, 0)};
    if (piece.rows == 0) return piece;
    for (ChunkBuilder& builder : builders_) {
      SerializeChunk(*builder.Finish(), [&](std::span<const uint8_t> bytes) {
        std::memcpy(piece.data.Extend(bytes.size()), bytes.data(), bytes.size());
      });
    }
    return piece;
  }

 private:
  const std::vector<Type> types_;
  const StringSizer sizer_;
  const MemoryAccountPtr memory_;
  std::deque<ChunkBuilder> builders_;
  uint32_t rows_ = 0;
};

}  // namespace

std::unique_ptr<RowEncoder> NewBlockEncoder(const std::vector<Type>& types, MemoryAccountPtr memory) {
  return std::make_unique<BlockPieceEncoder>(types, std::move(memory));
}

RowGroup DecodeBlocks(const Piece& piece, const std::vector<Type>& types, const MemoryAccountPtr& memory) {
  std::span<const char> rest(piece.data.data(), piece.data.size());
  const auto read = [&](std::span<uint8_t> bytes) {
    std::memcpy(bytes.data(), rest.data(), bytes.size());
    rest = rest.subspan(bytes.size());
  };
  RowGroup group{piece.rows, {}};
  bool rows_agree = true;
  for (const Type type : types) {
    group.columns.push_back(DeserializeChunk(type, rest.size(), read, memory));
    rows_agree = rows_agree && group.columns.back()->rows == piece.rows;
  }
  if (!rows_agree || !rest.empty()) throw Error(ErrorKind::kBadData, "A sender's rows do not fit their exchange");
  return group;
}

}  // namespace bulkhead
