#include "nested/printer.h"

#include <algorithm>
#include <array>
#include <string>

#include "column/value_text.h"
#include "common/error.h"
#include "common/limits.h"
#include "json/strings.h"
#include "nested/packed.h"

namespace bulkhead::packed {

char* WriteScalar(char* out, Type type, std::string_view bytes) {
  if (type.kind == TypeKind::kFloat) return mysql::WriteReal(out, Decode<float>(bytes));
  if (type.kind == TypeKind::kDouble) return mysql::WriteReal(out, Decode<double>(bytes));
  if (type.kind <= TypeKind::kDecimal) return mysql::WriteExact(out, Decode<Int128>(bytes), type.scale);
  auto value = Decode<int64_t>(bytes);
  if (type.kind == TypeKind::kDate) return mysql::WriteDate(out, ToCivil(static_cast<int32_t>(value)));
  if (type.kind == TypeKind::kDateTime) {
    out = mysql::WriteDate(out, ToCivil(FloorDivide(value, kMicrosPerDay)));
    *out++ = ' ';
    value = FloorModulo(value, kMicrosPerDay);
  }
  return mysql::WriteDuration(out, mysql::SplitDuration(value, type.scale), type.scale);
}

std::string_view Printer::Print(const NestedType& type, std::string_view value) {
  text_.Resize(0);
  AppendValue(type, value);
  return {text_.data(), text_.size()};
}

void Printer::Append(std::string_view text) { std::ranges::copy(text, text_.Extend(text.size())); }

void Printer::AppendValue(const NestedType& type, std::optional<std::string_view> value) {
  pacer_.Step();
  if (text_.size() > kMaxRowBytes) {
    throw Error(ErrorKind::kLimitExceeded,
                "The text of an ARRAY, MAP or STRUCT is at most " + std::to_string(kMaxRowBytes >> 20) + " MB");
  }
  if (!value) return Append("null");
  if (type.is_scalar()) return AppendScalar(type.type, *value);
  const auto members = [&](std::string_view brackets, uint32_t count, auto append) {
    Append(brackets.substr(0, 1));
    for (uint32_t index = 0; index < count; ++index) {
      if (index > 0) Append(is_json_ ? "," : ", ");
      append(index);
    }
    Append(brackets.substr(1));
  };
  if (type.form == NestedType::Form::kStruct) {
    members("{}", type.members.size(), [&](uint32_t field) {
      AppendQuoted(type.names[field], false);
      Append(":");
      AppendValue(type.members[field], FieldOf(*value, field));
    });
  } else if (type.form == NestedType::Form::kMap) {
    const Map map(*value);
    members("{}", map.keys.size(), [&](uint32_t index) {
      AppendKey(type.members[0], map.keys.Get(index));
      Append(":");
      AppendValue(type.members[1], map.values.Get(index));
    });
  } else {
    const List list(*value);
    members("[]", list.size(), [&](uint32_t index) { AppendValue(type.members[0], list.Get(index)); });
  }
}

void Printer::AppendKey(const NestedType& type, std::optional<std::string_view> key) {
  const size_t start = text_.size();
  AppendValue(type, key);
  if (!is_json_ || text_[start] == '"') return;
  const std::string unquoted(text_.data() + start, text_.end());
  text_.Resize(start);
  AppendQuoted(unquoted, false);
}

void Printer::AppendScalar(Type type, std::string_view bytes) {
  if (type.is_string()) return AppendQuoted(bytes, type.kind == TypeKind::kBinary);
  if (is_json_ && type.kind == TypeKind::kBoolean) return Append(Decode<int64_t>(bytes) != 0 ? "true" : "false");
  std::array<char, mysql::kMaxValueTextBytes> buffer{};
  const std::string_view text(buffer.data(), WriteScalar(buffer.data(), type, bytes));
  // JSON has no number for NaN and the infinities.
  const bool is_word = is_json_ && type.is_real() && text.back() > '9';
  type.kind >= TypeKind::kDate || is_word ? AppendQuoted(text, false) : Append(text);
}

// A byte of VARBINARY is written as the character with its number.
void Printer::AppendQuoted(std::string_view text, bool is_binary) {
  const auto needs_escape = [=](char character) {
    const auto byte = static_cast<uint8_t>(character);
    return byte < ' ' || byte == '"' || byte == '\\' || (is_binary && byte > '~');
  };
  Append("\"");
  for (;;) {
    const std::string_view plain(text.begin(), std::ranges::find_if(text, needs_escape));
    Append(plain);
    if (plain.size() == text.size()) break;
    const auto byte = static_cast<uint8_t>(text[plain.size()]);
    text.remove_prefix(plain.size() + 1);
    pacer_.Step();
    constexpr std::string_view kDigits = "0123456789abcdef";
    const size_t letter = kJsonEscapedCharacters.find(static_cast<char>(byte));
    Append(letter == std::string_view::npos ? std::string{'\\', 'u', '0', '0', kDigits[byte >> 4], kDigits[byte & 15]}
                                            : std::string{'\\', kJsonEscapeLetters[letter]});
  }
  Append("\"");
}

}  // namespace bulkhead::packed
