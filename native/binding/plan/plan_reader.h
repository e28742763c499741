#pragma once

#include <napi.h>

#include "exec/plan.h"
#include "fragment/fragment.h"

namespace bulkhead::binding {

// Reads the parts of one fragment's operators, and holds them to its limits.
class PlanReader {
 public:
  plan::Expr ReadExpr(Napi::Value message);
  // The same, where it may have parameters, as plan::ParameterFilter holds them.
  plan::Expr ReadExpr(Napi::Value message, bool& has_parameters);
  std::vector<plan::Expr> ReadExprs(Napi::Value messages);
  // For a field that may be unset.
  std::optional<plan::Expr> ReadOptionalExpr(Napi::Value message);
  std::vector<plan::SortKey> ReadSortKeys(Napi::Value messages);
  // The last of the nodes, with the others beneath it.
  plan::Node ReadNodes(Napi::Value messages);

 private:
  void Count(size_t depth);

  uint32_t items_ = 0;
};

// The registry of operators. A file in this folder adds its own, by their fields in Node:
//   const OperatorReaders kReaders{{"limit", ReadLimit}};
class OperatorReaders {
 public:
  // Gives a node with no inputs yet.
  using Read = plan::Node (*)(Napi::Value message, PlanReader& reader);

  OperatorReaders(std::initializer_list<std::pair<const char*, Read>> readers);
};

// From the decoded messages of proto/. They throw Error(kInvalid), or Error(kLimitExceeded) for too large a plan.
// The fragment is without its inputs.
Fragment ToFragment(Napi::Value fragment);
std::vector<plan::ColumnInfo> ToColumnInfos(Napi::Value columns);
Output ToOutput(Napi::Value output);
plan::Literal ToLiteral(Napi::Value literal);

}  // namespace bulkhead::binding
