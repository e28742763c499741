// For a JSON path that varies by row, what `pathOf` in src/fe/sql/functions/json.ts does with a constant.
#include <charconv>

#include "common/text_cursor.h"
#include "exec/functions/json_documents.h"

namespace bulkhead {
namespace {

class PathAsSteps : BuildingKernel {
 public:
  PathAsSteps(const plan::Expr& call, WorkContext& context) : BuildingKernel(call, context) {}

  MaybeText operator()(Call& call, Text path, bool allows_wildcards) {
    rest_ = TrimBlanks(path);
    has_wildcard_ = false;
    out.Clear();
    out.Append('[');
    bool is_valid = Take("$");
    for (size_t steps = 0; is_valid && !rest_.empty(); ++steps) {
      if (steps == kMaxJsonLevels) {
        return call.Fail(ErrorKind::kLimitExceeded,
                         "A JSON path has at most " + std::to_string(kMaxJsonLevels) + " steps");
      }
      if (steps > 0) out.Append(',');
      is_valid = Take("[") || Take(".[") ? TakeIndex() && Take("]") : Take(".") && TakeKey(call);
    }
    if (!is_valid) {
      return call.Fail(ErrorKind::kInvalid,
                       "Invalid JSON path expression: " + std::string(path.substr(0, SkipCodePoints(path, 80))));
    }
    if (has_wildcard_ && !allows_wildcards)
      return call.Fail(ErrorKind::kInvalid, "This JSON path cannot have a wildcard");
    out.Append(']');
    return out.MoveTo(call);
  }

 private:
  bool Take(Text start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  Text TakeUpTo(size_t end) { return std::exchange(rest_, rest_.substr(std::min(end, rest_.size()))).substr(0, end); }

  bool TakeWildcard(Text step) {
    if (!Take("*")) return false;
    out.Append(step);
    return has_wildcard_ = true;
  }

  bool TakeKey(Call& call) {
    if (TakeWildcard("{}")) return true;
    if (!Take("\"")) {
      const Text key = TakeUpTo(rest_.find_first_of(".[\"* \t\r\n"));
      AppendQuoted(call, key, out);
      return !key.empty();
    }
    const Text written = TakeUpTo(rest_.find('"'));
    char* key = call.Allocate(written.size());
    size_t size = 0;
    for (size_t at = 0; at < written.size(); at += written.substr(at).starts_with("\\\\") ? 2 : 1)
      key[size++] = written[at];
    AppendQuoted(call, {key, size}, out);
    return Take("\"");
  }

  bool TakeIndex() {
    if (TakeWildcard("[]")) return true;
    const bool is_from_end = Take("last");
    int32_t index = 0;
    if (!is_from_end || !rest_.starts_with(']')) {
      if (is_from_end) {
        TakeUpTo(rest_.find_first_not_of(' '));
        if (!Take("-")) return false;
        TakeUpTo(rest_.find_first_not_of(' '));
      }
      const Text digits = TakeUpTo(rest_.find_first_not_of("0123456789"));
      if (digits.empty()) return false;
      if (std::from_chars(digits.begin(), digits.end(), index).ec != std::errc()) index = INT32_MAX;
    }
    out.Append(std::to_string(is_from_end ? -1 - index : index));
    return true;
  }

  Text rest_;
  bool has_wildcard_ = false;
};

const ScalarFunctions kFunctions{RowFunction<PathAsSteps>("json_path", kPerByteMayFail)};

}  // namespace
}  // namespace bulkhead
