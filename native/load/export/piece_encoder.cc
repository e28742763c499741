#include "load/export/piece_encoder.h"

#include <algorithm>
#include <utility>

#include "common/limits.h"

namespace bulkhead::load {
namespace {

// A millisecond or two of compressing.
constexpr size_t kCompressedStepBytes = size_t{192} << 10;
// Between two checkpoints.
constexpr size_t kStepCells = size_t{16} * kBatchRows;

}  // namespace

std::vector<parquet::Column> ParquetColumns(const ExportSpec& spec) {
  std::vector<parquet::Column> columns;
  columns.reserve(spec.columns.size());
  for (const SinkColumn& column : spec.columns) {
    columns.push_back({column.field_id, column.name, column.type, column.nested});
  }
  return columns;
}

PieceEncoder::PieceEncoder(const ExportSpec& spec, parquet::Crc32 crc32, WorkContext& context)
    : spec_(spec), context_(context), bytes_(context.memory()) {
  if (spec.format == FileFormat::kParquet) {
    const auto write = [this](std::span<const uint8_t> more) { std::ranges::copy(more, bytes_.Extend(more.size())); };
    parquet_.emplace(ParquetColumns(spec), write, crc32, context);
  } else {
    text_ = (spec.format == FileFormat::kCsv ? NewCsvEncoder : NewJsonEncoder)(spec, context.memory());
  }
}

std::span<const uint8_t> PieceEncoder::Header() {
  text_->AppendHeader();
  return TakeText();
}

FilePiece PieceEncoder::Encode(const Run& run) {
  if (parquet_) {
    bytes_.Resize(0);
    parquet::WrittenRowGroup group = parquet_->Write(run.rows(), [&](uint32_t column) { return run.Slice(column, 0); });
    return {{bytes_.data(), bytes_.size()}, run.rows(), std::move(group)};
  }
  std::vector<FlatColumn> columns(run.columns());
  for (uint32_t column = 0; column < columns.size(); ++column) columns[column] = run.Slice(column, 0);
  const auto step_rows = static_cast<uint32_t>(kStepCells / columns.size() + 1);
  for (uint32_t row = 0; row < run.rows(); row += step_rows) {
    context_.Checkpoint();
    text_->Append(columns, row, std::min(row + step_rows, run.rows()));
  }
  return {TakeText(), run.rows()};
}

std::span<const uint8_t> PieceEncoder::TakeText() {
  std::span<const uint8_t> text = text_->Take();
  if (spec_.compress == nullptr) return text;
  bytes_.Resize(0);
  // A compressed file with no text still has bytes.
  do {
    context_.Checkpoint();
    const std::span<const uint8_t> step = text.first(std::min(text.size(), kCompressedStepBytes));
    const size_t start = bytes_.size();
    const size_t room = CompressedBound(step.size());
    bytes_.Resize(start + spec_.compress(step, {bytes_.Extend(room), room}));
    text = text.subspan(step.size());
  } while (!text.empty());
  return {bytes_.data(), bytes_.size()};
}

}  // namespace bulkhead::load
