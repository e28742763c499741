#include "binding/plan_reader.h"

#include <string>
#include <utility>

#include "binding/values.h"
#include "common/limits.h"

namespace bulkhead::binding {
namespace {

Napi::Value Required(Napi::Value message, const char* name) {
  const Napi::Value field = Field(message, name);
  if (field.IsUndefined()) throw Error(ErrorKind::kInvalid, std::string("The plan lacks a field: ") + name);
  return field;
}

class PlanReader {
 public:
  plan::Node ReadNode(Napi::Value message, uint32_t depth) {
    Count(depth);
    const auto kind = [&](const char* name) {
      const Napi::Value field = Field(message, name);
      return field.IsUndefined() ? std::nullopt : std::optional(field);
    };
    const auto over = [&](Napi::Value step, auto parameters) {
      plan::Node node{std::move(parameters), {}};
      node.inputs.push_back(ReadNode(Required(step, "input"), depth + 1));
      return node;
    };
    if (const auto scan = kind("scan")) {
      return {plan::Scan{ToUint32(Field(*scan, "table")), ToVector(Field(*scan, "columns"), ToUint32)}, {}};
    }
    if (const auto filter = kind("filter")) {
      return over(*filter, plan::Filter{ReadExpr(Required(*filter, "predicate"), depth + 1)});
    }
    if (const auto project = kind("project")) {
      return over(*project, plan::Project{ReadExprs(Field(*project, "columns"), depth + 1)});
    }
    if (const auto aggregate = kind("aggregate")) return over(*aggregate, ReadAggregate(*aggregate, depth + 1));
    if (const auto sort = kind("sort")) return over(*sort, ReadSort(*sort));
    if (const auto limit = kind("limit")) {
      return over(*limit, plan::Limit{ToUint64(Field(*limit, "offset")), ToUint64(Field(*limit, "count"))});
    }
    if (const auto join = kind("join")) {
      plan::Node node{ReadJoin(*join, depth + 1), {}};
      for (const char* side : {"probe", "build"}) node.inputs.push_back(ReadNode(Required(*join, side), depth + 1));
      return node;
    }
    if (const auto receive = kind("receive")) return {plan::Receive{ToUint32(Field(*receive, "exchange"))}, {}};
    if (const auto concat = kind("concat")) {
      const auto read = [&](Napi::Value input) { return ReadNode(input, depth + 1); };
      return {plan::Concat{}, ToVector(Field(*concat, "inputs"), read)};
    }
    throw Error(ErrorKind::kInvalid, "The plan has a node of no known kind");
  }

 private:
  void Count(uint32_t depth) {
    if (depth > kMaxPlanDepth) throw Error(ErrorKind::kLimitExceeded, "The plan is nested too deeply");
    if (++items_ > kMaxPlanItems) {
      throw Error(ErrorKind::kLimitExceeded,
                  "The plan has more than " + std::to_string(kMaxPlanItems) + " operators and expressions");
    }
  }

  plan::Expr ReadExpr(Napi::Value message, uint32_t depth) {
    Count(depth);
    plan::Expr expr;
    expr.op = plan::ParseOp(ToText(Field(message, "op")));
    expr.type = ToType(Field(message, "type"));
    if (expr.op == plan::Op::kColumn) {
      expr.column = ToUint32(Field(message, "column"));
    } else if (expr.op == plan::Op::kLiteral) {
      expr.literal = ToLiteral(Field(message, "literal"));
    } else {
      expr.args = ReadExprs(Field(message, "args"), depth + 1);
    }
    return expr;
  }

  std::vector<plan::Expr> ReadExprs(Napi::Value messages, uint32_t depth) {
    return ToVector(messages, [&](Napi::Value message) { return ReadExpr(message, depth); });
  }

  plan::Aggregate ReadAggregate(Napi::Value message, uint32_t depth) {
    const auto read_measure = [&](Napi::Value item) {
      Count(depth);
      plan::Measure measure{plan::ParseFunction(ToText(Field(item, "function"))), {}, ToType(Field(item, "type"))};
      const Napi::Value argument = Field(item, "argument");
      if (!argument.IsUndefined()) measure.argument = ReadExpr(argument, depth);
      return measure;
    };
    return {ReadExprs(Field(message, "keys"), depth), ToVector(Field(message, "measures"), read_measure)};
  }

  plan::Join ReadJoin(Napi::Value message, uint32_t depth) {
    const Napi::Value condition = Field(message, "condition");
    return {plan::ParseJoinKind(ToText(Field(message, "kind"))), ReadExprs(Field(message, "probeKeys"), depth),
            ReadExprs(Field(message, "buildKeys"), depth),
            condition.IsUndefined() ? std::nullopt : std::optional(ReadExpr(condition, depth))};
  }

  static plan::Sort ReadSort(Napi::Value message) {
    const auto read_key = [](Napi::Value key) {
      return plan::SortKey{ToUint32(Field(key, "column")), ToBool(Field(key, "descending")),
                           ToBool(Field(key, "nullsFirst"))};
    };
    const Napi::Value limit = Field(message, "limit");
    return {ToVector(Field(message, "keys"), read_key),
            limit.IsUndefined() ? std::nullopt : std::optional(ToUint64(limit))};
  }

  uint32_t items_ = 0;
};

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

plan::TableInfo ToTableInfo(Napi::Value table) {
  return {ToVector(Field(table, "columns"), ToColumnInfo), ToUint64(Field(table, "rows"))};
}

}  // namespace

Fragment ToFragment(Napi::Value fragment) {
  PlanReader reader;
  const auto read_types = [](Napi::Value exchange) { return ToVector(Field(exchange, "types"), ToType); };
  return {
      .inputs = {ToVector(Field(fragment, "tables"), ToTableInfo), ToVector(Field(fragment, "exchanges"), read_types)},
      .stages = ToVector(Field(fragment, "stages"), [&](Napi::Value stage) { return reader.ReadNode(stage, 1); }),
      .sql = ToText(Field(fragment, "sql")),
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
