#include "fragment/mysql_encoder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/hash.h"

namespace bulkhead::mysql {
namespace {

// Three bytes of length, then the sequence id.
constexpr size_t kHeaderBytes = 4;
constexpr uint32_t kMaxPayloadBytes = 0xffffff;
constexpr char kTextNull = '\xfb';
// A binary row starts with a zero byte and a map of its NULLs, whose first two bits are unused.
constexpr size_t kFirstNullBit = 8 + 2;

// Frames the payload that follows the first header's place, moving it apart if it needs more than one packet.
// A full packet says that another follows, so the last may be empty.
char* Frame(char* start, size_t payload_bytes) {
  const size_t full_packets = payload_bytes / kMaxPayloadBytes;
  for (size_t i = full_packets; i > 0; --i) {
    const auto size = static_cast<uint32_t>(std::min<size_t>(payload_bytes - i * kMaxPayloadBytes, kMaxPayloadBytes));
    char* header = start + i * (kHeaderBytes + kMaxPayloadBytes);
    std::memmove(header + kHeaderBytes, start + kHeaderBytes + i * kMaxPayloadBytes, size);
    StoreUnaligned(header, size);
  }
  StoreUnaligned(start, static_cast<uint32_t>(std::min<size_t>(payload_bytes, kMaxPayloadBytes)));
  return start + (full_packets + 1) * kHeaderBytes + payload_bytes;
}

class Encoder final : public RowEncoder {
 public:
  Encoder(const std::vector<Type>& types, Protocol protocol, MemoryAccountPtr memory)
      : sizer_(types),
        prefix_bytes_(protocol == Protocol::kBinary ? (kFirstNullBit + types.size() + 7) / 8 : 0),
        memory_(std::move(memory)),
        piece_{Array<char>(memory_)} {
    for (const Type type : types) cells_.push_back({CellWriterFor(type, protocol), type.scale});
  }

  uint32_t Append(std::span<const FlatColumn> columns, uint32_t first, uint32_t end) override {
    Array<char>& data = piece_.data;
    const size_t fixed_bytes = prefix_bytes_ + cells_.size() * kMaxCellBytes;
    uint32_t row = first;
    for (; row < end && !full(); ++row) {
      const size_t most_bytes = fixed_bytes + sizer_.RowBytes(columns, row);
      char* start = data.Extend(most_bytes + (most_bytes / kMaxPayloadBytes + 1) * kHeaderBytes);
      char* payload = start + kHeaderBytes;
      data.Resize(Frame(start, WritePayload(payload, columns, row) - payload) - data.data());
    }
    piece_.rows += row - first;
    return row;
  }

  // A little short, so that the row that fills it seldom doubles the array.
  [[nodiscard]] bool full() const override { return piece_.data.size() >= kPieceBytes - kPieceBytes / 16; }

  Piece Finish() override {
    Piece next{Array<char>(memory_, full() ? kPieceBytes : 0)};
    next.data.Resize(0);
    return std::exchange(piece_, std::move(next));
  }

 private:
  struct Cell {
    CellWriter write;
    uint32_t scale;
  };

  char* WritePayload(char* payload, std::span<const FlatColumn> columns, uint32_t row) const {
    char* out = std::fill_n(payload, prefix_bytes_, 0);
    for (size_t i = 0; i < columns.size(); ++i) {
      const FlatColumn& column = columns[i];
      if (column.valid == nullptr || column.valid[row] != 0) {
        out = cells_[i].write(out, column.values, row, cells_[i].scale);
      } else if (prefix_bytes_ == 0) {
        *out++ = kTextNull;
      } else {
        payload[(kFirstNullBit + i) / 8] |= static_cast<char>(1 << ((kFirstNullBit + i) % 8));
      }
    }
    return out;
  }

  const StringSizer sizer_;
  const size_t prefix_bytes_;
  const MemoryAccountPtr memory_;
  std::vector<Cell> cells_;
  Piece piece_;
};

}  // namespace

std::unique_ptr<RowEncoder> NewEncoder(const std::vector<Type>& types, Protocol protocol, MemoryAccountPtr memory) {
  return std::make_unique<Encoder>(types, protocol, std::move(memory));
}

void NumberPackets(Piece& piece, uint8_t first_sequence_id) {
  uint8_t id = first_sequence_id;
  for (char* header = piece.data.begin(); header < piece.data.end();) {
    const uint32_t payload_bytes = LoadUnaligned<uint32_t>(header) & kMaxPayloadBytes;
    header[kHeaderBytes - 1] = static_cast<char>(id++);
    header += kHeaderBytes + payload_bytes;
  }
  piece.next_sequence_id = id;
}

}  // namespace bulkhead::mysql
