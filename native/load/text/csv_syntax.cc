#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "column/text_values.h"
#include "common/error.h"
#include "load/column_assigner.h"
#include "load/load_limits.h"
#include "load/text/near_names.h"
#include "load/text/record_syntax.h"

namespace bulkhead::load {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Eight bytes at a time: fields are too short to repay a call of memchr each.
template <class Take>
void SplitAtByte(std::string_view text, char separator, const Take& take) {
  constexpr uint64_t kLowBits = 0x7F7F7F7F7F7F7F7F;
  const uint64_t separators = 0x0101010101010101 * static_cast<uint8_t>(separator);
  size_t start = 0;
  const auto end_field = [&](size_t end) {
    // Otherwise GCC 12 warns of a field of negative length.
    if (end < start) __builtin_unreachable();
    take({text.data() + start, end - start});
    start = end + 1;
  };
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    word ^= separators;
    for (uint64_t zeros = ~(((word & kLowBits) + kLowBits) | word | kLowBits); zeros != 0; zeros &= zeros - 1) {
      end_field(at + std::countr_zero(zeros) / 8);
    }
  }
  for (; at < text.size(); ++at) {
    if (text[at] == separator) end_field(at);
  }
  end_field(text.size());
}

class CsvSyntax final : public RecordSyntax {
 public:
  CsvSyntax(const std::vector<TextField>& fields, const CsvOptions& options, MemoryAccountPtr memory)
      : fields_(fields), options_(options), memory_(std::move(memory)), targets_(fields.size()) {
    if (options.column_separator.empty() || options.line_delimiter.empty()) {
      throw Error(ErrorKind::kInvalid, "A CSV format lacks a separator");
    }
    std::iota(targets_.begin(), targets_.end(), 0);
  }

  std::optional<std::string_view> Cut(std::string_view& rest, bool at_end) override {
    while (!rest.empty()) {
      const bool skipped = skipped_lines_ < options_.skip_lines;
      const size_t end = skipped ? Find(rest, options_.line_delimiter, 0) : RecordEnd(rest, at_end);
      if (end == kNone && !at_end) break;
      std::string_view record = rest.substr(0, end);
      if (ends_at_newline_ || end == kNone) record = WithoutLineEnd(record);
      if (std::exchange(at_start_, false) && end == kNone && HasBareReturn(record)) {
        throw Error(ErrorKind::kBadData, "its lines end in a carriage return; set line_delimiter to \\r");
      }
      if (IsBlank(record)) record = record.substr(0, 0);
      if (skipped) {
        ++skipped_lines_;
      } else if (!record.empty() && header_lines_ == 0 && options_.header_lines > 0) {
        ReadHeader(record);
      }
      rest.remove_prefix(end == kNone ? rest.size() : end + options_.line_delimiter.size());
      if (skipped || record.empty()) continue;
      if (header_lines_ < options_.header_lines) {
        ++header_lines_;
        continue;
      }
      if (first_row_ == nullptr) {
        first_row_ = record.data();
        if (!options_.trim_space) trims_space_ = header_lines_ > 0 ? IsPadded(header_line_, 2) : IsPadded(record, 3);
      }
      return record;
    }
    // A file with only a header still has columns.
    const bool describes = fields_.empty() && at_end && header_lines_ > 0 && !std::exchange(described_, true);
    return describes ? std::optional(rest) : std::nullopt;
  }

  std::optional<std::string> Parse(std::string_view record, std::span<FieldText> values,
                                   StringArena& arena) const override {
    size_t count = 0;
    bool has_quotes = false;
    const bool well_quoted = Split(record, arena, [&](FieldText value) {
      has_quotes |= options_.refuse_quotes && value && IsInQuotes(*value);
      if (count < targets_.size() && targets_[count] != kNone) values[targets_[count]] = value;
      ++count;
    });
    if (!well_quoted)
      return "text follows the closing quote of field " + std::to_string(count + 1) + " in " + QuoteValue(record);
    if (count == targets_.size()) {
      if (has_quotes) {
        return "a field is in quotes in " + QuoteValue(record) +
               "; set enclose to \" to read them as quotes, or trim_double_quotes to false to keep them as text";
      }
      return count > 1 && (record.data() == first_row_ || record == header_line_) ? AsHeader(record, values)
                                                                                  : std::nullopt;
    }
    return "expected " + std::to_string(targets_.size()) + " fields separated by " +
           QuoteValue(options_.column_separator) + " but found " + std::to_string(count) + " in " + QuoteValue(record) +
           Remedy(record, count);
  }

  [[nodiscard]] bool records_are_within_lines() const override { return ends_at_newline_ && options_.enclose.empty(); }

  std::vector<NamedValue> Survey(std::string_view record, StringArena& arena) const override {
    std::vector<NamedValue> fields;
    for (const std::string& name : header_) fields.push_back({name, {}});
    if (options_.header_lines > 0) return fields;
    Split(record, arena, [&](FieldText) {
      if (fields.size() <= kMaxTextFields) fields.push_back({"c" + std::to_string(fields.size() + 1), {}});
    });
    return fields;
  }

 private:
  static bool IsInQuotes(std::string_view text) { return text.size() > 1 && text.front() == '"' && text.back() == '"'; }

  // Whether a space follows every separator, as in "a, b, c".
  [[nodiscard]] bool IsPadded(std::string_view line, size_t least_fields) const {
    for (size_t at = 0, fields = 1;; ++fields) {
      if (line.substr(at).starts_with(' ') != (fields > 1)) return false;
      if (const size_t opening = OpeningQuote(line, at); opening != kNone) at = ClosingQuote(line, opening);
      at = Find(line, options_.column_separator, at);
      if (at == kNone) return fields >= least_fields;
      at += options_.column_separator.size();
    }
  }

  // Columns of text would take a header for a row.
  [[nodiscard]] std::optional<std::string> AsHeader(std::string_view record, std::span<const FieldText> values) const {
    if (record == header_line_) return "the header is repeated; load each file by itself";
    const auto is_name = [&](const FieldText& value) {
      return value && std::ranges::any_of(fields_, [&](const TextField& field) {
               return EqualsIgnoringCase(field.name, TrimBlanks(*value));
             });
    };
    const bool differ = std::ranges::adjacent_find(values) == values.end();
    if (!differ || !std::ranges::all_of(values, is_name)) return std::nullopt;
    if (options_.header_lines > 0)
      return QuoteValue(record) + " is the header; pass over the lines above it with skip_lines";
    return QuoteValue(record) + " is a header; use the format csv_with_names, and skip_lines for lines above it";
  }

  static std::string_view WithoutLineEnd(std::string_view record) {
    if (record.ends_with('\n')) record.remove_suffix(1);
    // Python's csv module doubles it on Windows.
    while (record.ends_with('\r')) record.remove_suffix(1);
    return record;
  }

  [[nodiscard]] bool HasBareReturn(std::string_view record) const {
    return ends_at_newline_ && record.find('\r') != kNone;
  }

  // A spreadsheet saves an empty row as bare separators. Spaces alone are a value only when there is one field.
  [[nodiscard]] bool IsBlank(std::string_view record) const {
    bool is_row = targets_.size() == 1;
    while (!record.empty()) {
      const bool is_separator =
          record[0] == options_.column_separator[0] && record.starts_with(options_.column_separator);
      if (!is_separator && record[0] != ' ') return false;
      record.remove_prefix(is_separator ? options_.column_separator.size() : 1);
      is_row &= !is_separator;
    }
    return !is_row;
  }

  // Where the quote is that opens the field starting at `at`, perhaps after spaces; kNone if it is not quoted.
  [[nodiscard]] size_t OpeningQuote(std::string_view text, size_t at) const {
    if (options_.enclose.empty()) return kNone;
    if (!options_.column_separator.starts_with(' ')) at = text.find_first_not_of(' ', at);
    return IsQuote(text, at) ? at : kNone;
  }

  [[nodiscard]] bool IsQuote(std::string_view text, size_t at) const {
    return !options_.enclose.empty() && at < text.size() && text[at] == options_.enclose[0];
  }

  // Whether the two characters at `at`, inside quotes, stand for the second.
  [[nodiscard]] bool IsPair(std::string_view text, size_t at) const {
    const auto is_escape = [&](size_t index) {
      return !options_.escape.empty() && index < text.size() && text[index] == options_.escape[0];
    };
    return is_escape(at) ? IsQuote(text, at + 1) || is_escape(at + 1) : IsQuote(text, at) && IsQuote(text, at + 1);
  }

  [[nodiscard]] size_t ClosingQuote(std::string_view text, size_t opening) const {
    for (size_t at = opening + 1; at < text.size(); at += 2) {
      at = options_.escape.empty() ? Find(text, options_.enclose, at) : at;
      if (at == kNone) break;
      if (IsPair(text, at)) continue;
      if (IsQuote(text, at)) return at;
      --at;
    }
    return kNone;
  }

  [[nodiscard]] size_t RecordEnd(std::string_view text, bool at_end) const {
    size_t end = Find(text, options_.line_delimiter, 0);
    if (options_.enclose.empty() || Find(text.substr(0, end), options_.enclose, 0) == kNone) return end;
    for (size_t at = 0;; at += options_.column_separator.size()) {
      if (const size_t opening = OpeningQuote(text, at); opening != kNone) {
        at = ClosingQuote(text, opening);
        if (at == kNone && at_end) throw Error(ErrorKind::kBadData, "a quote is never closed in " + QuoteValue(text));
        if (at == kNone) return kNone;
        if (end < at) end = Find(text, options_.line_delimiter, at);
      }
      at = Find(text.substr(0, end), options_.column_separator, at);
      if (at == kNone) return end;
    }
  }

  std::string_view Unescape(std::string_view quoted, StringArena& arena) const {
    const bool plain = Find(quoted, options_.enclose, 0) == kNone &&
                       (options_.escape.empty() || Find(quoted, options_.escape, 0) == kNone);
    if (plain) return quoted;
    char* text = arena.Allocate(quoted.size());
    size_t size = 0;
    for (size_t at = 0; at < quoted.size(); ++at) text[size++] = quoted[IsPair(quoted, at) ? ++at : at];
    return {text, size};
  }

  [[nodiscard, gnu::always_inline]] FieldText Bare(std::string_view text) const {
    if (trims_space_) {
      text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
      text = text.substr(0, text.find_last_not_of(' ') + 1);
    }
    if (text.size() < 2) return text;
    if (text[0] == '\\' && text == "\\N") return std::nullopt;
    return options_.trim_double_quotes && IsInQuotes(text) ? text.substr(1, text.size() - 2) : text;
  }

  // False if it stopped at a badly quoted field.
  template <class Take>
  bool Split(std::string_view record, StringArena& arena, const Take& take) const {
    if (options_.column_separator.size() == 1 &&
        (options_.enclose.empty() || Find(record, options_.enclose, 0) == kNone)) {
      SplitAtByte(record, options_.column_separator[0], [&](std::string_view text) { take(Bare(text)); });
      return true;
    }
    for (size_t at = 0;;) {
      size_t end = 0;
      if (const size_t opening = OpeningQuote(record, at); opening != kNone) {
        const size_t closing = ClosingQuote(record, opening);
        if (closing == kNone) return false;
        end = Find(record, options_.column_separator, closing + 1);
        if (!TrimBlanks(record.substr(0, end).substr(closing + 1)).empty()) return false;
        take(Unescape(record.substr(opening + 1, closing - opening - 1), arena));
      } else {
        end = Find(record, options_.column_separator, at);
        take(Bare(record.substr(at, end - at)));
      }
      if (end == kNone) return true;
      at = end + options_.column_separator.size();
    }
  }

  void ReadHeader(std::string_view record) {
    StringArena arena(memory_);
    Split(record, arena, [&](FieldText text) {
      if (header_.size() == kMaxTextFields) throw Error(ErrorKind::kBadData, "the header has too many fields");
      std::string_view name = TrimBlanks(text.value_or(""));
      if (IsInQuotes(name)) name = name.substr(1, name.size() - 2);
      header_.emplace_back(name);
    });
    header_line_ = record;
    options_.match_header ? MatchHeader() : CheckOrder();
  }

  // For each position in the header, the field of that name, or kNone. An exact match comes before one in another case.
  [[nodiscard]] std::vector<size_t> FieldsByName() const {
    std::unordered_map<std::string, size_t> wanted;
    for (size_t field = 0; field < fields_.size(); ++field) wanted.emplace(ToLower(fields_[field].name), field);
    std::vector<size_t> targets(header_.size(), kNone);
    for (const bool exactly : {true, false}) {
      for (size_t position = 0; position < header_.size(); ++position) {
        const auto found = wanted.find(ToLower(header_[position]));
        if (found == wanted.end() || (exactly && fields_[found->second].name != header_[position])) continue;
        targets[position] = found->second;
        wanted.erase(found);
      }
    }
    return targets;
  }

  [[noreturn]] static void RefuseHeader(const std::string& problem) {
    throw Error(ErrorKind::kBadData, "the header " + problem + "; name the file's fields with `columns`");
  }

  // The fields were listed by position, which a header of the same names must not contradict.
  void CheckOrder() const {
    const std::vector<size_t> targets = FieldsByName();
    if (targets.size() != fields_.size() || std::ranges::count(targets, kNone) > 0 || targets == targets_) return;
    throw Error(ErrorKind::kBadData,
                "the header " + QuoteValue(header_line_) +
                    " has the names of `columns` in another order; list the fields in the file's order");
  }

  // Names that are all present decide. Otherwise position does, unless a name contradicts it.
  void MatchHeader() {
    std::vector<size_t> targets = FieldsByName();
    std::vector<std::pair<size_t, std::string>> lacking;
    for (size_t field = 0; field < fields_.size(); ++field) {
      if (std::ranges::find(targets, field) == targets.end())
        lacking.emplace_back(field, Skeleton(fields_[field].name));
    }
    for (size_t position = 0; position < header_.size(); ++position) {
      const std::string& name = header_[position];
      if (targets[position] == kNone) {
        CheckUnknownName(position, lacking);
      } else if (lacking.empty()) {
        if (std::ranges::count(header_, name) > 1) RefuseHeader("has " + QuoteValue(name) + " twice");
      } else if (targets[position] != position) {
        RefuseHeader("has " + QuoteValue(name) + " in another place and lacks " +
                     QuoteValue(fields_[lacking[0].first].name));
      }
    }
    if (lacking.empty()) targets_ = std::move(targets);
  }

  // `lacking` has the fields that the header does not name, with their skeletons.
  void CheckUnknownName(size_t position, const std::vector<std::pair<size_t, std::string>>& lacking) const {
    const std::string& name = header_[position];
    if (double number = 0; lacking.size() == fields_.size() && ParseReal(name, number) == Verdict::kOk) {
      throw Error(ErrorKind::kBadData,
                  QuoteValue(header_line_) +
                      " is more like a row than a header; use the format csv, with skip_lines if it is no row");
    }
    const std::string skeleton = Skeleton(name);
    const bool is_in_place = position < fields_.size() && header_.size() == fields_.size() &&
                             AreNear(skeleton, Skeleton(fields_[position].name));
    for (const auto& [field, other] : lacking) {
      if (is_in_place || !AreNear(skeleton, other)) continue;
      RefuseHeader("has " + QuoteValue(name) + " and lacks " + QuoteValue(fields_[field].name));
    }
  }

  [[nodiscard]] std::string Remedy(std::string_view record, size_t count) const {
    for (const std::string mark : {",", ";", "\t", "|"}) {
      const auto fields = static_cast<size_t>(std::ranges::count(record, mark[0])) + 1;
      if (fields > 1 && fields == targets_.size() && mark != options_.column_separator) {
        return "; check column_separator, which may be " + QuoteValue(mark);
      }
    }
    if (count == 1) return "; check column_separator, or pass over a title with skip_lines";
    const bool has_quotes = options_.enclose.empty() && record.find('"') != kNone;
    if (has_quotes) return "; if fields are quoted, set enclose to \"";
    if (count < targets_.size()) return "";
    return record.ends_with(options_.column_separator)
               ? "; if lines end in a separator, name the extra fields in `columns`"
               : "; a field that holds the separator needs quotes";
  }

  const std::vector<TextField>& fields_;
  const CsvOptions& options_;
  const bool ends_at_newline_ = options_.line_delimiter == "\n";
  MemoryAccountPtr memory_;
  // For each position in a record, its field, or kNone. Fixed before the first record is cut.
  std::vector<size_t> targets_;
  std::vector<std::string> header_;
  // These three are fixed by the time that the first row is cut.
  bool trims_space_ = options_.trim_space.value_or(false);
  std::string header_line_;
  const char* first_row_ = nullptr;
  uint32_t skipped_lines_ = 0;
  uint32_t header_lines_ = 0;
  bool at_start_ = true;
  bool described_ = false;
};

}  // namespace

std::unique_ptr<RecordSyntax> NewCsvSyntax(const std::vector<TextField>& fields, const CsvOptions& options,
                                           const MemoryAccountPtr& memory) {
  return std::make_unique<CsvSyntax>(fields, options, memory);
}

}  // namespace bulkhead::load
