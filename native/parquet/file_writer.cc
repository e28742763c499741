#include "parquet/file_writer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "column/lanes.h"

namespace bulkhead::parquet {
namespace {

constexpr std::array<uint8_t, 4> kMagic{'P', 'A', 'R', '1'};
// src/be/cache/parquet/footer.ts reads it.
constexpr const char* kChecksumsProperty = "bulkhead.chunk_crc32";

// The order of packed bytes is not that of their values, so a nested column has no bounds.
ColumnStats NestedStats(FlatColumn column, uint32_t rows) {
  ColumnBounds bounds;
  uint32_t nulls = 0;
  for (uint32_t first = 0; first < rows; ++first) {
    const uint32_t end =
        column.valid == nullptr ? rows : std::find(column.valid + first, column.valid + rows, 0) - column.valid;
    if (end > first) bounds.Add(std::span(ValuesOf<StringRef>(column) + first, end - first));
    nulls += end < rows ? 1 : 0;
    first = end;
  }
  return {.null_count = nulls, .sketch = bounds.Finish(nulls).sketch};
}

}  // namespace

size_t FileWriter::WorkingBytes(size_t rows, size_t string_bytes, size_t longest_string_bytes) {
  // zstd's tables, and a page of numbers before and after it.
  constexpr size_t kFixedBytes = size_t{4} << 20;
  // A value, its code, and its share of a dictionary.
  constexpr size_t kRowBytes = 64;
  const size_t page_bytes = std::min(string_bytes, Dictionary::kMaxStringBytes + longest_string_bytes);
  return kFixedBytes + rows * kRowBytes + 3 * page_bytes;
}

RowGroupWriter::RowGroupWriter(std::vector<Column> columns, WriteBytes write, Crc32 crc32, WorkContext& context)
    : columns_(std::move(columns)),
      chunks_(
          [this, write = std::move(write), crc32](std::span<const uint8_t> bytes) {
            checksum_ = crc32(checksum_, bytes);
            write(bytes);
          },
          context),
      shredder_(context) {
  for (const Column& column : columns_) {
    leaves_.push_back(LeavesOf(column.name, column.nested ? *column.nested : NestedType{.type = column.type}));
  }
}

WrittenRowGroup RowGroupWriter::Write(uint32_t rows, const ColumnAt& column_at) {
  WrittenRowGroup group{.stats = {rows, {}}};
  for (uint32_t index = 0; index < columns_.size(); ++index) {
    const FlatColumn column = column_at(index);
    const NestedType* nested = columns_[index].nested.get();
    for (const Leaf& leaf : leaves_[index]) {
      const Levels levels =
          nested != nullptr ? shredder_.Shred(*nested, leaf, column, rows) : Levels(column.valid, rows);
      checksum_ = 0;
      WrittenChunk chunk = chunks_.Write(leaf.type, nested != nullptr ? shredder_.values() : column.values, levels);
      group.chunks.push_back({std::move(chunk), levels.size(), checksum_});
    }
    group.stats.columns.push_back(nested != nullptr ? NestedStats(column, rows) : group.chunks.back().written.stats);
  }
  return group;
}

FileWriter::FileWriter(std::vector<Column> columns, WriteBytes write, Crc32 crc32, WorkContext& context)
    : write_(std::move(write)), crc32_(crc32), groups_(std::move(columns), write_, crc32, context) {
  for (const std::vector<Leaf>& leaves : groups_.leaves()) leaf_count_ += leaves.size();
  Write(kMagic);
}

RowGroupStats FileWriter::AddRowGroup(WrittenRowGroup group) {
  const uint64_t start = summary_.size_bytes;
  row_groups_.Record([&] {
    uint64_t uncompressed_bytes = 0;
    row_groups_.List(1, ThriftWriter::kStruct, leaf_count_);
    auto chunk = group.chunks.begin();
    for (const std::vector<Leaf>& leaves : groups_.leaves()) {
      for (const Leaf& leaf : leaves) {
        const auto& [written, count, checksum] = *chunk++;
        for (int shift = 28; shift >= 0; shift -= 4) chunk_checksums_ += "0123456789abcdef"[checksum >> shift & 15];
        WriteChunkMetadata(row_groups_, leaf, written, count, summary_.size_bytes);
        summary_.size_bytes += written.layout.stored_bytes;
        uncompressed_bytes += written.layout.uncompressed_bytes;
      }
    }
    row_groups_.I64(2, uncompressed_bytes);
    row_groups_.I64(3, group.stats.row_count);
    row_groups_.I64(5, start);
    row_groups_.I64(6, summary_.size_bytes - start);
  });
  rows_ += group.stats.row_count;
  ++row_group_count_;
  return std::move(group.stats);
}

FileSummary FileWriter::Finish() {
  ThriftWriter footer;
  footer.Record([&] {
    footer.I32(1, 1);
    WriteSchema(footer, groups_.columns());
    footer.I64(3, rows_);
    footer.List(4, ThriftWriter::kStruct, row_group_count_);
    footer.Append(row_groups_);
    footer.List(5, ThriftWriter::kStruct, 1);
    footer.Record([&] {
      footer.Binary(1, kChecksumsProperty);
      footer.Binary(2, chunk_checksums_);
    });
    // Java's reader distrusts the bounds of strings unless this has the usual form.
    footer.Binary(6, "bulkhead version 1.0.0 (build 0)");
    // Each column's bounds are in the order of its type.
    footer.List(7, ThriftWriter::kStruct, leaf_count_);
    for (size_t index = 0; index < leaf_count_; ++index) footer.Record([&] { footer.EmptyStruct(1); });
  });
  Write(footer.bytes());
  summary_.footer_checksum = crc32_(0, footer.bytes());
  Write(std::bit_cast<std::array<uint8_t, 4>>(static_cast<uint32_t>(footer.bytes().size())));
  Write(kMagic);
  return std::move(summary_);
}

void FileWriter::Write(std::span<const uint8_t> bytes) {
  summary_.size_bytes += bytes.size();
  write_(bytes);
}

}  // namespace bulkhead::parquet
