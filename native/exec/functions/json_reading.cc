// Functions that read JSON. Text that is not JSON gives NULL.
#include <charconv>
#include <span>

#include "exec/functions/json_documents.h"
#include "json/strings.h"

namespace bulkhead {
namespace {

bool IsContainer(Text value) { return value[0] == '{' || value[0] == '['; }

bool IsKey(const JsonScanner& scanner, Text quoted, Text wanted) {
  if (!scanner.IsPlain(quoted) && quoted.find('\\') != kNowhere) return JsonStringIs(quoted, wanted);
  return quoted.size() == wanted.size() + 2 &&
         std::equal(wanted.begin(), wanted.end(), quoted.begin() + 1, std::equal_to());
}

// Moves past a value, and gives `found` what is at the path inside it. Of keys that are equal, the first counts.
template <class Found>
bool Follow(JsonScanner& scanner, std::span<const JsonPathStep> path, const Found& found) {
  if (path.empty()) {
    Text value;
    if (!scanner.Read(value)) return false;
    found(value);
    return true;
  }
  const JsonPathStep& step = path.front();
  if (scanner.Peek() != step.opening) return scanner.Skip();
  int64_t before = step.index;
  if (before < 0) {
    JsonScanner ahead = scanner;
    ahead.ForEachMember([&](Text /*key*/) {
      ++before;
      return ahead.Skip();
    });
  }
  return scanner.ForEachMember([&](Text key) {
    const bool is_candidate = key.empty() || (before == 0 && IsKey(scanner, key, step.key));
    return step.is_wildcard || (is_candidate && before-- == 0) ? Follow(scanner, path.subspan(1), found)
                                                               : scanner.Skip();
  });
}

// An array of what any of the paths finds. `path_at` gives each, or null for NULL.
template <class PathAt>
MaybeText FindAll(Call& call, Text document, size_t count, PathAt path_at, TextBuilder& out) {
  const size_t most = document.size() + kMaxStringGrowthBytes;
  const auto add = [&](Text value) {
    out.Append(out.size() == 0 ? '[' : ',');
    if (out.size() <= most) AppendCompact(call, value, out);
  };
  out.Clear();
  for (size_t index = 0; index < count; ++index) {
    call.CountWork(document.size());
    const JsonPath* path = path_at(index);
    JsonScanner scanner = ScanJson(call, document);
    if (path == nullptr || !Follow(scanner, *path, add) || !scanner.Finish()) return std::nullopt;
  }
  if (out.size() == 0) return std::nullopt;
  if (out.size() >= most) return FailToGrow(call, "json_extract");
  out.Append(']');
  return out.MoveTo(call);
}

// The base of a kernel whose second argument is a path. A constant one has no wildcards.
struct AtPath : BuildingKernel {
  static FunctionTraits TraitsOf(const plan::Expr& call) {
    return {.cost = 200, .may_fail = LiteralText(call.args[1]) == nullptr};
  }

  AtPath(const plan::Expr& call, WorkContext& context) : BuildingKernel(call, context), argument(call.args[1]) {}

  // Empty if the document has no such value.
  MaybeText Find(Call& call, Text document, Text steps) {
    const JsonPath& path = argument.Read(steps);
    if (std::ranges::any_of(path, &JsonPathStep::is_wildcard)) {
      const MaybeText all = FindAll(
          call, document, 1, [&](size_t) { return &path; }, out);
      out.Clear();
      is_plain = true;
      return all;
    }
    JsonScanner scanner = ScanJson(call, document);
    Text value;
    const auto keep = [&](Text found) {
      value = found;
      is_plain = scanner.IsPlain(found);
    };
    return Follow(scanner, path, keep) && scanner.Finish() ? MaybeText(value) : std::nullopt;
  }

  Text Compact(Call& call, Text found) {
    if (is_plain) return found;
    AppendCompact(call, found, out);
    return out.MoveTo(call);
  }

  // Of the value that it last found.
  bool is_plain = false;
  JsonPathArgument argument;
};

struct Extract : AtPath {
  using AtPath::AtPath;

  MaybeText operator()(Call& call, Text document, Text path) {
    const Text value = Find(call, document, path).value_or(Text());
    return value.empty() ? std::nullopt : MaybeText(Compact(call, value));
  }
};

struct ExtractText : AtPath {
  using AtPath::AtPath;

  MaybeText operator()(Call& call, Text document, Text path) {
    const Text value = Find(call, document, path).value_or(Text());
    if (value.empty() || value == "null") return std::nullopt;
    if (value[0] != '"') return Compact(call, value);
    return is_plain ? value.substr(1, value.size() - 2) : Unquoted(call, value);
  }
};

struct Exists : AtPath {
  using AtPath::AtPath;

  std::optional<bool> operator()(Call& call, Text document, Text path) {
    const MaybeText value = Find(call, document, path);
    return value ? std::optional(!value->empty()) : std::nullopt;
  }
};

struct ExtractAll : BuildingKernel {
  ExtractAll(const plan::Expr& call, WorkContext& context) : BuildingKernel(call, context) {
    for (const plan::Expr& path : std::span(call.args).subspan(1)) arguments.emplace_back(path);
  }

  MaybeText operator()(Call& call, Text document, Rest<Text> paths) {
    const auto path_at = [&](size_t index) { return paths[index] ? &arguments[index].Read(*paths[index]) : nullptr; };
    return FindAll(call, document, arguments.size(), path_at, out);
  }

  std::vector<JsonPathArgument> arguments;
};

struct Keys : BuildingKernel {
  using BuildingKernel::BuildingKernel;

  MaybeText operator()(Call& call, Text document) {
    const MaybeText object = ValidJson(call, document);
    if (!object || object->front() != '{') return std::nullopt;
    out.Append('[');
    AllMembers(call, *object, [&](Text key, Text /*value*/) {
      if (out.size() > 1) out.Append(',');
      AppendCompact(call, key, out);
      return true;
    });
    out.Append(']');
    return out.MoveTo(call);
  }
};

template <class Integer>
bool Spells(Text number) {
  Integer integer = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), integer);
  return end == number.end() && error == std::errc();
}

MaybeText TypeOf(Call& call, Text document) {
  const MaybeText value = ValidJson(call, document);
  if (!value) return std::nullopt;
  if (IsContainer(*value)) return value->front() == '{' ? "OBJECT" : "ARRAY";
  if (value->front() == '"') return "STRING";
  if (*value == "null") return "NULL";
  if (*value == "true" || *value == "false") return "BOOLEAN";
  return Spells<int64_t>(*value) || Spells<uint64_t>(*value) ? "INTEGER" : "DOUBLE";
}

std::optional<int64_t> LengthOf(Call& call, Text document) {
  const MaybeText value = ValidJson(call, document);
  if (!value) return std::nullopt;
  return IsContainer(*value) ? CountMembers(call, *value) : 1;
}

bool IsValid(Call& call, Text document) {
  JsonScanner scanner(document, {}, &call.context());
  return scanner.Skip() && scanner.Finish();
}

Text Unquote(Call& call, Text text) {
  return text.starts_with('"') && text.ends_with('"') && ValidJson(call, text) ? Unquoted(call, text) : text;
}

MaybeText ValueOf(Call& call, Text document) {
  const Text value = TrimBlanks(document);
  return value == "null" ? std::nullopt : MaybeText(value.starts_with('"') ? Unquote(call, value) : document);
}

// As MySQL defines it. Both documents are compact, so that equal scalars have equal text.
class Contains {
 public:
  std::optional<bool> operator()(Call& call, Text target, Text candidate) {
    const MaybeText whole = ValidJson(call, target);
    const MaybeText part = ValidJson(call, candidate);
    if (!whole || !part) return std::nullopt;
    is_too_deep_ = false;
    if (Holds(call, *whole, *part, 0)) return true;
    if (!is_too_deep_) return false;
    return call.Fail(ErrorKind::kLimitExceeded,
                     "JSON_CONTAINS looks " + std::to_string(kMaxJsonLevels) + " levels deep");
  }

 private:
  static Text WithoutZeroFraction(Text value) {
    return value.ends_with(".0") ? value.substr(0, value.size() - 2) : value;
  }

  bool Holds(Call& call, Text target, Text candidate, size_t level) {
    if (!IsContainer(target)) return WithoutZeroFraction(target) == WithoutZeroFraction(candidate);
    if (level == kMaxJsonLevels) {
      is_too_deep_ = true;
      return false;
    }
    const auto has = [&](Text wanted_key, Text wanted) {
      return !AllMembers(call, target, [&](Text key, Text value) {
        return key != wanted_key || !Holds(call, value, wanted, level + 1);
      });
    };
    if (target[0] == candidate[0]) return AllMembers(call, candidate, has);
    return target[0] == '[' && has({}, candidate);
  }

  bool is_too_deep_ = false;
};

const ScalarFunctions kFunctions{
    RowFunctionByCall<Extract>("json_extract"),
    RowFunctionByCall<ExtractText>("json_extract_string"),
    RowFunction<ExtractAll>("json_extract_all", kCostlyMayFail),
    RowFunction<Exists>("json_exists", kCostly),
    RowFunction<Keys>("json_keys", kCostly),
    RowFunction<KernelOf<TypeOf>>("json_type", kCostly),
    RowFunction<KernelOf<LengthOf>>("json_length", kCostly),
    RowFunction<KernelOf<IsValid>>("json_valid", kCostly),
    RowFunction<KernelOf<Unquote>>("json_unquote", kPerByte),
    RowFunction<KernelOf<ValueOf>>("json_value", kPerByte),
    RowFunction<Contains>("json_contains", kCostlyMayFail),
};

}  // namespace
}  // namespace bulkhead
