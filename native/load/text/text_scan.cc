#include "load/text/text_scan.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "column/padded_string.h"
#include "common/error.h"
#include "common/limits.h"
#include "load/column_assigner.h"
#include "load/load_limits.h"
#include "load/topic/message_file.h"
#include "scheduler/turns.h"

namespace bulkhead::load {
namespace {

// The rows set aside for each column. With a power of two, a row's values would compete for one set of the CPU's cache.
constexpr size_t kColumnRows = kBatchRows + 68;

class TextStream final : public Stream {
 public:
  TextStream(const TextTable& table, const plan::Scan& scan, OpenTextFile open, WorkContext& context)
      : table_(table), format_(table.format), open_(std::move(open)), context_(context), turns_(context) {
    scanned_.blank_is_null = true;
    scanned_.time_zone = format_.time_zone;
    for (const uint32_t position : scan.columns) {
      const SinkColumn& column = scanned_.columns.emplace_back(table.columns.at(position));
      types_.push_back(column.type);
      const bool fits = IsNumbering(column.field_id)     ? column.type.kind == TypeKind::kBigInt
                        : column.field_id == defect_id() ? column.type.kind == TypeKind::kString
                                                         : column.field_id > 0 && column.field_id < origin_id();
      if (!fits) throw Error(ErrorKind::kInvalid, "A text file has no such column");
    }
    ExpectAsSampled();
  }

  [[nodiscard]] const std::vector<Type>& types() const override { return types_; }
  [[nodiscard]] std::optional<uint64_t> max_rows() const override { return table_.max_rows; }
  [[nodiscard]] uint32_t max_readers() const override { return context_.parallelism(); }
  std::unique_ptr<StreamReader> NewReader() override;

 private:
  class Reader;

  [[nodiscard]] uint32_t origin_id() const { return static_cast<uint32_t>(table_.format.fields.size()) + 1; }
  [[nodiscard]] uint32_t defect_id() const { return origin_id() + 1; }
  [[nodiscard]] uint32_t serial_id() const { return origin_id() + 2; }
  [[nodiscard]] bool IsNumbering(uint32_t id) const { return id == origin_id() || id == serial_id(); }

  // Only what the query reads can be lost: the values of its columns and, if it takes them all, other keys.
  void ExpectAsSampled() {
    auto* json = std::get_if<JsonOptions>(&format_.options);
    if (json == nullptr || !json->sampled_types) return;
    for (const SinkColumn& column : scanned_.columns) {
      if (column.field_id < origin_id()) format_.fields[column.field_id - 1].sampled_type = column.type;
    }
    json->sampled_keys &= scanned_.columns.size() >= format_.fields.size();
  }

  std::unique_ptr<RecordFile> Open(uint32_t file) {
    const std::string& name = table_.names[file];
    if (format_.messages != Messages::kNone)
      return OpenMessageFile(format_, open_(file), name, table_.decompress, context_);
    return std::make_unique<TextFile>(format_, open_(file), name, context_.memory());
  }

  // Gives the position of the file that the records are from.
  std::optional<uint32_t> NextRecords(Records& batch, uint64_t& rows_before) {
    const Turns::Turn turn(turns_);
    for (; next_file_ < table_.names.size(); ++next_file_, file_.reset()) {
      if (!file_) file_ = Open(next_file_);
      if (!file_->Next(batch)) continue;
      rows_before = rows_;
      // The kernels size counts and sums by that bound.
      if ((rows_ += batch.records.size()) <= table_.max_rows) return next_file_;
      throw Error(ErrorKind::kLimitExceeded, "There are too many rows for the size of " + table_.names[next_file_] +
                                                 "; state its compress_type, or compress it with gzip");
    }
    return std::nullopt;
  }

  const TextTable& table_;
  TextFormat format_;
  const OpenTextFile open_;
  WorkContext& context_;
  SinkSpec scanned_;
  std::vector<Type> types_;
  Turns turns_;
  // All guarded by turns_.
  uint64_t rows_ = 0;
  uint32_t next_file_ = 0;
  std::unique_ptr<RecordFile> file_;
};

class TextStream::Reader final : public StreamReader {
 public:
  explicit Reader(TextStream& stream)
      : stream_(stream),
        columns_(stream.scanned_.columns),
        arena_(stream.context_.memory()),
        texts_(stream.context_.memory(), columns_.size() * kColumnRows * sizeof(StringRef)),
        valid_(stream.context_.memory(), columns_.size() * kColumnRows),
        values_(stream.serial_id()),
        assigners_(columns_.size()) {
    for (uint32_t column = 0; column < columns_.size(); ++column) {
      if (!stream.IsNumbering(columns_[column].field_id)) filled_.emplace_back(column, columns_[column].field_id - 1);
      reports_defects_ |= columns_[column].field_id == stream.defect_id();
      const bool is_text = columns_[column].type.is_string() && !columns_[column].nested;
      if (is_text || stream.IsNumbering(columns_[column].field_id)) continue;
      assigners_[column].emplace(stream.scanned_, column, Type{TypeKind::kString}, stream.context_.memory());
    }
  }

  uint32_t Next() override {
    stream_.context_.Checkpoint();
    const std::optional<uint32_t> file = stream_.NextRecords(batch_, rows_before_);
    if (!file) return 0;
    file_ = *file;
    arena_.Clear();
    origins_.clear();
    const std::string_view last = batch_.records.back().text;
    const bool is_utf8 = IsUtf8({batch_.records.front().text.data(), last.data() + last.size()});
    for (const Record& record : batch_.records) Add(record, is_utf8 || IsUtf8(record.text));
    stream_.context_.CountScannedRows(origins_.size());
    return static_cast<uint32_t>(origins_.size());
  }

  FlatColumn Column(uint32_t index) override {
    if (columns_[index].field_id == stream_.origin_id()) return {origins_.data()};
    if (columns_[index].field_id == stream_.serial_id()) {
      serials_.resize(origins_.size());
      std::iota(serials_.begin(), serials_.end(), rows_before_);
      return {serials_.data()};
    }
    const size_t start = index * kColumnRows;
    const FlatColumn texts{texts_.as<StringRef>() + start, valid_.data() + start};
    std::optional<ColumnAssigner>& assigner = assigners_[index];
    if (!assigner) return texts;
    const FlatColumn typed = assigner->Assign(texts, static_cast<uint32_t>(origins_.size()));
    if (assigner->faults().empty()) return typed;
    const ColumnAssigner::Fault fault = assigner->faults().front();
    throw Error(ErrorKind::kBadValue,
                "Bad value at " + PlaceOf(batch_.records[fault.row]) + ", " + assigner->Describe(fault));
  }

 private:
  [[nodiscard]] std::string PlaceOf(const Record& record) const {
    return "line " + std::to_string(record.line) + " of " + stream_.table_.names[file_];
  }

  void Add(const Record& record, bool is_utf8) {
    const std::span<FieldText> fields(values_.data(), stream_.table_.format.fields.size());
    const std::optional<std::string> defect =
        record.is_defect ? std::optional(std::string(record.text))
        : is_utf8        ? batch_.syntax->Parse(record.text, fields, arena_)
                         : "the text is not UTF-8, so save the file as UTF-8: " + QuoteValue(record.text);
    FieldText& reason = values_[stream_.defect_id() - 1];
    reason.reset();
    if (defect) {
      if (!reports_defects_) throw Error(ErrorKind::kBadValue, "Bad row at " + PlaceOf(record) + ": " + *defect);
      std::ranges::fill(fields, std::nullopt);
      char* copy = arena_.Allocate(defect->size());
      reason = std::string_view(copy, defect->copy(copy, defect->size()));
    }
    StringRef* text = texts_.as<StringRef>() + origins_.size();
    uint8_t* valid = valid_.data() + origins_.size();
    const FieldText* values = values_.data();
    const auto start = reinterpret_cast<uintptr_t>(batch_.text->data());
    const size_t size = batch_.text->size();
    for (const auto& [column, field] : filled_) {
      const FieldText& value = values[field];
      if (value && reinterpret_cast<uintptr_t>(value->data()) - start < size) [[likely]] {
        text[column * kColumnRows] = PaddedString(*value);
      } else {
        text[column * kColumnRows] = value ? StringRef(*value) : StringRef();
      }
      valid[column * kColumnRows] = value ? 1 : 0;
    }
    origins_.push_back(uint64_t{file_} << kOriginLineBits | record.line);
  }

  TextStream& stream_;
  const std::vector<SinkColumn>& columns_;
  StringArena arena_;
  Buffer texts_;
  Buffer valid_;
  // One row, by field id.
  std::vector<FieldText> values_;
  std::vector<std::optional<ColumnAssigner>> assigners_;
  // The columns that come from a row's values, and the place of each there.
  std::vector<std::pair<uint32_t, uint32_t>> filled_;
  bool reports_defects_ = false;
  Records batch_;
  uint32_t file_ = 0;
  uint64_t rows_before_ = 0;
  std::vector<uint64_t> serials_;
  std::vector<uint64_t> origins_;
};

std::unique_ptr<StreamReader> TextStream::NewReader() { return std::make_unique<Reader>(*this); }

}  // namespace

std::unique_ptr<Stream> OpenTextStream(const TextTable& table, const plan::Scan& scan, OpenTextFile open,
                                       WorkContext& context) {
  return std::make_unique<TextStream>(table, scan, std::move(open), context);
}

}  // namespace bulkhead::load
