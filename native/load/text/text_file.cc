#include "load/text/text_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "common/error.h"
#include "common/limits.h"
#include "load/load_limits.h"

namespace bulkhead::load {
namespace {

constexpr size_t kReadBytes = size_t{1} << 20;

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* problem;
};

constexpr const char* kUtf16 = "the file is in UTF-16; save it as UTF-8";
constexpr std::array kSignatures{
    Signature{0, "\xFF\xFE", kUtf16},
    Signature{0, "\xFE\xFF", kUtf16},
    Signature{0, "PAR1\x15", "the file is Parquet; set format to parquet"},
    Signature{0, "PK\x03\x04", "the file is a zip archive or a workbook; unpack it, or save the sheet as CSV"},
    Signature{0, "\xD0\xCF\x11\xE0", "the file is a workbook; save the sheet as CSV"},
    Signature{257, "ustar\0"sv, "the file is a tar archive; unpack it"},
    Signature{257, "ustar  \0"sv, "the file is a tar archive; unpack it"},
    Signature{0, "\3757zXZ", "the file is compressed with xz, which is not supported; use zstd or gzip"},
    Signature{0, "\x89LZO", "the file is compressed with LZO, which is not supported; use zstd or gzip"},
    Signature{3, "\0sNaPpY"sv, "the file has snappy's own framing, and only Hadoop's is supported; use zstd or gzip"}};

// NUL is valid UTF-8, so such a file would otherwise load as text.
const char* ProblemOfNuls(std::string_view start) {
  if (start.size() < 6) return nullptr;
  for (const size_t nul : {0, 1}) {
    const auto is_wide = [&](size_t at) { return start[at + nul] == '\0' && start[at + 1 - nul] != '\0'; };
    if (is_wide(0) && is_wide(2) && is_wide(4)) return kUtf16;
  }
  return start[0] == '\0' && start[4] == '\0'
             ? "the file is not text; if Hadoop compressed it, set compress_type to snappy_block or lz4_block"
             : nullptr;
}

}  // namespace

std::unique_ptr<RecordSyntax> NewSyntax(const TextFormat& format, const MemoryAccountPtr& memory) {
  if (const auto* csv = std::get_if<CsvOptions>(&format.options)) return NewCsvSyntax(format.fields, *csv, memory);
  if (const auto* json = std::get_if<JsonOptions>(&format.options)) return NewJsonSyntax(format.fields, *json);
  if (const auto* infile = std::get_if<InfileOptions>(&format.options)) return NewInfileSyntax(format.fields, *infile);
  return NewValuesSyntax();
}

void CheckStart(const TextFormat& format, std::string_view& start) {
  if (std::holds_alternative<ValuesOptions>(format.options)) return;
  for (const auto& [offset, bytes, problem] : kSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(bytes)) throw Error(ErrorKind::kBadData, problem);
  }
  const auto* csv = std::get_if<CsvOptions>(&format.options);
  if (csv == nullptr || (csv->column_separator + csv->line_delimiter).find('\0') == std::string::npos) {
    if (const char* problem = ProblemOfNuls(start)) throw Error(ErrorKind::kBadData, problem);
  }
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
}

TextFile::TextFile(const TextFormat& format, std::unique_ptr<ByteSource> source, std::string name,
                   MemoryAccountPtr memory)
    : format_(format),
      source_(std::move(source)),
      name_(std::move(name)),
      memory_(std::move(memory)),
      syntax_(NewSyntax(format, memory_)),
      rows_are_lines_(std::holds_alternative<ValuesOptions>(format.options)) {
  const auto* csv = std::get_if<CsvOptions>(&format.options);
  if (csv != nullptr && !csv->line_delimiter.ends_with('\n')) line_end_ = csv->line_delimiter;
  const auto* infile = std::get_if<InfileOptions>(&format.options);
  if (infile != nullptr && !infile->line_end.ends_with('\n')) line_end_ = infile->line_end;
}

bool TextFile::Next(Records& batch) {
  batch.records.clear();
  batch.text.reset();
  const bool skips_records = syntax_->records_are_within_lines();
  for (bool is_start = !buffer_; batch.records.empty(); is_start = false) {
    if (is_start) Refill();
    try {
      if (is_start) CheckStart(format_, rest_);
      while (batch.records.size() < kBatchRows) {
        const std::optional<std::string_view> record = syntax_->Cut(rest_, at_end_);
        if (!record) break;
        batch.records.push_back({*record, rows_are_lines_ ? line_++ : LineAt(record->data())});
        if (skips_records) counted_ += record->size();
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
  counted_ = position;
  if (passed.size() == 1 && line_end_.size() == 1) return line_ += passed[0] == line_end_[0] ? 1 : 0;
  for (size_t at = Find(passed, line_end_, 0); at != std::string_view::npos;
       at = Find(passed, line_end_, at + line_end_.size())) {
    ++line_;
  }
  return line_;
}

void TextFile::Fail(const std::string& problem) {
  throw Error(ErrorKind::kBadData,
              "Cannot read line " + std::to_string(LineAt(rest_.data())) + " of " + name_ + ": " + problem);
}

}  // namespace bulkhead::load
