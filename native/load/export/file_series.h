#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "load/export/export_writer.h"
#include "load/export/piece_encoder.h"
#include "load/staged_file.h"

namespace bulkhead::load {

// Adds pieces to a file, and starts another when it is full or their folder changes. One thread at a time.
class FileSeries {
 public:
  FileSeries(const ExportSpec& spec, const ExportOutput& output, WorkContext& context)
      : spec_(spec), output_(output), context_(context) {}
  FileSeries(const FileSeries&) = delete;
  FileSeries& operator=(const FileSeries&) = delete;
  ~FileSeries() { context_.memory()->Release(footer_bytes_); }

  void Add(FilePiece piece, const std::vector<plan::Literal>& folder_values);
  void Finish();

 private:
  void Open(bool will_have_rows);
  void Close();
  void Write(std::span<const uint8_t> bytes);

  const ExportSpec& spec_;
  const ExportOutput& output_;
  WorkContext& context_;
  uint64_t files_ = 0;
  // These describe the open file.
  std::optional<StagedFile> staged_;
  std::optional<parquet::FileWriter> parquet_;
  ExportedFile file_;
  // Reserved, since a footer grows with its file.
  size_t footer_bytes_ = 0;
};

}  // namespace bulkhead::load
