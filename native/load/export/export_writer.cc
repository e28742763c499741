#include "load/export/export_writer.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "column/lanes.h"
#include "common/error.h"
#include "common/limits.h"
#include "load/export/file_series.h"
#include "load/export/piece_encoder.h"
#include "load/load_limits.h"
#include "load/run.h"
#include "scheduler/turns.h"

namespace bulkhead::load {
namespace {

// Such rows and their text stay in the CPU's cache.
constexpr size_t kTextPieceBytes = size_t{512} << 10;
// What a thread needs for its scan and for a row group that is worth its footer.
constexpr size_t kBytesPerThread = size_t{64} << 20;
// A row group takes about three times its size while it is encoded. The rest is left to the query.
constexpr size_t kRoomPerRowGroup = 8;

// Reads a stream in pieces of any size. One thread at a time.
class Cursor {
 public:
  Cursor(Stream& stream, size_t file_columns)
      : reader_(stream.NewReader()), columns_(stream.types().size()), file_columns_(file_columns), all_(kBatchRows) {
    std::iota(all_.begin(), all_.end(), 0);
  }

  // Fills an empty run with rows of one folder. It stays empty at the end of the stream.
  void Fill(Run& run, size_t max_bytes, std::vector<plan::Literal>& folder_values) {
    while (run.rows() < kBlockRows && run.bytes() < max_bytes && HasRow()) {
      if (run.rows() == 0) folder_values = FolderOf(next_);
      const uint32_t end = EndOfFolder(folder_values, std::min(rows_, next_ + kBlockRows - run.rows()));
      if (end == next_) return;
      next_ += run.Append(columns_, std::span(all_).subspan(next_, end - next_), max_bytes - run.bytes());
    }
  }

 private:
  bool HasRow() {
    if (next_ < rows_ || has_ended_) return !has_ended_;
    next_ = 0;
    rows_ = reader_->Next();
    has_ended_ = rows_ == 0;
    for (uint32_t column = 0; column < columns_.size() && !has_ended_; ++column) {
      columns_[column] = reader_->Column(column);
    }
    return !has_ended_;
  }

  [[nodiscard]] std::optional<std::string_view> TextAt(size_t column, uint32_t row) const {
    const FlatColumn values = columns_[column];
    if (values.valid != nullptr && values.valid[row] == 0) return std::nullopt;
    return ValuesOf<StringRef>(values)[row].view();
  }

  [[nodiscard]] std::vector<plan::Literal> FolderOf(uint32_t row) const {
    std::vector<plan::Literal> values;
    for (size_t column = file_columns_; column < columns_.size(); ++column) {
      const std::optional<std::string_view> text = TextAt(column, row);
      values.push_back(text ? plan::Literal(std::string(*text)) : plan::Literal());
    }
    return values;
  }

  // The first row from the next on that belongs elsewhere, or `end`.
  [[nodiscard]] uint32_t EndOfFolder(const std::vector<plan::Literal>& values, uint32_t end) const {
    for (size_t index = 0; index < values.size(); ++index) {
      std::optional<std::string_view> wanted;
      if (const auto* text = std::get_if<std::string>(&values[index])) wanted = *text;
      uint32_t row = next_;
      while (row < end && TextAt(file_columns_ + index, row) == wanted) ++row;
      end = row;
    }
    return end;
  }

  const std::unique_ptr<StreamReader> reader_;
  std::vector<FlatColumn> columns_;
  const size_t file_columns_;
  std::vector<uint32_t> all_;
  // Of the batch.
  uint32_t rows_ = 0;
  uint32_t next_ = 0;
  bool has_ended_ = false;
};

class ExportWriter {
 public:
  ExportWriter(Stream& rows, const ExportSpec& spec, const ExportOutput& output, WorkContext& context)
      : stream_(rows),
        spec_(spec),
        output_(output),
        context_(context),
        reading_(context),
        files_(spec, output, context) {}

  void Write() {
    const size_t room_bytes = context_.memory()->room_bytes();
    auto threads = static_cast<uint32_t>(std::clamp<size_t>(room_bytes / kBytesPerThread, 1, context_.parallelism()));
    if (stream_.max_readers() == 1)
      shared_.emplace(stream_, spec_.columns.size());
    else
      threads = std::min(threads, stream_.max_readers());
    const size_t group_bytes = std::clamp(room_bytes / threads / kRoomPerRowGroup, kMinRunBytes, kMaxRowGroupBytes);
    piece_bytes_ = spec_.format == FileFormat::kParquet ? std::min<size_t>(group_bytes, spec_.max_file_bytes / 2)
                                                        : std::min<size_t>(kTextPieceBytes, spec_.max_file_bytes / 16);
    context_.RunParallel(threads, [&] { Work(); });
    files_.Finish();
  }

 private:
  void Work() {
    Run run(std::span(stream_.types()).first(spec_.columns.size()), context_.memory());
    PieceEncoder encoder(spec_, output_.crc32, context_);
    std::optional<Cursor> own;
    if (!shared_) own.emplace(stream_, spec_.columns.size());
    for (std::vector<plan::Literal> folder_values;; run.Clear(true)) {
      std::optional<uint64_t> place;
      if (own) {
        own->Fill(run, piece_bytes_, folder_values);
      } else {
        const Turns::Turn turn(reading_);
        shared_->Fill(run, piece_bytes_, folder_values);
        if (run.rows() > 0) place = places_++;
      }
      if (run.rows() == 0) return;
      FilePiece piece = encoder.Encode(run);
      AddAt(place ? *place : places_++, std::move(piece), folder_values);
    }
  }

  // After a failure, the later places wait until the query's failure wakes them.
  void AddAt(uint64_t place, FilePiece piece, const std::vector<plan::Literal>& folder_values) {
    std::unique_lock lock(mutex_);
    context_.Wait(lock, added_, [&] { return next_place_ == place; });
    lock.unlock();
    files_.Add(std::move(piece), folder_values);
    lock.lock();
    ++next_place_;
    added_.notify_all();
  }

  Stream& stream_;
  const ExportSpec& spec_;
  const ExportOutput& output_;
  WorkContext& context_;
  size_t piece_bytes_ = 0;
  // Rows that may have an order are read in turns, and each piece gets its place in the files as it is read.
  Turns reading_;
  std::optional<Cursor> shared_;
  std::atomic<uint64_t> places_ = 0;

  std::mutex mutex_;
  std::condition_variable added_;
  // Guarded by mutex_. The thread that has this place may use `files_`.
  uint64_t next_place_ = 0;
  FileSeries files_;
};

void CheckSpec(const ExportSpec& spec, const std::vector<Type>& given) {
  constexpr uint64_t kLeastFileBytes = 1024;
  bool fits = !spec.columns.empty() && given.size() == spec.columns.size() + spec.folder_columns &&
              spec.header.size() % spec.columns.size() == 0 && spec.max_file_bytes >= kLeastFileBytes;
  for (size_t index = 0; fits && index < given.size(); ++index) {
    fits = index < spec.columns.size() ? given[index] == spec.columns[index].type : given[index].is_string();
  }
  if (!fits) throw Error(ErrorKind::kInvalid, "The fragment's columns do not match its sink");
}

}  // namespace

void WriteFiles(Stream& rows, const ExportSpec& spec, const ExportOutput& output, WorkContext& context) {
  CheckSpec(spec, rows.types());
  ExportWriter(rows, spec, output, context).Write();
}

}  // namespace bulkhead::load
