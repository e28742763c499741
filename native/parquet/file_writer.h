#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "column/flat_column.h"
#include "parquet/chunk_writer.h"
#include "parquet/metadata.h"

namespace bulkhead::parquet {

// Extends a CRC-32, as zlib's does.
using Crc32 = uint32_t (*)(uint32_t checksum, std::span<const uint8_t> bytes);

struct FileSummary {
  uint64_t size_bytes = 0;
  uint32_t footer_checksum = 0;
  std::vector<RowGroupStats> row_groups;
};

// What a footer needs of a row group, wherever in a file its bytes are put.
struct WrittenRowGroup {
  struct Chunk {
    WrittenChunk written;
    // Of values and NULLs.
    uint64_t count = 0;
    uint32_t checksum = 0;
  };
  std::vector<Chunk> chunks;
  RowGroupStats stats;
};

using ColumnAt = std::function<FlatColumn(uint32_t column)>;

// Writes the pages of one row group after another, holding only a page. One thread at a time.
class RowGroupWriter {
 public:
  RowGroupWriter(std::vector<Column> columns, WriteBytes write, Crc32 crc32, WorkContext& context);
  RowGroupWriter(const RowGroupWriter&) = delete;
  RowGroupWriter& operator=(const RowGroupWriter&) = delete;

  // Asks for each column in turn, and has done with it by the next call. It needs at least one row.
  WrittenRowGroup Write(uint32_t rows, const ColumnAt& column_at);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  // Of each column.
  [[nodiscard]] const std::vector<std::vector<Leaf>>& leaves() const { return leaves_; }

 private:
  const std::vector<Column> columns_;
  std::vector<std::vector<Leaf>> leaves_;
  ChunkWriter chunks_;
  Shredder shredder_;
  // Of the chunk that is being written.
  uint32_t checksum_ = 0;
};

// Writes one Parquet file from start to end. One thread at a time.
// The footer lists each column chunk's checksum, as docs/tables.md describes.
class FileWriter {
 public:
  // The most working memory for row groups of `rows` whose strings have `string_bytes` in all.
  static size_t WorkingBytes(size_t rows, size_t string_bytes, size_t longest_string_bytes);

  FileWriter(std::vector<Column> columns, WriteBytes write, Crc32 crc32, WorkContext& context);

  void WriteRowGroup(uint32_t rows, const ColumnAt& column_at) {
    summary_.row_groups.push_back(AddRowGroup(groups_.Write(rows, column_at)));
  }
  // For one that another RowGroupWriter made, and whose bytes the caller has just added to the file.
  // Its statistics are given back, and are no part of the summary.
  RowGroupStats AddRowGroup(WrittenRowGroup group);
  FileSummary Finish();

  // What is held of the footer so far.
  [[nodiscard]] size_t footer_bytes() const { return row_groups_.bytes().size() + chunk_checksums_.size(); }

 private:
  void Write(std::span<const uint8_t> bytes);

  const WriteBytes write_;
  const Crc32 crc32_;
  RowGroupWriter groups_;
  size_t leaf_count_ = 0;
  FileSummary summary_;
  uint64_t rows_ = 0;
  size_t row_group_count_ = 0;
  std::string chunk_checksums_;
  ThriftWriter row_groups_;
};

}  // namespace bulkhead::parquet
