#include "load/parquet_file.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/error.h"
#include "common/limits.h"
#include "load/key_filter.h"
#include "load/load_limits.h"
#include "load/staged_file.h"

namespace bulkhead::load {
namespace {

// Compaction leaves larger files, and sees to it that few of them overlap.
constexpr size_t kMostFilteredRows = size_t{2} * kBlockRows;

// Rows between two checkpoints.
constexpr size_t kStepRows = size_t{8} * kBatchRows;

// Whole batches, and about equally many in each group.
size_t RowsPerGroup(const Run& run, size_t rows) {
  const size_t fitting = kMaxRowGroupBytes * run.rows() / run.bytes() / kBatchRows;
  const size_t most_batches = std::clamp<size_t>(fitting, 1, kBlockRows / kBatchRows);
  const size_t batches = (rows + kBatchRows - 1) / kBatchRows;
  const size_t groups = (batches + most_batches - 1) / most_batches;
  return (batches + groups - 1) / groups * kBatchRows;
}

// Gives one column at a time of some of a run's rows.
class PickedRows {
 public:
  PickedRows(const Run& run, std::span<const uint32_t> rows, WorkContext& context)
      : run_(run), rows_(rows), context_(context) {
    const auto has_gap = [](uint32_t row, uint32_t next) { return next != row + 1; };
    if (std::ranges::adjacent_find(rows, has_gap) == rows.end()) return;
    values_ = Buffer(context.memory(), rows.size() * sizeof(Int128));
    valid_ = Buffer(context.memory(), rows.size());
  }

  FlatColumn Column(uint32_t column) {
    if (values_.size() == 0) return run_.Slice(column, rows_.front());
    const size_t value_bytes = LaneBytes(LaneOf(run_.type(column)));
    for (size_t first = 0; first < rows_.size(); first += kStepRows) {
      context_.Checkpoint();
      run_.Gather(column, rows_.subspan(first, std::min(kStepRows, rows_.size() - first)),
                  values_.data() + first * value_bytes, valid_.data() + first);
    }
    return {values_.data(), run_.has_nulls(column) ? valid_.data() : nullptr};
  }

 private:
  const Run& run_;
  std::span<const uint32_t> rows_;
  WorkContext& context_;
  // Empty if the rows lie together in the run.
  Buffer values_;
  Buffer valid_;
};

ChunkPtr ChunkOf(Type type, FlatColumn column, size_t rows, const MemoryAccountPtr& owner, WorkContext& context) {
  ChunkBuilder builder(type, context.memory(), owner);
  const auto* values = static_cast<const uint8_t*>(column.values);
  for (size_t first = 0; first < rows; first += kStepRows) {
    context.Checkpoint();
    builder.Append({values + first * LaneBytes(LaneOf(type)), column.valid == nullptr ? nullptr : column.valid + first},
                   std::min(kStepRows, rows - first));
  }
  return builder.Finish();
}

std::vector<uint32_t> RowMapOf(const Run& run, uint32_t column, std::span<const uint32_t> rows, parquet::Crc32 crc32,
                               WorkContext& context) {
  std::vector<uint32_t> map;
  map.reserve(rows.size() + 1);
  for (const uint32_t row : rows) {
    if (map.size() % kStepRows == 0) context.Checkpoint();
    const auto from = run.Get<uint64_t>(column, row);
    if (!run.IsValid(column, row) || from > UINT32_MAX) throw Error(ErrorKind::kInvalid, "A moved row has no number");
    map.push_back(from);
  }
  map.push_back(crc32(0, {reinterpret_cast<const uint8_t*>(map.data()), map.size() * sizeof(uint32_t)}));
  return map;
}

}  // namespace

size_t WriterBytes(const Run& run) {
  const size_t rows = std::min(run.rows(), kBlockRows);
  return StagedFile::kHeldBytes + rows * (sizeof(Int128) + 1) +
         parquet::FileWriter::WorkingBytes(rows, run.string_bytes(), run.longest_string_bytes());
}

LocalFile WriteParquetFile(const Run& run, std::span<const uint32_t> rows, const SinkSpec& spec,
                           const FileOptions& options, uint64_t number, bool is_small_write, WorkContext& context) {
  std::vector<parquet::Column> columns;
  columns.reserve(spec.columns.size());
  for (const SinkColumn& column : spec.columns) {
    columns.push_back({column.field_id, column.name, column.type, column.nested});
  }
  StagedFile staged(options.folder, number);
  const auto write = [&](std::span<const uint8_t> bytes) { staged.Append(bytes); };
  parquet::FileWriter writer(std::move(columns), write, options.crc32, context);

  LocalFile file{.is_small_write = is_small_write};
  std::map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> filters;
  const size_t group_rows = RowsPerGroup(run, rows.size());
  for (uint32_t group = 0; group * group_rows < rows.size(); ++group) {
    const size_t count = std::min(group_rows, rows.size() - group * group_rows);
    PickedRows picked(run, rows.subspan(group * group_rows, count), context);
    writer.WriteRowGroup(count, [&](uint32_t column) {
      const FlatColumn values = picked.Column(column);
      if (options.cache && (is_small_write || std::ranges::count(spec.cached_columns, column) > 0)) {
        file.chunks.push_back({group, column, ChunkOf(run.type(column), values, count, options.cache, context)});
      }
      if (rows.size() <= kMostFilteredRows && std::ranges::count(spec.filtered_columns, column) > 0) {
        filters[{group, column}] = KeyFilterOf(run.type(column), values, count, options.crc32, context);
      }
      return values;
    });
  }
  file.summary = writer.Finish();
  for (auto& [place, words] : filters)
    file.summary.row_groups[place.first].columns[place.second].filter = std::move(words);
  staged.MoveTo(file.path, file.contents);
  if (spec.moved_column) file.row_map = RowMapOf(run, spec.columns.size(), rows, options.crc32, context);
  return file;
}

}  // namespace bulkhead::load
