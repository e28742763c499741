#include <algorithm>
#include <utility>

#include "column/text_values.h"
#include "common/error.h"
#include "load/column_assigner.h"
#include "load/load_limits.h"
#include "load/text/json_keys.h"
#include "load/text/json_text.h"
#include "load/text/json_types.h"
#include "load/text/record_syntax.h"

namespace bulkhead::load {
namespace {

using json::IsValid;

constexpr size_t kNone = std::string_view::npos;

// Where the value that starts `text` ends, going only by brackets and quotes; kNone if that is past the text.
size_t ValueEnd(std::string_view text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '"') {
      at = json::ClosingQuote(text, at);
      if (at == kNone) break;
    } else if (character == '{' || character == '[') {
      ++depth;
    } else if (depth == 0 && at > 0 && (character == ',' || character == ']' || character == '\n')) {
      return at;
    } else if ((character == '}' || character == ']') && --depth <= 0) {
      return at + 1;
    }
  }
  return kNone;
}

// A row is an object. An array of them, at the top or at the root path, gives a row each.
class JsonSyntax final : public RecordSyntax {
 public:
  JsonSyntax(const std::vector<TextField>& fields, const JsonOptions& options)
      : fields_(fields), options_(options), keys_(fields, options.sampled_keys) {}

  std::optional<std::string_view> Cut(std::string_view& rest, bool at_end) override {
    for (;;) {
      rest.remove_prefix(json::SkipBlanks(rest, 0));
      if (rest.empty()) {
        if (at_end && place_ != Place::kTop) throw Error(ErrorKind::kBadData, "the array of rows is never closed");
        return std::nullopt;
      }
      if (TakePunctuation(rest)) continue;
      const bool by_line = options_.by_line && place_ == Place::kTop;
      const size_t end = by_line ? rest.find('\n') : ValueEnd(rest);
      if (end == kNone && !at_end) return std::nullopt;
      const std::string_view whole = rest.substr(0, end);
      if (!by_line) CheckEnd(whole, end);
      const bool is_element = place_ != Place::kTop;
      const std::string_view record = is_element && !has_root_to_follow_ ? whole : AtRoot(whole);
      if (!is_element && record.starts_with('[') && IsValid(record)) {
        const std::string_view array = TrimBlanks(record);
        after_array_ = whole.data() + whole.size() - (array.data() + array.size());
        rest.remove_prefix(array.data() + 1 - rest.data());
        place_ = Place::kBeforeElement;
        continue;
      }
      rest.remove_prefix(whole.size());
      if (is_element) place_ = Place::kAfterElement;
      return record;
    }
  }

  std::optional<std::string> Parse(std::string_view record, std::span<FieldText> values,
                                   StringArena& arena) const override {
    if (std::optional<std::string> defect = keys_.Find(record, values, arena)) {
      return IsValid(record) ? *defect + " in " + QuoteValue(record) : NotJson(record);
    }
    const bool has_escapes = record.find('\\') != kNone;
    for (size_t field = 0; field < values.size(); ++field) {
      FieldText& value = values[field];
      const Type type = fields_[field].sampled_type;
      if (!value) {
        value = fields_[field].missing;
      } else if (value->front() == 'n') {
        value.reset();
      } else if (type.kind != TypeKind::kString && !json::Holds(type, *value)) {
        return "the first rows made " + QuoteValue(fields_[field].name) + " a " + TypeName(type) +
               ", which cannot hold " + QuoteValue(*value) + "; state the columns with csv_schema";
      } else if (value->front() == '"') {
        value = has_escapes ? json::Unquote(*value, arena) : value->substr(1, value->size() - 2);
        if (!value) return "half of a surrogate pair is in " + QuoteValue(record);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool records_are_within_lines() const override { return options_.by_line; }

  std::vector<NamedValue> Survey(std::string_view record, StringArena& arena) const override {
    std::vector<NamedValue> found;
    std::vector<FieldText> values(fields_.size());
    if (!values.empty() && keys_.Find(record, values, arena)) return {};
    found.reserve(values.size());
    for (const FieldText& value : values) found.push_back({"", value.value_or("")});
    if (!values.empty()) return found;
    json::Walk(record, [&](std::string_view key, std::string_view value) {
      if (!key.empty() && found.size() <= kMaxTextFields)
        found.push_back({std::string(json::Unquote(key, arena).value_or("")), value});
    });
    return found;
  }

 private:
  enum class Place : uint8_t { kTop, kBeforeElement, kAfterElement };

  // An array at the top is entered without finding its end, so it may be of any size.
  bool TakePunctuation(std::string_view& rest) {
    if (place_ == Place::kTop) {
      if (rest[0] != '[' || options_.by_line) return false;
      place_ = Place::kBeforeElement;
      has_root_to_follow_ = true;
    } else if (rest[0] == ']') {
      place_ = Place::kTop;
      has_root_to_follow_ = false;
      rest.remove_prefix(std::exchange(after_array_, 0));
    } else if (place_ == Place::kAfterElement) {
      if (rest[0] != ',') throw Error(ErrorKind::kBadData, "expected , or ] before " + QuoteValue(rest));
      place_ = Place::kBeforeElement;
    } else {
      return false;
    }
    rest.remove_prefix(1);
    return true;
  }

  // A broken value may have swallowed the rows after it, so it cannot be counted as one bad row.
  void CheckEnd(std::string_view value, size_t end) const {
    if ((end != kNone && value.find('\n') == kNone) || IsValid(value)) return;
    throw Error(ErrorKind::kBadData, NotJson(value));
  }

  [[nodiscard]] std::string NotJson(std::string_view text) const {
    std::string problem = "this is not valid JSON: " + json::WhyInvalid(text);
    if (!options_.by_line) return problem;
    const std::string_view line = TrimBlanks(text);
    const bool is_in_array =
        line == "[" || line == "]" || line.ends_with("},") || line.ends_with("}]") || line.starts_with("[{");
    if (is_in_array) return problem + "; for an array of rows over several lines, turn off read_json_by_line";
    return line.ends_with('{') || line.ends_with('[') || line.ends_with(',')
               ? problem + "; if a row spans lines, turn off read_json_by_line"
               : problem;
  }

  [[nodiscard]] std::string_view AtRoot(std::string_view document) const {
    if (options_.root.empty() || !IsValid(document)) return document;
    const std::optional<std::string_view> root = json::Follow(document, options_.root);
    if (!root) throw Error(ErrorKind::kBadData, "nothing is at json_root in " + QuoteValue(document));
    return *root;
  }

  const std::vector<TextField>& fields_;
  const JsonOptions& options_;
  const JsonKeys keys_;
  Place place_ = Place::kTop;
  bool has_root_to_follow_ = false;
  // What is left of the enclosing document after the array's closing bracket.
  size_t after_array_ = 0;
};

}  // namespace

std::unique_ptr<RecordSyntax> NewJsonSyntax(const std::vector<TextField>& fields, const JsonOptions& options) {
  return std::make_unique<JsonSyntax>(fields, options);
}

}  // namespace bulkhead::load
