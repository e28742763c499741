#include <algorithm>

#include "column/text_values.h"
#include "common/error.h"
#include "load/column_assigner.h"
#include "load/text/record_syntax.h"

namespace bulkhead::load {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsQuote(char mark) { return mark == '\'' || mark == '"'; }

// A doubled quote ends a string and starts the next, so it needs no case of its own.
size_t FindUnquoted(std::string_view text, char mark) {
  for (size_t at = 0; at < text.size(); ++at) {
    const char first = text[at];
    if (first == mark) return at;
    if (!IsQuote(first)) continue;
    for (++at; at < text.size() && text[at] != first; ++at) {
      if (text[at] == '\\') ++at;
    }
  }
  return kNone;
}

// What follows a backslash, as in the rule `String` of the FE's grammar.
char Unescaped(char letter) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kMeanings("\0\b\n\r\t\x1a", kLetters.size());
  const size_t known = kLetters.find(letter);
  return known == kNone ? letter : kMeanings[known];
}

FieldText ValueOf(std::string_view cell, StringArena& arena) {
  if (cell.size() < 2 || !IsQuote(cell.front())) return EqualsIgnoringCase(cell, "NULL") ? FieldText() : cell;
  const std::string_view quoted = cell.substr(1, cell.size() - 2);
  if (quoted.find(cell.front()) == kNone && quoted.find('\\') == kNone) return quoted;
  char* text = arena.Allocate(quoted.size());
  size_t size = 0;
  for (size_t at = 0; at < quoted.size(); ++at) {
    const char next = at + 1 < quoted.size() ? quoted[at + 1] : '%';
    // Before these two, a backslash is kept for LIKE.
    const bool escapes = quoted[at] == '\\' && next != '%' && next != '_';
    text[size++] = escapes ? Unescaped(next) : quoted[at];
    if (escapes || quoted[at] == cell.front()) ++at;
  }
  return std::string_view(text, size);
}

class ValuesSyntax final : public RecordSyntax {
 public:
  std::optional<std::string_view> Cut(std::string_view& rest, bool at_end) override {
    rest.remove_prefix(std::min(rest.find('('), rest.size()));
    const size_t end = FindUnquoted(rest, ')');
    if (end == kNone) {
      if (at_end && !rest.empty()) throw Error(ErrorKind::kBadData, "a row is never closed in " + QuoteValue(rest));
      return std::nullopt;
    }
    const std::string_view record = rest.substr(1, end - 1);
    rest.remove_prefix(end + 1);
    return record;
  }

  std::optional<std::string> Parse(std::string_view record, std::span<FieldText> values,
                                   StringArena& arena) const override {
    std::string_view rest = record;
    for (FieldText& value : values) {
      const size_t end = FindUnquoted(rest, ',');
      if ((end == kNone) != (&value == &values.back())) {
        return "expected " + std::to_string(values.size()) + " values in " + QuoteValue(record);
      }
      value = ValueOf(TrimBlanks(rest.substr(0, end)), arena);
      if (end != kNone) rest.remove_prefix(end + 1);
    }
    return std::nullopt;
  }

  std::vector<NamedValue> Survey(std::string_view /*record*/, StringArena& /*arena*/) const override { return {}; }
};

}  // namespace

std::unique_ptr<RecordSyntax> NewValuesSyntax() { return std::make_unique<ValuesSyntax>(); }

}  // namespace bulkhead::load
