#include "load/text/json_text.h"

#include <algorithm>
#include <string>

#include "json/scanner.h"
#include "json/strings.h"
#include "load/column_assigner.h"
#include "load/load_limits.h"

namespace bulkhead::load::json {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::string Cause(std::string_view text, size_t at, JsonScanner::Expected expected) {
  using Expected = JsonScanner::Expected;
  const std::string_view rest = text.substr(at);
  const auto starts = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return rest.starts_with(word); });
  };
  if (rest.empty()) return "it ends too soon";
  if (expected == Expected::kCharacter)
    return "a string holds a line break or another control character that is not escaped";
  if (expected == Expected::kEscape) return "a backslash in a string must be doubled";
  if (expected == Expected::kLessDepth) return "it nests more than " + std::to_string(kMaxJsonDepth) + " levels deep";
  if (starts({"//", "/*", "#"})) return "JSON has no comments";
  if (starts({"'", "\u201C", "\u201D"})) return "strings need straight double quotes";
  if (starts({"\uFEFF"})) return "a byte order mark is inside the file";
  if (expected == Expected::kEnd)
    return starts({","}) ? "a comma follows the value, outside any array" : "more text follows the value";
  if (expected == Expected::kColon) return "a colon is missing";
  if (expected == Expected::kComma) {
    return rest[0] >= '0' && rest[0] <= '9' && text[at - 1] == '0'
               ? "a number has a leading zero"
               : "a comma or a closing bracket is missing, or a quote in a string is not escaped";
  }
  const size_t previous = text.substr(0, at).find_last_not_of(" \t\r\n");
  if (starts({"}", "]"}) && previous != kNone && text[previous] == ',') return "it has a trailing comma";
  if (expected == Expected::kKey) return "a key must be in double quotes";
  if (starts({"NaN", "nan", "Infinity", "inf"})) return "JSON has no NaN or Infinity, so write null or a string";
  if (starts({"None", "True", "False", "NULL", "TRUE", "FALSE", "undefined"}))
    return "JSON's only words are null, true and false";
  return starts({","}) && previous == kNone ? "a comma is outside any array" : "a value is missing or malformed";
}

}  // namespace

size_t SkipBlanks(std::string_view text, size_t at) {
  while (at < text.size() && IsJsonBlank(text[at])) ++at;
  return at;
}

size_t ClosingQuote(std::string_view text, size_t opening) {
  for (size_t at = opening + 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at;
  }
  return kNone;
}

bool IsValid(std::string_view text) {
  JsonScanner scanner(text, kRules);
  return scanner.Skip() && scanner.Finish();
}

std::string WhyInvalid(std::string_view text) {
  constexpr size_t kLeadingBytes = kQuotedValueBytes / 2;
  JsonScanner scanner(text, kRules);
  if (scanner.Skip()) scanner.Finish();
  const size_t position = text.empty() ? 0 : scanner.position() - text.data();
  size_t start = std::max(position, kLeadingBytes) - kLeadingBytes;
  while (start > 0 && (text[start] & 0xC0) == 0x80) --start;
  const auto lines = std::ranges::count(text.substr(0, position), '\n');
  const std::string below =
      lines == 0 ? "" : ", " + std::to_string(lines) + (lines == 1 ? " line" : " lines") + " further down";
  return Cause(text, position, scanner.expected()) + below + (start > 0 ? ", near " : ", in ") +
         QuoteValue(text.substr(start));
}

std::optional<std::string_view> Follow(std::string_view value, std::span<const JsonStep> path) {
  for (const JsonStep& step : path) {
    const auto* wanted = std::get_if<std::string>(&step);
    std::optional<std::string_view> found;
    uint32_t index = 0;
    Walk(value, [&](std::string_view key, std::string_view member) {
      const bool matches = key.empty() ? step == JsonStep(index++) : wanted != nullptr && JsonStringIs(key, *wanted);
      if (matches) found = member;
    });
    if (!found) return std::nullopt;
    value = *found;
  }
  return value;
}

std::optional<std::string_view> Unquote(std::string_view quoted, StringArena& arena) {
  const std::string_view text = quoted.substr(1, quoted.size() - 2);
  if (text.find('\\') == kNone) return text;
  char* start = arena.Allocate(text.size());
  const char* end = UnescapeJson(text, start);
  return end == nullptr ? std::nullopt : std::optional(std::string_view(start, end - start));
}

}  // namespace bulkhead::load::json
