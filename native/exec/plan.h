#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "column/type.h"

// The messages of plan.proto, which documents them. OpenStream checks a plan, so its reader need not.
namespace bulkhead::plan {

enum class Op : uint8_t {
  kColumn,
  kLiteral,
  kCast,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kIntegerDivide,
  kModulo,
  kNegate,
  kAbs,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kAnd,
  kOr,
  kNot,
  kIsNull,
  kIn,
  kLike,
  kCase,
  kCoalesce,
  kYear,
  kQuarter,
  kMonth,
  kDay,
  kWeekday,
  kHour,
  kMinute,
  kSecond,
  kDateTrunc,
  kLength,
  kCharLength,
  kSubstring,
};

enum class Function : uint8_t { kCount, kSum, kMin, kMax, kVarPop, kVarSamp, kStddevPop, kStddevSamp };

enum class JoinKind : uint8_t { kInner, kLeft, kSemi, kAnti, kBuildSemi, kBuildAnti };

// From their names in plan.proto. All throw Error(kInvalid).
Op ParseOp(std::string_view name);
Function ParseFunction(std::string_view name);
JoinKind ParseJoinKind(std::string_view name);
std::string_view OpName(Op op);

// Throws Error(kInvalid) unless the rule holds.
void Require(bool holds, std::string_view fault);

using Literal = std::variant<std::monostate, Int128, double, std::string>;

struct Expr {
  Op op = Op::kLiteral;
  Type type;
  std::vector<Expr> args;
  uint32_t column = 0;
  Literal literal;

  bool operator==(const Expr&) const = default;
};

struct Measure {
  Function function = Function::kCount;
  std::optional<Expr> argument;
  Type type;
};

struct SortKey {
  uint32_t column = 0;
  bool descending = false;
  bool nulls_first = false;
};

struct Scan {
  uint32_t table = 0;
  std::vector<uint32_t> columns;
};
struct Receive {
  uint32_t exchange = 0;
};
struct Filter {
  Expr predicate;
};
struct Project {
  std::vector<Expr> columns;
};
struct Aggregate {
  std::vector<Expr> keys;
  std::vector<Measure> measures;
};
struct Sort {
  std::vector<SortKey> keys;
  std::optional<uint64_t> limit;
};
struct Limit {
  uint64_t offset = 0;
  uint64_t count = 0;
};
struct Concat {};
// Its inputs are the probe side, then the build side.
struct Join {
  JoinKind kind = JoinKind::kInner;
  std::vector<Expr> probe_keys;
  std::vector<Expr> build_keys;
  std::optional<Expr> condition;
};

struct Node {
  std::variant<Scan, Receive, Filter, Project, Aggregate, Sort, Limit, Concat, Join> kind;
  std::vector<Node> inputs;
};

// TableColumn in table.proto.
struct ColumnInfo {
  Type type;
  std::optional<Int128> min;
  std::optional<Int128> max;
  bool may_have_nulls = true;
};

struct TableInfo {
  std::vector<ColumnInfo> columns;
  // Over all the splits that the fragment reads.
  uint64_t rows = 0;
};

// One fragment's tables, and the column types of its exchanges.
struct Inputs {
  std::vector<TableInfo> tables;
  std::vector<std::vector<Type>> exchanges;
};

}  // namespace bulkhead::plan
