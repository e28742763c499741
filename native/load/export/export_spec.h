#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "load/sink_spec.h"

// The message FileSink of export.proto, which documents it.
namespace bulkhead::load {

enum class FileFormat : uint8_t { kParquet, kCsv, kJson };

// Makes one whole gzip member or zstd frame of `text`, and gives its size. `out` has CompressedBound's room.
using Compress = size_t (*)(std::span<const uint8_t> text, std::span<uint8_t> out);
inline size_t CompressedBound(size_t text_bytes) { return text_bytes + text_bytes / 64 + 256; }

struct CsvMarks {
  std::string column_separator;
  std::string line_delimiter;
  std::string enclose;
  std::string escape;
};

struct ExportSpec {
  FileFormat format = FileFormat::kParquet;
  std::vector<SinkColumn> columns;
  CsvMarks csv;
  std::vector<std::string> header;
  bool with_bom = false;
  // Null for none.
  Compress compress = nullptr;
  uint64_t max_file_bytes = 0;
  uint32_t folder_columns = 0;
};

}  // namespace bulkhead::load
