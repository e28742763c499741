#include <algorithm>
#include <unordered_map>
#include <utility>

#include "common/error.h"
#include "load/column_assigner.h"
#include "load/text/json_text.h"
#include "load/text/record_syntax.h"
#include "load/text_values.h"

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
  JsonSyntax(const std::vector<TextField>& fields, const JsonOptions& options) : fields_(fields), options_(options) {
    for (size_t field = 0; field < fields.size(); ++field) {
      const std::vector<JsonStep>& path = fields[field].path;
      const auto* key = path.empty() ? &fields[field].name : std::get_if<std::string>(path.data());
      if (key == nullptr) throw Error(ErrorKind::kInvalid, "A JSON path must start with a key");
      readers_[ToLower(*key)].push_back(field);
    }
  }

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
    std::ranges::fill(values, std::nullopt);
    std::optional<std::string> defect;
    const bool valid = json::Walk(record, [&](std::string_view quoted, std::string_view value) {
      if (quoted.empty()) return;
      const std::string_view key = json::Unquote(quoted, arena).value_or("");
      const auto readers = readers_.find(ToLower(key));
      if (readers == readers_.end()) return;
      for (const size_t field : readers->second) {
        const std::span<const JsonStep> path = fields_[field].path;
        if (!path.empty() && std::get<std::string>(path[0]) != key) continue;
        if (values[field]) defect = "the key " + QuoteValue(key) + " appears twice in ";
        values[field] = path.size() > 1 ? json::Follow(value, path.subspan(1)) : value;
      }
    });
    if (!valid) return "this is not valid JSON: " + QuoteValue(record);
    if (!record.starts_with('{')) return "expected a JSON object but found " + QuoteValue(record);
    if (std::ranges::none_of(values, &FieldText::has_value)) {
      defect = "no key matches a column (see jsonpaths and json_root) in ";
    }
    for (size_t field = 0; field < values.size(); ++field) {
      FieldText& value = values[field];
      if (!value) {
        value = fields_[field].missing;
      } else if (value->front() == 'n') {
        value.reset();
      } else if (value->front() == '"') {
        value = json::Unquote(*value, arena);
        if (!value) defect = "half of a surrogate pair is in ";
      }
    }
    return defect ? std::optional(*defect + QuoteValue(record)) : std::nullopt;
  }

  std::vector<std::string> FieldNames(std::string_view record, StringArena& arena) const override {
    std::vector<std::string> names;
    json::Walk(record, [&](std::string_view key, std::string_view) {
      if (!key.empty()) names.emplace_back(json::Unquote(key, arena).value_or(""));
    });
    return names;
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
  static void CheckEnd(std::string_view value, size_t end) {
    if ((end != kNone && value.find('\n') == kNone) || IsValid(value)) return;
    throw Error(ErrorKind::kBadData, "this is not valid JSON: " + QuoteValue(value));
  }

  [[nodiscard]] std::string_view AtRoot(std::string_view document) const {
    if (options_.root.empty() || !IsValid(document)) return document;
    const std::optional<std::string_view> root = json::Follow(document, options_.root);
    if (!root) throw Error(ErrorKind::kBadData, "nothing is at json_root in " + QuoteValue(document));
    return *root;
  }

  const std::vector<TextField>& fields_;
  const JsonOptions& options_;
  // The fields that read each key, by the key in lower case.
  std::unordered_map<std::string, std::vector<size_t>> readers_;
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
