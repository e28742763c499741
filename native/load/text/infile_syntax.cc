#include <algorithm>
#include <utility>

#include "common/error.h"
#include "load/column_assigner.h"
#include "load/text/record_syntax.h"

namespace bulkhead::load {
namespace {

constexpr size_t kNone = std::string_view::npos;

char Unescaped(char letter) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kMeanings("\0\b\n\r\t\x1A", kLetters.size());
  const size_t at = kLetters.find(letter);
  return at == kNone ? letter : kMeanings[at];
}

// The text that MySQL's LOAD DATA reads.
class InfileSyntax final : public RecordSyntax {
 public:
  InfileSyntax(const std::vector<TextField>& fields, const InfileOptions& options)
      : fields_(fields), options_(options) {
    if (options.field_end.empty() || options.line_end.empty()) {
      throw Error(ErrorKind::kInvalid, "The format of LOAD DATA lacks a terminator");
    }
  }

  std::optional<std::string_view> Cut(std::string_view& rest, bool at_end) override {
    while (!rest.empty()) {
      const bool skipped = skipped_lines_ < options_.skip_lines;
      const size_t prefix = skipped ? 0 : Find(rest, options_.line_start, 0);
      if (prefix == kNone) {
        rest.remove_prefix(at_end ? rest.size() : rest.size() - std::min(rest.size(), options_.line_start.size()));
        break;
      }
      rest.remove_prefix(prefix);
      const std::string_view text = rest.substr(skipped ? 0 : options_.line_start.size());
      const size_t end = RecordEnd(text, at_end, !skipped);
      if (end == kNone && !at_end) break;
      std::string_view record = text.substr(0, end);
      if (std::exchange(at_start_, false)) NoteLineEnds(record, end != kNone);
      if (has_returns_ && record.ends_with('\r')) record.remove_suffix(1);
      rest = text.substr(end == kNone ? text.size() : end + options_.line_end.size());
      if (skipped) ++skipped_lines_;
      // An empty line is a row only if a row has one field.
      if (!skipped && (!record.empty() || fields_.size() == 1)) return record;
    }
    return std::nullopt;
  }

  std::optional<std::string> Parse(std::string_view record, std::span<FieldText> values,
                                   StringArena& arena) const override {
    size_t count = 0;
    for (size_t at = 0, end = 0; end != record.size(); at = end + options_.field_end.size(), ++count) {
      const bool quoted = IsQuote(record, at);
      end = FieldEnd(record, at, quoted);
      if (end == kNone) return "text follows the closing quote in " + QuoteValue(record);
      if (count < values.size()) values[count] = Value(record.substr(at, end - at), quoted, arena);
    }
    if (record.empty() && !values.empty()) values[count++] = record;
    if (count == fields_.size()) return std::nullopt;
    return "expected " + std::to_string(fields_.size()) + " fields terminated by " + QuoteValue(options_.field_end) +
           " but found " + std::to_string(count) + " in " + QuoteValue(record) +
           "; check FIELDS TERMINATED BY, ENCLOSED BY and ESCAPED BY, or list the file's fields";
  }

  std::vector<NamedValue> Survey(std::string_view /*record*/, StringArena& /*arena*/) const override { return {}; }

 private:
  static bool Is(const std::string& mark, std::string_view text, size_t at) {
    return !mark.empty() && at < text.size() && text[at] == mark[0] && text.substr(at).starts_with(mark);
  }

  [[nodiscard]] bool IsQuote(std::string_view text, size_t at) const { return Is(options_.enclose, text, at); }

  // An escape that is also the quote only doubles itself.
  [[nodiscard]] bool IsEscape(std::string_view text, size_t at) const {
    return Is(options_.escape, text, at) && at + 1 < text.size() && (!escape_is_quote_ || IsQuote(text, at + 1));
  }

  [[nodiscard]] bool IsLineEnd(std::string_view text, size_t at) const {
    return Is(options_.line_end, text, at) || (ends_at_newline_ && text.substr(at).starts_with("\r\n"));
  }

  // The first line tells whether the file was saved with the line ends of Windows, or of an old Mac.
  void NoteLineEnds(std::string_view first, bool is_ended) {
    has_returns_ = ends_at_newline_ && is_ended && first.ends_with('\r');
    if (is_ended) return;
    const bool has_others = first.find(ends_at_newline_ ? '\r' : '\n') != kNone;
    if (has_others && (ends_at_newline_ || options_.line_end == "\r\n")) {
      throw Error(ErrorKind::kBadData,
                  "no line ends in " + QuoteValue(options_.line_end) + "; check LINES TERMINATED BY");
    }
  }

  // Where the terminator of the field at `at` is. A quote closes it only before a terminator, or at the end of the
  // text.
  [[nodiscard]] size_t FieldEnd(std::string_view text, size_t at, bool quoted) const {
    for (at += quoted ? 1 : 0; at < text.size(); ++at) {
      if (IsEscape(text, at) || (quoted && IsQuote(text, at) && IsQuote(text, at + 1))) {
        ++at;
      } else if (!quoted) {
        if (Is(options_.field_end, text, at) || Is(options_.line_end, text, at)) return at;
      } else if (IsQuote(text, at)) {
        if (at + 1 == text.size() || Is(options_.field_end, text, at + 1) || IsLineEnd(text, at + 1)) return at + 1;
      }
    }
    return quoted ? kNone : text.size();
  }

  [[nodiscard]] size_t RecordEnd(std::string_view text, bool at_end, bool minds_quotes) const {
    const size_t first = Find(text, options_.line_end, 0);
    if (IsPlain(text.substr(0, first))) return first;
    for (size_t at = 0;; at += options_.field_end.size()) {
      at = FieldEnd(text, at, minds_quotes && IsQuote(text, at));
      if (at == kNone && at_end) throw Error(ErrorKind::kBadData, "a quote is never closed in " + QuoteValue(text));
      if (at >= text.size()) return kNone;
      if (IsLineEnd(text, at) && (Is(options_.line_end, text, at) || !Is(options_.field_end, text, at))) {
        return Find(text, options_.line_end, at);
      }
    }
  }

  [[nodiscard]] bool IsPlain(std::string_view text) const {
    return (options_.escape.empty() || Find(text, options_.escape, 0) == kNone) &&
           (options_.enclose.empty() || Find(text, options_.enclose, 0) == kNone);
  }

  FieldText Value(std::string_view text, bool quoted, StringArena& arena) const {
    if (quoted) text = text.substr(1, text.size() - 2);
    if (!quoted && !options_.enclose.empty() && text == "NULL") return std::nullopt;
    if (IsPlain(text)) return text;
    if (text.size() == 2 && text[1] == 'N' && IsEscape(text, 0)) return std::nullopt;
    char* value = arena.Allocate(text.size());
    size_t size = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      if (IsEscape(text, at)) {
        value[size++] = Unescaped(text[++at]);
      } else {
        value[size++] = text[at];
        if (quoted && IsQuote(text, at) && IsQuote(text, at + 1)) ++at;
      }
    }
    return std::string_view(value, size);
  }

  const std::vector<TextField>& fields_;
  const InfileOptions& options_;
  const bool ends_at_newline_ = options_.line_end == "\n";
  const bool escape_is_quote_ = options_.escape == options_.enclose;
  uint32_t skipped_lines_ = 0;
  bool at_start_ = true;
  bool has_returns_ = false;
};

}  // namespace

std::unique_ptr<RecordSyntax> NewInfileSyntax(const std::vector<TextField>& fields, const InfileOptions& options) {
  return std::make_unique<InfileSyntax>(fields, options);
}

}  // namespace bulkhead::load
