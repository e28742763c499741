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

// Writes one Parquet file from start to end, holding only a page of it. One thread at a time.
// The footer lists each column chunk's checksum, as docs/tables.md describes.
class FileWriter {
 public:
  // The most working memory for row groups of `rows` whose strings have `string_bytes` in all.
  static size_t WorkingBytes(size_t rows, size_t string_bytes, size_t longest_string_bytes);

  FileWriter(std::vector<Column> columns, WriteBytes write, Crc32 crc32, WorkContext& context);
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;

  // Asks for each column in turn, and has done with it by the next call. It needs at least one row.
  void WriteRowGroup(uint32_t rows, const std::function<FlatColumn(uint32_t column)>& column_at);
  FileSummary Finish();

 private:
  void Write(std::span<const uint8_t> bytes);
  WrittenChunk WriteChunk(const Leaf& leaf, const void* values, const Levels& levels);

  const std::vector<Column> columns_;
  // Of each column.
  std::vector<std::vector<Leaf>> leaves_;
  size_t leaf_count_ = 0;
  const WriteBytes write_;
  const Crc32 crc32_;
  ChunkWriter chunks_;
  Shredder shredder_;
  FileSummary summary_;
  // Of what has been written since it was last zeroed.
  uint32_t checksum_ = 0;
  std::string chunk_checksums_;
  ThriftWriter row_groups_;
};

}  // namespace bulkhead::parquet
