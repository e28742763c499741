// An object on each line, with every key.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "column/lanes.h"
#include "fragment/mysql_cells.h"
#include "json/strings.h"
#include "load/export/text_encoder.h"

namespace bulkhead::load {
namespace {

constexpr size_t kMostEscapeBytes = 6;

constexpr std::array<uint8_t, 256> kNeedsEscape = [] {
  std::array<uint8_t, 256> needs{};
  for (size_t byte = 0; byte < needs.size(); ++byte) needs[byte] = byte < ' ' || byte == '"' || byte == '\\' ? 1 : 0;
  return needs;
}();

size_t CountEscapes(std::string_view text) {
  size_t count = 0;
  for (const char byte : text) count += kNeedsEscape[static_cast<uint8_t>(byte)];
  return count;
}

char* PutEscaped(char* out, std::string_view text) {
  for (const char character : text) {
    const auto byte = static_cast<uint8_t>(character);
    if (kNeedsEscape[byte] == 0) {
      *out++ = character;
    } else if (const size_t letter = kJsonEscapedCharacters.find(character); letter != std::string_view::npos) {
      *out++ = '\\';
      *out++ = kJsonEscapeLetters[letter];
    } else {
      out = std::copy_n("\\u00", 4, out);
      *out++ = static_cast<char>('0' + (byte >> 4));
      *out++ = "0123456789abcdef"[byte & 15];
    }
  }
  return out;
}

class JsonEncoder final : public TextEncoder {
 public:
  JsonEncoder(const ExportSpec& spec, const MemoryAccountPtr& memory) : TextEncoder(memory) {
    for (const SinkColumn& column : spec.columns) {
      std::string name(kMostEscapeBytes * column.name.size(), '\0');
      name.resize(PutEscaped(name.data(), column.name) - name.data());
      std::string key = (cells_.empty() ? "{\"" : ",\"") + name + "\":";
      const size_t key_bytes = key.size();
      key.resize(std::max(key_bytes, kSpareBytes));
      const mysql::CellWriter write = column.type.is_string() ? nullptr : mysql::TextWriterFor(column.type);
      cells_.push_back({FormOf(column), column.type.scale, write, std::move(key), key_bytes, &column});
    }
  }

  void Append(std::span<const FlatColumn> columns, uint32_t first_row, uint32_t end_row) override {
    char* out = out_;
    for (uint32_t row = first_row; row < end_row; ++row) {
      for (size_t column = 0; column < cells_.size(); ++column) {
        const Cell& cell = cells_[column];
        out = Room(out, cell.key_bytes + mysql::kMaxValueTextBytes + kSpareBytes);
        if (cell.key_bytes <= kSpareBytes) [[likely]] {
          std::memcpy(out, cell.key.data(), kSpareBytes);
        } else {
          std::memcpy(out, cell.key.data(), cell.key_bytes);
        }
        out = Value(out + cell.key_bytes, cell, columns[column], row);
      }
      out = Put(out, "}\n");
    }
    out_ = out;
  }

 private:
  enum class Form : uint8_t { kNumber, kReal, kBoolean, kTime, kString, kJson };

  struct Cell {
    Form form;
    uint32_t scale;
    mysql::CellWriter write;
    // With what comes before and after it, and padded to kSpareBytes.
    std::string key;
    size_t key_bytes;
    const SinkColumn* column;
  };

  static Form FormOf(const SinkColumn& column) {
    const Type type = column.type;
    if (type.is_string()) return column.holds_json ? Form::kJson : Form::kString;
    if (type.kind == TypeKind::kBoolean) return Form::kBoolean;
    return type.is_real() ? Form::kReal : type.kind >= TypeKind::kDate ? Form::kTime : Form::kNumber;
  }

  // It has room for any value but a string, and leaves room for the row's end.
  char* Value(char* out, const Cell& cell, FlatColumn values, uint32_t row) {
    if (values.valid != nullptr && values.valid[row] == 0) return Put(out, "null");
    switch (cell.form) {
      case Form::kBoolean:
        return ValuesOf<int8_t>(values)[row] != 0 ? Put(out, "true") : Put(out, "false");
      case Form::kString:
        return String(out, ValuesOf<StringRef>(values)[row], *cell.column);
      case Form::kJson:
        return OnOneLine(out, ValuesOf<StringRef>(values)[row].view());
      case Form::kNumber:
        return cell.write(out, values.values, row, cell.scale);
      case Form::kReal:
        // JSON has no number for NaN and the infinities.
        if (char* end = cell.write(out, values.values, row, cell.scale); end[-1] <= '9') return end;
        break;
      case Form::kTime:
        break;
    }
    *out = '"';
    return Put(cell.write(out + 1, values.values, row, cell.scale), "\"");
  }

  char* String(char* out, const StringRef& value, const SinkColumn& column) {
    const std::string_view text = value.view();
    if (column.type.kind == TypeKind::kBinary) RequireText(text, column);
    const size_t escapes = CountEscapes(text);
    out = Room(out, text.size() + escapes * kMostEscapeBytes + kSpareBytes);
    *out++ = '"';
    return Put(escapes == 0 ? PutString(out, value) : PutEscaped(out, text), "\"");
  }

  // In valid JSON a line break can only be a blank.
  char* OnOneLine(char* out, std::string_view json) {
    const auto is_break = [](char byte) { return byte == '\n' || byte == '\r'; };
    return std::replace_copy_if(json.begin(), json.end(), Room(out, json.size() + kSpareBytes), is_break, ' ');
  }

  std::vector<Cell> cells_;
};

}  // namespace

std::unique_ptr<TextEncoder> NewJsonEncoder(const ExportSpec& spec, const MemoryAccountPtr& memory) {
  return std::make_unique<JsonEncoder>(spec, memory);
}

}  // namespace bulkhead::load
