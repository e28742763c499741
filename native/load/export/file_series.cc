#include "load/export/file_series.h"

#include <algorithm>
#include <utility>

namespace bulkhead::load {

void FileSeries::Add(FilePiece piece, const std::vector<plan::Literal>& folder_values) {
  if (staged_) {
    const bool is_full = staged_->size_bytes() + footer_bytes_ + piece.bytes.size() > spec_.max_file_bytes;
    if (is_full || folder_values != file_.folder_values) Close();
  }
  if (!staged_) {
    Open(true);
    file_.folder_values = folder_values;
  }
  Write(piece.bytes);
  file_.rows += piece.rows;
  if (!parquet_) return;
  parquet_->AddRowGroup(std::move(piece.row_group));
  context_.memory()->Reserve(parquet_->footer_bytes() - footer_bytes_);
  footer_bytes_ = parquet_->footer_bytes();
}

void FileSeries::Finish() {
  if (files_ == 0 && spec_.folder_columns == 0) Open(false);
  if (staged_) Close();
}

void FileSeries::Open(bool will_have_rows) {
  staged_.emplace(output_.folder, files_++);
  if (spec_.format == FileFormat::kParquet) {
    const auto write = [this](std::span<const uint8_t> bytes) { Write(bytes); };
    parquet_.emplace(ParquetColumns(spec_), write, output_.crc32, context_);
  } else if (!spec_.header.empty() || spec_.with_bom || !will_have_rows) {
    Write(PieceEncoder(spec_, output_.crc32, context_).Header());
  }
}

void FileSeries::Close() {
  if (parquet_) parquet_->Finish();
  parquet_.reset();
  context_.memory()->Release(std::exchange(footer_bytes_, 0));
  file_.size_bytes = staged_->size_bytes();
  staged_->MoveTo(file_.path, file_.contents);
  staged_.reset();
  output_.take(std::exchange(file_, {}));
}

void FileSeries::Write(std::span<const uint8_t> bytes) {
  for (size_t at = 0; at < bytes.size(); at += StagedFile::kHeldBytes) {
    if (at > 0) context_.Checkpoint();
    staged_->Append(bytes.subspan(at, std::min(StagedFile::kHeldBytes, bytes.size() - at)));
  }
}

}  // namespace bulkhead::load
