#include "load/text/text_file.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "common/error.h"
#include "common/limits.h"
#include "load/load_limits.h"
#include "load/text_values.h"

namespace bulkhead::load {
namespace {

constexpr size_t kReadBytes = size_t{1} << 20;
// Enough rows to meet the keys that most of them have.
constexpr uint32_t kSampledRecords = 1000;

std::unique_ptr<RecordSyntax> NewSyntax(const TextFormat& format, const MemoryAccountPtr& memory) {
  if (const auto* csv = std::get_if<CsvOptions>(&format.options)) return NewCsvSyntax(format.fields, *csv, memory);
  if (const auto* json = std::get_if<JsonOptions>(&format.options)) return NewJsonSyntax(format.fields, *json);
  return NewValuesSyntax();
}

void SkipByteOrderMark(std::string_view& start) {
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    throw Error(ErrorKind::kBadData, "the file is in UTF-16; save it as UTF-8");
  }
}

}  // namespace

TextFile::TextFile(const TextFormat& format, std::unique_ptr<ByteSource> source, std::string name,
                   MemoryAccountPtr memory)
    : source_(std::move(source)),
      name_(std::move(name)),
      memory_(std::move(memory)),
      syntax_(NewSyntax(format, memory_)),
      rows_are_lines_(std::holds_alternative<ValuesOptions>(format.options)) {
  const auto* csv = std::get_if<CsvOptions>(&format.options);
  if (csv != nullptr && !csv->line_delimiter.ends_with('\n')) line_end_ = csv->line_delimiter;
}

bool TextFile::Next(Records& batch) {
  batch.records.clear();
  batch.text.reset();
  for (bool is_start = !buffer_; batch.records.empty(); is_start = false) {
    if (is_start) Refill();
    try {
      if (is_start) SkipByteOrderMark(rest_);
      while (batch.records.size() < kBatchRows) {
        const std::optional<std::string_view> record = syntax_->Cut(rest_, at_end_);
        if (!record) break;
        batch.records.push_back({*record, rows_are_lines_ ? line_++ : LineAt(record->data())});
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadData) throw;
      Fail(error.what());
    }
    if (batch.records.empty() && at_end_) return false;
    if (batch.records.empty()) Refill();
  }
  batch.text = buffer_;
  batch.syntax = syntax_;
  return true;
}

void TextFile::Refill() {
  if (rest_.size() >= kMaxRecordBytes) {
    Fail("a record is longer than " + std::to_string(kMaxRecordBytes >> 20) + " MB; check the quotes and line ends");
  }
  LineAt(rest_.data());
  auto next = std::make_shared<Buffer>(memory_, std::clamp(rest_.size() * 2, kReadBytes, kMaxRecordBytes));
  const std::span<char> room(next->as<char>(), next->size());
  size_t size = rest_.copy(room.data(), rest_.size());
  buffer_ = std::move(next);
  while (size < room.size() && !at_end_) {
    const size_t count = source_->Read(room.subspan(size));
    at_end_ = count == 0;
    size += count;
  }
  rest_ = {room.data(), size};
  counted_ = room.data();
}

uint64_t TextFile::LineAt(const char* position) {
  if (rows_are_lines_) return line_;
  const std::string_view passed(counted_, position - counted_);
  for (size_t at = Find(passed, line_end_, 0); at != std::string_view::npos;
       at = Find(passed, line_end_, at + line_end_.size())) {
    ++line_;
  }
  counted_ = position;
  return line_;
}

void TextFile::Fail(const std::string& problem) {
  throw Error(ErrorKind::kBadData,
              "Cannot read line " + std::to_string(LineAt(rest_.data())) + " of " + name_ + ": " + problem);
}

std::vector<std::string> SampleFieldNames(const TextFormat& format, std::string_view start, bool whole,
                                          const MemoryAccountPtr& memory) {
  const std::unique_ptr<RecordSyntax> syntax = NewSyntax(format, memory);
  const bool is_csv = std::holds_alternative<CsvOptions>(format.options);
  SkipByteOrderMark(start);
  StringArena arena(memory);
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;
  for (uint32_t count = 0; count < kSampledRecords; ++count) {
    const std::optional<std::string_view> record = syntax->Cut(start, whole);
    if (!record) break;
    for (std::string& name : syntax->FieldNames(*record, arena)) {
      if (is_csv || seen.insert(ToLower(name)).second) names.push_back(std::move(name));
    }
    if (names.size() > kMaxTextFields) throw Error(ErrorKind::kBadData, "its rows have too many fields");
    if (is_csv) break;
  }
  return names;
}

}  // namespace bulkhead::load
