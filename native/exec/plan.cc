#include "exec/plan.h"

#include <algorithm>
#include <array>

#include "common/error.h"

namespace bulkhead::plan {
namespace {

constexpr auto kOpNames = std::to_array<std::string_view>(
    {"COLUMN",        "LITERAL",    "CAST",    "ADD",         "SUBTRACT",  "MULTIPLY", "DIVIDE",     "INTEGER_DIVIDE",
     "MODULO",        "NEGATE",     "ABS",     "EQUAL",       "NOT_EQUAL", "LESS",     "LESS_EQUAL", "GREATER",
     "GREATER_EQUAL", "AND",        "OR",      "NOT",         "IS_NULL",   "IN",       "LIKE",       "CASE",
     "COALESCE",      "YEAR",       "QUARTER", "MONTH",       "DAY",       "WEEKDAY",  "HOUR",       "MINUTE",
     "SECOND",        "DATE_TRUNC", "LENGTH",  "CHAR_LENGTH", "SUBSTRING"});
static_assert(kOpNames.size() == static_cast<size_t>(Op::kSubstring) + 1);

constexpr auto kFunctionNames =
    std::to_array<std::string_view>({"COUNT", "SUM", "MIN", "MAX", "VAR_POP", "VAR_SAMP", "STDDEV_POP", "STDDEV_SAMP"});

constexpr auto kJoinKindNames =
    std::to_array<std::string_view>({"INNER", "LEFT", "SEMI", "ANTI", "BUILD_SEMI", "BUILD_ANTI"});

template <class Enum>
Enum Parse(const auto& names, std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  Require(found != names.end(), "unknown operator " + std::string(name));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

Op ParseOp(std::string_view name) { return Parse<Op>(kOpNames, name); }
Function ParseFunction(std::string_view name) { return Parse<Function>(kFunctionNames, name); }
JoinKind ParseJoinKind(std::string_view name) { return Parse<JoinKind>(kJoinKindNames, name); }
std::string_view OpName(Op op) { return kOpNames.at(static_cast<size_t>(op)); }

void Require(bool holds, std::string_view fault) {
  if (!holds) throw Error(ErrorKind::kInvalid, "Invalid plan: " + std::string(fault));
}

}  // namespace bulkhead::plan
