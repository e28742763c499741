#include "exec/functions/json_documents.h"

#include <array>
#include <charconv>

#include "json/strings.h"

namespace bulkhead {
namespace {

bool NeedsEscape(char byte) { return static_cast<uint8_t>(byte) < ' ' || byte == '"' || byte == '\\'; }

void AppendEscape(char byte, TextBuilder& out) {
  out.Append('\\');
  if (const size_t place = kJsonEscapedCharacters.find(byte); place != kNowhere) {
    return out.Append(kJsonEscapeLetters[place]);
  }
  out.Append(byte < 0x10 ? "u000" : "u001");
  out.Append("0123456789ABCDEF"[byte & 0xF]);
}

void AppendCompactString(Call& call, Text quoted, TextBuilder& out) {
  for (size_t at = quoted.find('\\'); at != kNowhere; at = quoted.find('\\')) {
    out.Append(quoted.substr(0, at));
    const JsonEscape escape = ReadJsonEscape(quoted.substr(at));
    if (escape.point < 0x80 && NeedsEscape(static_cast<char>(escape.point))) {
      AppendEscape(static_cast<char>(escape.point), out);
    } else {
      out.AppendCodePoint(escape.point);
    }
    quoted.remove_prefix(at + escape.bytes);
    call.CountWork(at + escape.bytes);
  }
  out.Append(quoted);
}

// The number 0.`digits` times 10 to the `point`, with an exponent where JavaScript would write one.
void AppendReal(Text digits, int point, TextBuilder& out) {
  constexpr Text kZeros = "000000000000000000000";
  if (digits.empty()) return out.Append("0.0");
  if (point <= -6 || point > std::ssize(kZeros)) {
    out.Append(digits[0]);
    if (digits.size() > 1) out.Append('.');
    out.Append(digits.substr(1));
    out.Append('e');
    return out.Append(std::to_string(point - 1));
  }
  const size_t whole = std::clamp<int64_t>(point, 0, std::ssize(digits));
  out.Append(whole == 0 ? "0" : digits.substr(0, whole));
  out.Append(kZeros.substr(0, std::max(point, 0) - whole));
  out.Append('.');
  out.Append(kZeros.substr(0, std::max(-point, 0)));
  out.Append(whole == digits.size() ? "0" : digits.substr(whole));
}

// An integer or a word stays as it is, and so does a number that a DOUBLE could not hold.
void AppendCompactNumber(Text number, TextBuilder& out) {
  constexpr size_t kDoubleDigits = 15;
  constexpr int kDoubleExponent = 300;
  TextCursor cursor(number);
  const bool is_negative = cursor.Take('-');
  const Text whole = cursor.TakeDigits();
  if (whole.empty() || cursor.done()) return out.Append(number == "-0" ? "0" : number);
  const Text fraction = cursor.Take('.') ? cursor.TakeDigits() : Text();
  int exponent = 0;
  if (cursor.Take('e') || cursor.Take('E')) {
    const bool is_small = cursor.TakeSign();
    cursor.TakeNumber(1, 4, exponent);
    if (is_small) exponent = -exponent;
  }
  if (!cursor.done() || whole.size() + fraction.size() > kDoubleDigits || std::abs(exponent) > kDoubleExponent) {
    return out.Append(number);
  }
  std::array<char, kDoubleDigits> room{};
  Text digits(room.data(), std::ranges::copy(fraction, std::ranges::copy(whole, room.data()).out).out);
  int point = static_cast<int>(whole.size()) + exponent;
  for (; digits.starts_with('0'); --point) digits.remove_prefix(1);
  while (digits.ends_with('0')) digits.remove_suffix(1);
  if (is_negative) out.Append('-');
  AppendReal(digits, point, out);
}

JsonPathStep ReadStep(Text text) {
  JsonPathStep step;
  if (text.starts_with('"')) {
    step.key.resize(text.size());
    step.key.resize(UnescapeJson(text.substr(1, text.size() - 2), step.key.data()) - step.key.data());
    return step;
  }
  step.opening = text == "{}" ? '{' : '[';
  step.is_wildcard = text == "{}" || text == "[]";
  int32_t index = 0;
  plan::Require(step.is_wildcard || std::from_chars(text.begin(), text.end(), index).ec == std::errc(), "a JSON step");
  step.index = index;
  return step;
}

}  // namespace

MaybeText ValidJson(Call& call, Text document) {
  JsonScanner scanner = ScanJson(call, document);
  Text value;
  return scanner.Read(value) && scanner.Finish() ? MaybeText(value) : std::nullopt;
}

int64_t CountMembers(Call& call, Text container) {
  int64_t count = 0;
  AllMembers(call, container, [&](Text /*key*/, Text /*value*/) { return ++count > 0; });
  return count;
}

void AppendCompact(Call& call, Text value, TextBuilder& out) {
  bool owes_comma = false;
  for (size_t at = 0, size = 1; at < value.size(); at += size, call.CountWork(size)) {
    const char first = value[at];
    size = 1;
    owes_comma |= first == ',';
    if (first == ',' || IsJsonBlank(first)) continue;
    const bool closes = first == '}' || first == ']';
    if (std::exchange(owes_comma, false) && !closes) out.Append(',');
    if (closes || first == '{' || first == '[' || first == ':') {
      out.Append(first);
      continue;
    }
    Text token;
    ScanJson(call, value.substr(at)).Read(token);
    size = token.size();
    if (first == '"') {
      AppendCompactString(call, token, out);
    } else {
      AppendCompactNumber(token, out);
    }
  }
}

void AppendQuoted(Call& call, Text text, TextBuilder& out) {
  out.Append('"');
  InParts(call, text, [&](Text part) {
    for (;;) {
      const Text plain(part.begin(), std::ranges::find_if(part, NeedsEscape));
      out.Append(plain);
      if (plain.size() == part.size()) return;
      AppendEscape(part[plain.size()], out);
      part.remove_prefix(plain.size() + 1);
    }
  });
  out.Append('"');
}

Text Unquoted(Call& call, Text quoted) {
  const Text inside = quoted.substr(1, quoted.size() - 2);
  if (inside.find('\\') == kNowhere) return inside;
  char* start = call.Allocate(inside.size());
  return {start, UnescapeJson(inside, start)};
}

JsonPathArgument::JsonPathArgument(const plan::Expr& argument) : is_constant_(LiteralText(argument) != nullptr) {
  if (is_constant_) Parse(*LiteralText(argument));
}

void JsonPathArgument::Parse(Text steps) {
  JsonScanner scanner(last_ = steps, {});
  path_.clear();
  const auto read = [&](Text /*key*/) {
    Text step;
    if (!scanner.Read(step)) return false;
    path_.push_back(ReadStep(step));
    return path_.size() <= kMaxJsonLevels;
  };
  plan::Require(scanner.Peek() == '[' && scanner.ForEachMember(read), "a JSON path");
}

}  // namespace bulkhead
