#include "binding/plan/plan_reader.h"

#include <string>
#include <utility>

#include "binding/values.h"
#include "common/limits.h"
#include "exec/expr/function.h"

namespace bulkhead::binding {
namespace {

std::vector<std::pair<const char*, OperatorReaders::Read>>& Registry() {
  static std::vector<std::pair<const char*, OperatorReaders::Read>> readers;
  return readers;
}

plan::Node ReadOperator(Napi::Value node, PlanReader& reader) {
  for (const auto& [field, read] : Registry()) {
    if (const Napi::Value message = Field(node, field); !message.IsUndefined()) return read(message, reader);
  }
  throw Error(ErrorKind::kInvalid, "The plan has a node of no known kind");
}

std::optional<Int128> ToBound(Napi::Value literal) {
  if (literal.IsUndefined()) return std::nullopt;
  const Napi::Value exact = Field(literal, "exact");
  return exact.IsUndefined() ? std::nullopt : std::optional(ParseInt128(ToText(exact)));
}

plan::ColumnInfo ToColumnInfo(Napi::Value column) {
  const Type type = ToType(Field(column, "type"));
  const Napi::Value bounds = Field(column, "bounds");
  if (bounds.IsUndefined()) return {type, std::nullopt, std::nullopt, true};
  return {type, ToBound(Field(bounds, "min")), ToBound(Field(bounds, "max")), ToBool(Field(bounds, "mayHaveNulls"))};
}

}  // namespace

OperatorReaders::OperatorReaders(std::initializer_list<std::pair<const char*, Read>> readers) {
  Registry().insert(Registry().end(), readers);
}

void PlanReader::Count(size_t depth) {
  if (depth > kMaxPlanDepth) throw Error(ErrorKind::kLimitExceeded, "The plan is nested too deeply");
  if (++items_ > kMaxPlanItems) {
    throw Error(ErrorKind::kLimitExceeded,
                "The plan has more than " + std::to_string(kMaxPlanItems) + " operators and expressions");
  }
}

plan::Expr PlanReader::ReadExpr(Napi::Value message) {
  bool has_parameters = false;
  plan::Expr expr = ReadExpr(message, has_parameters);
  plan::Require(!has_parameters, "only a filter can have parameters");
  return expr;
}

plan::Expr PlanReader::ReadExpr(Napi::Value message, bool& has_parameters) {
  plan::Require(message.IsObject(), "an expression is missing");
  const auto terms = Field(message, "terms").As<Napi::Array>();
  std::vector<plan::Expr> operands;
  std::vector<size_t> depths;
  for (uint32_t index = 0, count = terms.Length(); index < count; ++index) {
    const Napi::Value term = terms.Get(index);
    plan::Expr expr;
    expr.op = plan::ParseOp(ToText(Field(term, "op")));
    expr.type = ToType(Field(term, "type"));
    size_t depth = 1;
    if (expr.op == plan::Op::kColumn) {
      expr.column = ToUint32(Field(term, "column"));
    } else if (expr.op == plan::Op::kLiteral) {
      const Napi::Value literal = Field(term, "literal");
      expr.literal = ToLiteral(literal);
      if (literal.IsUndefined() && Field(term, "parameter").IsNumber())
        expr.column = ToUint32(Field(term, "parameter"));
      has_parameters |= expr.column > 0;
    } else {
      if (expr.op == plan::Op::kCall) expr.function = &ScalarFunctions::Find(ToText(Field(term, "function")));
      if (expr.op == plan::Op::kLet && Field(term, "arrays").IsNumber()) expr.column = ToUint32(Field(term, "arrays"));
      const size_t arity = ToUint32(Field(term, "arity"));
      plan::Require(arity <= operands.size(), "an operator lacks operands");
      for (size_t at = operands.size() - arity; at < operands.size(); ++at) {
        expr.args.push_back(std::move(operands[at]));
        depth = std::max(depth, depths[at] + 1);
      }
      operands.resize(operands.size() - arity);
      depths.resize(operands.size());
    }
    Count(depth);
    operands.push_back(std::move(expr));
    depths.push_back(depth);
  }
  plan::Require(operands.size() == 1, "an expression must leave one value");
  return std::move(operands.front());
}

std::vector<plan::Expr> PlanReader::ReadExprs(Napi::Value messages) {
  return ToVector(messages, [&](Napi::Value message) { return ReadExpr(message); });
}

std::optional<plan::Expr> PlanReader::ReadOptionalExpr(Napi::Value message) {
  return message.IsUndefined() ? std::nullopt : std::optional(ReadExpr(message));
}

std::vector<plan::SortKey> PlanReader::ReadSortKeys(Napi::Value messages) {
  return ToVector(messages, [&](Napi::Value key) {
    Count(1);
    return plan::SortKey{ToUint32(Field(key, "column")), ToBool(Field(key, "descending")),
                         ToBool(Field(key, "nullsFirst"))};
  });
}

plan::Node PlanReader::ReadNodes(Napi::Value messages) {
  const auto list = messages.As<Napi::Array>();
  // Empty once a later node has taken it.
  std::vector<std::optional<plan::Node>> nodes;
  std::vector<size_t> depths;
  for (uint32_t index = 0, count = list.Length(); index < count; ++index) {
    const Napi::Value message = list.Get(index);
    plan::Node node = ReadOperator(message, *this);
    node.index = index;
    size_t depth = 1;
    for (const uint32_t input : ToVector(Field(message, "inputs"), ToUint32)) {
      plan::Require(input < index && nodes[input], "a node's inputs are earlier ones that no other reads");
      node.inputs.push_back(*std::exchange(nodes[input], std::nullopt));
      depth = std::max(depth, depths[input] + 1);
    }
    Count(depth);
    nodes.emplace_back(std::move(node));
    depths.push_back(depth);
  }
  plan::Require(!nodes.empty(), "a fragment needs a node");
  return *std::move(nodes.back());
}

std::vector<plan::ColumnInfo> ToColumnInfos(Napi::Value columns) { return ToVector(columns, ToColumnInfo); }

Fragment ToFragment(Napi::Value fragment) {
  return {
      .inputs = {},
      .root = PlanReader().ReadNodes(Field(fragment, "nodes")),
      .node_count = Field(fragment, "nodes").As<Napi::Array>().Length(),
      .result_types = ToVector(Field(fragment, "resultTypes"), ToType),
  };
}

Output ToOutput(Napi::Value output) {
  const std::string name = ToText(output);
  if (name == "BLOCKS") return Output::kBlocks;
  if (name == "MYSQL_PADDED_TEXT") return Output::kMysqlPaddedText;
  return name == "MYSQL_BINARY" ? Output::kMysqlBinary : Output::kMysqlText;
}

plan::Literal ToLiteral(Napi::Value literal) {
  if (literal.IsUndefined()) return {};
  if (const Napi::Value exact = Field(literal, "exact"); !exact.IsUndefined()) return ParseInt128(ToText(exact));
  if (const Napi::Value real = Field(literal, "real"); !real.IsUndefined()) return ToDouble(real);
  const Napi::Value text = Field(literal, "text");
  if (text.IsUndefined()) return {};
  return ToBytes(text);
}

}  // namespace bulkhead::binding
