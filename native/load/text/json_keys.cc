#include "load/text/json_keys.h"

#include <algorithm>

#include "column/text_values.h"
#include "common/error.h"
#include "load/column_assigner.h"
#include "load/text/json_text.h"
#include "load/text/near_names.h"

namespace bulkhead::load {
namespace {

const std::string& FirstKey(const TextField& field) {
  const auto* key = field.path.empty() ? &field.name : std::get_if<std::string>(field.path.data());
  if (key == nullptr) throw Error(ErrorKind::kInvalid, "A JSON path must start with a key");
  return *key;
}

[[gnu::noinline]] std::string Twice(std::string_view key) { return "the key " + QuoteValue(key) + " appears twice"; }

std::string Misspelt(std::string_view wanted, std::string_view found) {
  return "the key " + QuoteValue(wanted) + " is missing while " + QuoteValue(found) +
         " goes unused (correct it, or read both with columns or jsonpaths)";
}

}  // namespace

JsonKeys::JsonKeys(const std::vector<TextField>& fields, bool complete)
    : fields_(fields), complete_(complete), skeletons_(fields.size()) {
  for (size_t index = 0; index < fields.size(); ++index) {
    const TextField& field = fields[index];
    if (field.whole_row) {
      whole_rows_.push_back(index);
      continue;
    }
    Key& key = keys_[FirstKey(field)];
    key.fields.push_back(index);
    if (FirstKey(field).find('\\') == std::string::npos) key.quoted = '"' + FirstKey(field) + '"';
    if (field.path.empty()) {
      in_any_case_.emplace(ToLower(field.name), index);
      skeletons_[index].push_back(Skeleton(field.name));
    }
    for (const JsonStep& step : field.path) {
      const auto* key = std::get_if<std::string>(&step);
      skeletons_[index].push_back(key == nullptr ? "" : Skeleton(*key));
    }
  }
}

[[gnu::flatten]] std::optional<std::string> JsonKeys::Find(std::string_view row, std::span<FieldText> values,
                                                           StringArena& arena) const {
  std::ranges::fill(values, std::nullopt);
  Defect defect;
  std::vector<Stray> strays;
  const Key* last = &start_;
  const bool valid = json::Walk(row, [&](std::string_view quoted, std::string_view value) {
    if (quoted.empty() || defect) return;
    const Key* key = last->next.load(std::memory_order_relaxed);
    if (key == nullptr || key->quoted.size() != quoted.size() ||
        !SameBytes(key->quoted.data(), quoted.data(), quoted.size())) {
      key = LookUp(quoted, value, strays, arena);
      if (key == nullptr) return;
      last->next.store(key, std::memory_order_relaxed);
    }
    last = key;
    for (const size_t field : key->fields) {
      if (values[field]) {
        defect = Twice(FirstKey(fields_[field]));
      } else if (fields_[field].path.size() < 2) {
        values[field] = value;
      } else if (!defect) {
        defect = Descend(field, value, values[field], arena);
      }
    }
  });
  if (!valid) return "invalid JSON";
  if (!defect && !strays.empty()) defect = Place(strays, row, values);
  for (const size_t field : whole_rows_) values[field] = TrimBlanks(row);
  if (defect || std::ranges::any_of(values, &FieldText::has_value)) return defect;
  return row.starts_with('{') ? "no key matches a column (see jsonpaths and json_root)" : "expected a JSON object";
}

// Null if no field reads the key, which may then be added to the strays.
[[gnu::noinline]] const JsonKeys::Key* JsonKeys::LookUp(std::string_view quoted, std::string_view value,
                                                        std::vector<Stray>& strays, StringArena& arena) const {
  const std::string_view key = json::Unquote(quoted, arena).value_or("");
  if (const auto found = keys_.find(key); found != keys_.end()) return &found->second;
  if (complete_ || !IsUnrelated(key)) strays.push_back({key, value});
  return nullptr;
}

bool JsonKeys::IsUnrelated(std::string_view key) const {
  const size_t hash = std::hash<std::string_view>{}(key);
  std::atomic<size_t>& known = unrelated_[hash % unrelated_.size()];
  if (known.load(std::memory_order_relaxed) == hash) return true;
  if (in_any_case_.contains(ToLower(key))) return false;
  const std::string skeleton = Skeleton(key);
  const auto is_near = [&](const auto& path) { return !path.empty() && AreNear(path[0], skeleton); };
  if (std::ranges::any_of(skeletons_, is_near)) return false;
  known.store(hash, std::memory_order_relaxed);
  return true;
}

// Follows the rest of a field's path.
[[gnu::noinline]] JsonKeys::Defect JsonKeys::Descend(size_t field, std::string_view value, FieldText& found,
                                                     StringArena& arena) const {
  const std::span<const JsonStep> path = fields_[field].path;
  size_t depth = 1;
  for (; depth < path.size(); ++depth) {
    found = json::Follow(value, path.subspan(depth, 1));
    if (!found) break;
    value = *found;
  }
  Defect defect;
  if (found || !std::holds_alternative<std::string>(path[depth])) return defect;
  json::Walk(value, [&](std::string_view quoted, std::string_view) {
    const std::string_view key = quoted.empty() ? "" : json::Unquote(quoted, arena).value_or("");
    if (quoted.empty() || !AreNear(Skeleton(key), skeletons_[field][depth])) return;
    const JsonStep step{std::string(key)};
    const auto reads_it = [&](const TextField& other) {
      return other.path.size() > depth && other.path[depth] == step;
    };
    if (std::ranges::none_of(fields_, reads_it)) defect = Misspelt(std::get<std::string>(path[depth]), key);
  });
  return defect;
}

// A key in another case fills a field that no exact one did. What is left must not look like a missing key.
[[gnu::noinline]] JsonKeys::Defect JsonKeys::Place(std::vector<Stray>& strays, std::string_view row,
                                                   std::span<FieldText> values) const {
  std::vector<std::pair<size_t, Stray>> matches;
  std::erase_if(strays, [&](const Stray& stray) {
    const auto reader = in_any_case_.find(ToLower(stray.key));
    if (reader == in_any_case_.end() || values[reader->second]) return false;
    matches.emplace_back(reader->second, stray);
    return true;
  });
  for (const auto& [field, stray] : matches) {
    if (values[field]) return Twice(stray.key);
    values[field] = stray.value;
  }
  for (const auto& [key, value] : strays) {
    if (complete_)
      return "the key " + QuoteValue(key) + " is not in the first rows (state the columns with csv_schema)";
    const std::string skeleton = Skeleton(key);
    for (size_t field = 0; field < fields_.size(); ++field) {
      if (values[field] || fields_[field].whole_row || !AreNear(skeleton, skeletons_[field][0])) continue;
      const std::span<const JsonStep> path = fields_[field].path;
      if (path.size() < 2 || !json::Follow(row, path.first(1))) return Misspelt(FirstKey(fields_[field]), key);
    }
  }
  return std::nullopt;
}

}  // namespace bulkhead::load
