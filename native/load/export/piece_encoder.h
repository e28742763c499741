#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "load/export/export_spec.h"
#include "load/export/text_encoder.h"
#include "load/run.h"
#include "parquet/file_writer.h"

namespace bulkhead::load {

// Rows that may follow any others in a file: whole lines, which are compressed by themselves, or a row group.
struct FilePiece {
  std::span<const uint8_t> bytes;
  uint32_t rows = 0;
  parquet::WrittenRowGroup row_group;
};

std::vector<parquet::Column> ParquetColumns(const ExportSpec& spec);

// One thread at a time. The bytes that it gives are valid until the next call.
class PieceEncoder {
 public:
  PieceEncoder(const ExportSpec& spec, parquet::Crc32 crc32, WorkContext& context);

  // What a text file starts with.
  std::span<const uint8_t> Header();
  // The run is not empty.
  FilePiece Encode(const Run& run);

 private:
  std::span<const uint8_t> TakeText();

  const ExportSpec& spec_;
  WorkContext& context_;
  // One of these two is set.
  std::unique_ptr<TextEncoder> text_;
  std::optional<parquet::RowGroupWriter> parquet_;
  Array<uint8_t> bytes_;
};

}  // namespace bulkhead::load
