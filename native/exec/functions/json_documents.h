#pragma once

#include <string>
#include <vector>

#include "exec/functions/text.h"
#include "json/scanner.h"

// What the kernels on JSON share. A document stays text, and is read where it lies.
namespace bulkhead {

// Levels that a path, JSON_CONTAINS or JSON_MERGE_PATCH may go down, each by a recursive call.
inline constexpr size_t kMaxJsonLevels = 200;

inline JsonScanner ScanJson(Call& call, Text document) { return {document, {.allows_slips = true}, &call.context()}; }

// Without the blanks around it; nothing unless it is JSON.
MaybeText ValidJson(Call& call, Text document);

// Gives `visit` the key, if any, and the value of each member of a valid object or array, until it returns false.
// Returns whether it never did.
template <class Visit>
bool AllMembers(Call& call, Text container, Visit visit) {
  call.CountWork(container.size());
  JsonScanner scanner = ScanJson(call, container);
  return scanner.ForEachMember([&](Text key) {
    Text value;
    return scanner.Read(value) && visit(key, value);
  });
}

int64_t CountMembers(Call& call, Text container);

// Writes a valid value in the one form that results have: no blanks, no needless escapes, and 1.50 as 1.5.
void AppendCompact(Call& call, Text value, TextBuilder& out);
void AppendQuoted(Call& call, Text text, TextBuilder& out);
// The contents of a valid string.
Text Unquoted(Call& call, Text quoted);

struct JsonPathStep {
  // The bracket of what it goes into.
  char opening = '{';
  bool is_wildcard = false;
  std::string key;
  // -1 is the last.
  int64_t index = 0;
};
using JsonPath = std::vector<JsonPathStep>;

// A path as `pathOf` in src/fe/sql/functions/json.ts writes it, or as the kernel `json_path` does for each row. Throws
// for anything else.
class JsonPathArgument {
 public:
  explicit JsonPathArgument(const plan::Expr& argument);

  // Given the argument's value in a row.
  const JsonPath& Read(Text steps) {
    if (!is_constant_ && steps != last_) Parse(steps);
    return path_;
  }

 private:
  void Parse(Text steps);

  bool is_constant_;
  std::string last_;
  JsonPath path_;
};

}  // namespace bulkhead
