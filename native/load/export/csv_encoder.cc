// Writes what load/text/csv_syntax.cc reads back unchanged, with quotes only where they are needed.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "column/lanes.h"
#include "common/error.h"
#include "fragment/mysql_cells.h"
#include "load/column_assigner.h"
#include "load/export/text_encoder.h"

namespace bulkhead::load {
namespace {

constexpr std::string_view kNull = "\\N";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// All that the text of a number or a time can hold.
constexpr std::string_view kNumberCharacters = "0123456789+-.: eNaInfity";

// Whether a reader would find `mark` before the end of `text`, if it came next.
bool EndsEarly(std::string_view text, const std::string& mark) {
  if (text.find(mark) != std::string_view::npos) return true;
  if (mark.size() == 1) return false;
  const std::string tail(text.substr(text.size() - std::min(text.size(), mark.size() - 1)));
  return (tail + mark).find(mark) < tail.size();
}

class CsvEncoder final : public TextEncoder {
 public:
  CsvEncoder(const ExportSpec& spec, const MemoryAccountPtr& memory)
      : TextEncoder(memory), spec_(spec), marks_(spec.csv) {
    if (marks_.column_separator.empty() || marks_.line_delimiter.empty()) {
      throw Error(ErrorKind::kInvalid, "A CSV format lacks a separator");
    }
    for (const char byte : marks_.enclose + marks_.column_separator[0] + marks_.line_delimiter[0] + "\r\n") {
      is_suspect_[static_cast<uint8_t>(byte)] = 1;
    }
    checks_numbers_ = HasSuspect(kNumberCharacters);
    for (const SinkColumn& column : spec.columns) {
      const bool is_string = column.type.is_string();
      cells_.push_back({is_string ? nullptr : mysql::TextWriterFor(column.type), column.type, marks_.column_separator});
      has_only_strings_ &= is_string;
    }
    cells_.back().ending = marks_.line_delimiter;
    spare_bytes_ += std::max(marks_.column_separator.size(), marks_.line_delimiter.size());
  }

  void AppendHeader() override {
    if (spec_.with_bom) out_ = Put(Room(out_, kByteOrderMark.size()), kByteOrderMark);
    for (size_t index = 0; index < spec_.header.size(); ++index) {
      const size_t column = index % cells_.size();
      out_ = Put(Checked(out_, spec_.header[index], column), cells_[column].ending);
    }
  }

  void Append(std::span<const FlatColumn> columns, uint32_t first_row, uint32_t end_row) override {
    char* out = out_;
    for (uint32_t row = first_row; row < end_row; ++row) {
      size_t column = 0;
      if (has_only_strings_ && PassesForNoRow(columns, row)) [[unlikely]] {
        out = Put(Quoted(out, ValuesOf<StringRef>(columns[0])[row].view(), 0), cells_[column++].ending);
      }
      for (; column < cells_.size(); ++column) {
        out = Value(out, columns[column], row, column);
        const std::string_view ending = cells_[column].ending;
        if (ending.size() == 1) [[likely]] {
          *out++ = ending[0];
        } else {
          out = Put(out, ending);
        }
      }
    }
    out_ = out;
  }

 private:
  struct Cell {
    // Null for a string.
    mysql::CellWriter write;
    Type type;
    std::string_view ending;
  };

  // These three leave room for the cell's ending.
  char* Value(char* out, FlatColumn values, uint32_t row, size_t column) {
    const Cell& cell = cells_[column];
    if (values.valid != nullptr && values.valid[row] == 0) return Put(Room(out, spare_bytes_), kNull);
    if (cell.write != nullptr) {
      if (!checks_numbers_) [[likely]] {
        return cell.write(Room(out, spare_bytes_), values.values, row, cell.type.scale);
      }
      std::array<char, mysql::kMaxValueTextBytes> digits{};
      return Checked(out, {digits.data(), cell.write(digits.data(), values.values, row, cell.type.scale)}, column);
    }
    const StringRef& value = ValuesOf<StringRef>(values)[row];
    const std::string_view text = value.view();
    if (cell.type.kind == TypeKind::kBinary) RequireText(text, spec_.columns[column]);
    if (HasSuspect(text) || HasSuspectEnd(text)) return Checked(out, text, column);
    return PutString(Room(out, text.size() + spare_bytes_), value);
  }

  char* Checked(char* out, std::string_view text, size_t column) {
    return NeedsQuotes(text) ? Quoted(out, text, column) : Put(Room(out, text.size() + spare_bytes_), text);
  }

  char* Quoted(char* out, std::string_view text, size_t column) {
    if (marks_.enclose.empty()) {
      throw Error(ErrorKind::kBadValue,
                  "Cannot export column '" + spec_.columns[column].name + "': " + QuoteValue(text) +
                      " would not read back as it is from a file with no " + "quotes; set enclose to \"");
    }
    const char quote = marks_.enclose[0];
    const char escape = marks_.escape.empty() ? quote : marks_.escape[0];
    const auto is_escaped = [=](char byte) { return byte == quote || byte == escape; };
    out = Room(out, text.size() + std::ranges::count_if(text, is_escaped) + spare_bytes_);
    *out++ = quote;
    for (const char byte : text) {
      if (is_escaped(byte)) *out++ = escape;
      *out++ = byte;
    }
    *out++ = quote;
    return out;
  }

  [[nodiscard]] bool HasSuspect(std::string_view text) const {
    uint8_t found = 0;
    for (const char byte : text) found |= is_suspect_[static_cast<uint8_t>(byte)];
    return found != 0;
  }

  static bool HasSuspectEnd(std::string_view text) {
    if (text.empty()) return false;
    return text.front() == ' ' || text.front() == kNull[0] || text.front() == kByteOrderMark[0] || text.back() == ' ';
  }

  [[nodiscard]] bool NeedsQuotes(std::string_view text) const {
    if (text == kNull || text.starts_with(kByteOrderMark)) return true;
    if (EndsEarly(text, marks_.column_separator) || EndsEarly(text, marks_.line_delimiter)) return true;
    if (marks_.enclose.empty()) return marks_.line_delimiter == "\n" && text.find('\r') != std::string_view::npos;
    // A reader may trim the spaces of a file that has them after its separators.
    if (text.starts_with(' ') || text.ends_with(' ')) return true;
    return std::ranges::any_of(text,
                               [&](char byte) { return byte == marks_.enclose[0] || byte == '\r' || byte == '\n'; });
  }

  // A reader skips a line of blanks, and refuses one that repeats the header.
  [[nodiscard]] bool PassesForNoRow(std::span<const FlatColumn> columns, uint32_t row) const {
    bool is_blank = true;
    bool is_header = !spec_.header.empty();
    for (size_t column = 0; column < cells_.size() && (is_blank || is_header); ++column) {
      if (columns[column].valid != nullptr && columns[column].valid[row] == 0) return false;
      const std::string_view text = ValuesOf<StringRef>(columns[column])[row].view();
      is_blank = is_blank && text.find_first_not_of(' ') == std::string_view::npos;
      is_header = is_header && text == spec_.header[column];
    }
    return is_blank || is_header;
  }

  const ExportSpec& spec_;
  const CsvMarks& marks_;
  std::vector<Cell> cells_;
  // The bytes that may start a reason for quotes.
  std::array<uint8_t, 256> is_suspect_{};
  bool checks_numbers_ = false;
  bool has_only_strings_ = true;
  size_t spare_bytes_ = mysql::kMaxValueTextBytes + kSpareBytes;
};

}  // namespace

std::unique_ptr<TextEncoder> NewCsvEncoder(const ExportSpec& spec, const MemoryAccountPtr& memory) {
  return std::make_unique<CsvEncoder>(spec, memory);
}

}  // namespace bulkhead::load
