// The part of Converter that reads text. Once the text is found malformed, none of it is left, so every loop ends.
#include <algorithm>

#include "json/scanner.h"
#include "json/strings.h"
#include "nested/converter.h"

namespace bulkhead::packed {
namespace {

using Form = NestedType::Form;

constexpr uint32_t kAbsent = UINT32_MAX;
constexpr size_t kNowhere = std::string_view::npos;

bool IsQuote(char character) { return character == '"' || character == '\''; }

// Of the string that starts the text.
size_t ClosingQuote(std::string_view text) {
  for (size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == text.front()) return at;
  }
  return kNowhere;
}

}  // namespace

std::optional<std::string_view> Converter::Parse(std::string_view text) {
  fault_.clear();
  rest_ = text;
  is_malformed_ = false;
  const Value value = ParseValue(type_, 0, false);
  SkipBlanks();
  if (!is_malformed_ && rest_.empty()) return fault_.empty() ? value : std::nullopt;
  fault_.clear();
  if (rules_ != Rules::kStore) return std::nullopt;
  const char* example = type_.form == Form::kArray ? "[1, 2]" : R"({"a":1, "b":2})";
  Fault(std::string("expected text such as ") + example + ", with brackets and fields that match the type");
  return std::nullopt;
}

void Converter::SkipBlanks() {
  while (!rest_.empty() && IsJsonBlank(rest_.front())) rest_.remove_prefix(1);
}

bool Converter::Take(char wanted) {
  SkipBlanks();
  if (!rest_.starts_with(wanted)) return false;
  rest_.remove_prefix(1);
  return true;
}

void Converter::Expect(char wanted) {
  if (Take(wanted)) return;
  is_malformed_ = true;
  rest_ = {};
}

template <class Visit>
void Converter::ParseMembers(char opening, char closing, Visit visit) {
  Expect(opening);
  if (is_malformed_ || Take(closing)) return;
  do {
    visit();
  } while (!is_malformed_ && Take(','));
  Expect(closing);
}

Converter::Value Converter::ParseValue(const NestedType& type, uint32_t depth, bool is_key) {
  pacer_.Step();
  SkipBlanks();
  if (type.is_scalar() || !(rest_.starts_with('[') || rest_.starts_with('{'))) {
    const Value word = ParseWord(is_key, type.type.kind == TypeKind::kBinary);
    is_malformed_ |= word && !type.is_scalar();
    return word && !is_malformed_ ? ScalarFromText(*word, type.type, false) : std::nullopt;
  }
  if (type.form == Form::kStruct) return ParseStruct(type, depth);
  Level& level = levels_[depth];
  level.first.Start(type.members[0].lane());
  if (type.form == Form::kArray) {
    ParseMembers('[', ']', [&] { level.first.Add(ParseValue(type.members[0], depth + 1, false)); });
    return level.first.Finish();
  }
  level.second.Start(type.members[1].lane());
  ParseMembers('{', '}', [&] {
    level.first.Add(ParseValue(type.members[0], depth + 1, true));
    Expect(':');
    level.second.Add(ParseValue(type.members[1], depth + 1, false));
  });
  return FinishMap(level, level.first.Finish(), level.second.Finish());
}

// Its fields are all named, and then may be missing or unknown, or none is.
std::string_view Converter::ParseStruct(const NestedType& type, uint32_t depth) {
  Level& level = levels_[depth];
  level.first.Start(Lane::kString);
  level.places.assign(type.members.size(), kAbsent);
  const std::string_view start = rest_;
  Expect('{');
  const bool is_empty = Take('}');
  if (!is_empty && !is_malformed_) ParseWord(true, false);
  const bool has_names = is_empty || Take(':');
  if (!is_malformed_) rest_ = start;
  size_t next = 0;
  ParseMembers('{', '}', [&] {
    size_t field = next;
    if (has_names) {
      const std::string_view name = ParseWord(true, false).value_or("null");
      const auto matches = [&](const std::string& other) { return EqualsIgnoringCase(name, other); };
      if (field >= type.names.size() || type.names[field] != name) {
        field = std::ranges::find_if(type.names, matches) - type.names.begin();
      }
      Expect(':');
    }
    next = field + 1;
    if (field >= type.members.size()) {
      ParseWord(false, false);
      return;
    }
    level.places[field] = level.first.size();
    level.first.Add(ParseValue(type.members[field], depth + 1, false));
  });
  is_malformed_ |= !has_names && next != type.members.size();
  if (next > 0 && level.first.size() == 0 && rules_ == Rules::kStore) Fault("no key is a field of the STRUCT");
  const List given(level.first.Finish());
  level.second.Start(Lane::kString);
  for (const uint32_t place : level.places) level.second.Add(place == kAbsent ? std::nullopt : given.Get(place));
  return level.second.Finish();
}

// The text of one scalar, or nothing for NULL.
Converter::Value Converter::ParseWord(bool is_key, bool is_binary) {
  pacer_.Step();
  SkipBlanks();
  if (!rest_.empty() && IsQuote(rest_.front())) return ParseQuoted(is_binary);
  const std::string_view word = ParseBare(is_key);
  is_malformed_ |= word.empty();
  return word.size() == 4 && EqualsIgnoringCase(word, "null") ? std::nullopt : Value(word);
}

// Whatever is in brackets belongs to it, so that a string can take an object of JSON whole.
std::string_view Converter::ParseBare(bool is_key) {
  size_t at = 0;
  for (size_t open = 0; at < rest_.size(); ++at) {
    const char character = rest_[at];
    const bool closes = character == ']' || character == '}';
    if (open == 0 && (closes || character == ',' || (is_key && character == ':'))) break;
    if (character == '[' || character == '{') ++open;
    if (closes) --open;
    if (open > 0 && character == '"') at += std::min(ClosingQuote(rest_.substr(at)), rest_.size() - at - 1);
  }
  const std::string_view word = rest_.substr(0, at);
  rest_.remove_prefix(at);
  return TrimBlanks(word);
}

// A backslash that starts no escape stands for itself.
std::string_view Converter::ParseQuoted(bool is_binary) {
  const size_t closing = ClosingQuote(rest_);
  if (closing == kNowhere) {
    is_malformed_ = true;
    return rest_ = {};
  }
  std::string_view inside = rest_.substr(1, closing - 1);
  rest_.remove_prefix(closing + 1);
  if (inside.find('\\') == kNowhere) return inside;
  unescaped_.Resize(inside.size());
  char* out = unescaped_.data();
  while (!inside.empty()) {
    if (inside.starts_with("\\'")) inside.remove_prefix(1);
    const JsonEscape escape = inside.front() == '\\' ? ReadJsonEscape(inside) : JsonEscape{};
    if (escape.bytes == 0) {
      *out++ = inside.front();
    } else if (is_binary && escape.point <= UINT8_MAX) {
      *out++ = static_cast<char>(escape.point);
    } else if (char* end = UnescapeJson(inside.substr(0, escape.bytes), out)) {
      out = end;
    } else {
      is_malformed_ = true;
    }
    inside.remove_prefix(std::max<size_t>(escape.bytes, 1));
  }
  return {unescaped_.data(), out};
}

}  // namespace bulkhead::packed
