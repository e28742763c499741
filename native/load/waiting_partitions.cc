#include "load/waiting_partitions.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/limits.h"
#include "memory/array.h"

namespace bulkhead::load {
namespace {

// Twice what a load may touch. Files of any more reach the FE at once, which then ends the load.
constexpr size_t kMaxPartitions = 8192;
// The disk is taken by the page.
constexpr size_t kLeastPieceBytes = 4096;

size_t Aligned(size_t bytes) { return (bytes + sizeof(Int128) - 1) / sizeof(Int128) * sizeof(Int128); }

// A piece has each column's values, its validity, and the bytes of its long strings.
size_t ValuesBytes(Type type, size_t rows) { return Aligned(rows * LaneBytes(LaneOf(type))); }

}  // namespace

bool WaitingPartitions::Add(const std::string& partition, const Run& run, std::span<const uint32_t> rows) {
  if (context_.Allowance(0) == kNoMemoryLimit) return false;
  std::unique_lock lock(mutex_);
  if (partitions_.size() >= kMaxPartitions && !partitions_.contains(partition)) return false;
  for (size_t first = 0; first < rows.size(); first += kBatchRows) {
    lock.unlock();
    context_.Checkpoint();
    Piece piece = Store(run, rows.subspan(first, std::min<size_t>(kBatchRows, rows.size() - first)));
    const size_t bytes = std::max(piece.bytes.size(), kLeastPieceBytes);
    lock.lock();
    Waiting& waiting = partitions_[partition];
    waiting.pieces.push_back(std::move(piece));
    waiting.bytes += bytes;
    bytes_ += bytes;
  }
  return true;
}

bool WaitingPartitions::TakeLargest(size_t max_bytes, const TakeRows& take) {
  std::unique_lock lock(mutex_);
  if (bytes_ <= max_bytes) return false;
  const auto largest = std::ranges::max_element(partitions_, {}, [](const auto& entry) { return entry.second.bytes; });
  const Waiting waiting = std::move(partitions_.extract(largest).mapped());
  bytes_ -= waiting.bytes;
  lock.unlock();
  for (const Piece& piece : waiting.pieces) Load(piece, take);
  return true;
}

WaitingPartitions::Piece WaitingPartitions::Store(const Run& run, std::span<const uint32_t> rows) {
  Array<uint8_t> bytes(context_.memory());
  for (uint32_t column = 0; column < types_.size(); ++column) {
    const size_t start = bytes.size();
    const size_t values_bytes = ValuesBytes(types_[column], rows.size());
    bytes.Extend(values_bytes + Aligned(rows.size()));
    std::fill(&bytes[start], bytes.end(), 1);
    run.Gather(column, rows, &bytes[start], &bytes[start + values_bytes]);
    for (size_t row = 0; types_[column].is_string() && row < rows.size(); ++row) {
      const auto text = LoadUnaligned<StringRef>(&bytes[start + row * sizeof(StringRef)]);
      if (!text.is_inline()) std::memcpy(bytes.Extend(text.size()), text.data(), text.size());
    }
    const size_t padding = Aligned(bytes.size()) - bytes.size();
    std::fill_n(bytes.Extend(padding), padding, 0);
  }
  Piece piece{static_cast<uint32_t>(rows.size()), context_.TakeSpillSpace(bytes.size())};
  piece.bytes.Write(0, {bytes.data(), bytes.size()});
  return piece;
}

void WaitingPartitions::Load(const Piece& piece, const TakeRows& take) {
  context_.Checkpoint();
  const Buffer bytes(context_.memory(), piece.bytes.size());
  piece.bytes.Read(0, {bytes.data(), bytes.size()});
  std::vector<FlatColumn> columns;
  columns.reserve(types_.size());
  size_t at = 0;
  for (const Type type : types_) {
    uint8_t* values = bytes.data() + at;
    columns.push_back({values, values + ValuesBytes(type, piece.rows)});
    at += ValuesBytes(type, piece.rows) + Aligned(piece.rows);
    for (StringRef& text : std::span(reinterpret_cast<StringRef*>(values), type.is_string() ? piece.rows : 0)) {
      if (text.is_inline()) continue;
      text.SetAddress(reinterpret_cast<uintptr_t>(bytes.data() + at));
      at += text.size();
    }
    at = Aligned(at);
  }
  take(columns, piece.rows);
}

}  // namespace bulkhead::load
