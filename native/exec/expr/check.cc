#include "exec/expr/check.h"

#include <algorithm>

#include "column/range.h"
#include "exec/expr/function.h"
#include "exec/expr/lambda.h"

namespace bulkhead {
namespace {

using plan::Expr;
using plan::Op;

bool IsDated(Type type) { return type.kind == TypeKind::kDate || type.kind == TypeKind::kDateTime; }
bool IsBoolean(Type type) { return type.kind == TypeKind::kBoolean || type.kind == TypeKind::kNull; }
bool IsWhole(Type type) { return IsExact(type) && type.scale == 0; }
bool IsTextLiteral(const Expr& expr) {
  return expr.op == Op::kLiteral && std::holds_alternative<std::string>(expr.literal);
}

bool LiteralFits(const Expr& expr) {
  if (const auto* exact = std::get_if<Int128>(&expr.literal)) {
    return expr.type.is_integral() && RangeOf(expr.type).Contains(*exact);
  }
  if (std::holds_alternative<double>(expr.literal)) return expr.type.is_real();
  return !std::holds_alternative<std::string>(expr.literal) || expr.type.is_string();
}

bool CastIsAllowed(Type from, Type to) {
  if (from.kind == TypeKind::kNull || from == to || (from.is_string() && to.kind == TypeKind::kBinary)) return true;
  if (IsExact(from) || from.is_real()) return IsExact(to) || to.kind == TypeKind::kDouble;
  return from.kind == to.kind ? to.scale >= from.scale : IsDated(from) && IsDated(to);
}

bool ArithmeticIsAllowed(const Expr& expr) {
  const bool is_unary = expr.op == Op::kNegate || expr.op == Op::kAbs;
  if (expr.args.size() != (is_unary ? 1 : 2)) return false;
  const Type left = expr.args.front().type;
  const Type right = expr.args.back().type;
  if (expr.type.is_real()) {
    const bool keeps_type = expr.type.kind == TypeKind::kDouble || (is_unary && left == expr.type);
    return left.is_real() && right.is_real() && keeps_type && expr.op != Op::kIntegerDivide;
  }
  if (!IsExact(left) || !IsExact(right) || !IsExact(expr.type)) return false;
  if (expr.op == Op::kDivide) return true;
  if (expr.op == Op::kMultiply) return left.scale + right.scale >= expr.type.scale;
  return left.scale == right.scale && expr.type.scale == (expr.op == Op::kIntegerDivide ? 0 : left.scale);
}

// A result is passed on as it is, so the expression's type must hold it.
bool Holds(Type outer, const Expr& result) {
  if (!AreAlike(outer, result.type)) return false;
  if (!outer.is_integral()) return true;
  if (result.op != Op::kLiteral) return RangeOf(outer).Contains(RangeOf(result.type));
  const auto* exact = std::get_if<Int128>(&result.literal);
  return exact == nullptr || RangeOf(outer).Contains(*exact);
}

bool CaseIsAllowed(const Expr& expr) {
  for (size_t i = 0; i < expr.args.size(); ++i) {
    const bool is_condition = expr.op == Op::kCase && i % 2 == 0 && i + 1 < expr.args.size();
    if (is_condition ? !IsBoolean(expr.args[i].type) : !Holds(expr.type, expr.args[i])) return false;
  }
  return expr.op == Op::kCoalesce || expr.args.size() % 2 == 1;
}

bool PredicateIsAllowed(const Expr& expr) {
  const auto& args = expr.args;
  const auto all = [&](size_t from, auto test) { return std::all_of(args.begin() + from, args.end(), test); };
  const auto is_boolean = [](const Expr& operand) { return IsBoolean(operand.type); };
  switch (expr.op) {
    case Op::kAnd:
    case Op::kOr:
      return all(0, is_boolean);
    case Op::kNot:
      return args.size() == 1 && all(0, is_boolean);
    case Op::kIsNull:
      return args.size() == 1;
    case Op::kIn:
      return all(1, [&](const Expr& item) { return item.op == Op::kLiteral && AreAlike(item.type, args[0].type); });
    case Op::kLike:
      return args.size() == 2 && args[0].type.is_string() && IsTextLiteral(args[1]);
    default:
      return args.size() == 2 && AreAlike(args[0].type, args[1].type);
  }
}

bool IsAllowed(const Expr& expr) {
  const auto& args = expr.args;
  const Type first = args[0].type;
  if (expr.op == Op::kCast) return args.size() == 1 && CastIsAllowed(first, expr.type);
  if (expr.op <= Op::kAbs) return ArithmeticIsAllowed(expr);
  if (expr.op <= Op::kLike) return expr.type.kind == TypeKind::kBoolean && PredicateIsAllowed(expr);
  if (expr.op <= Op::kCoalesce) return CaseIsAllowed(expr);
  if (expr.op == Op::kDateTrunc) {
    return args.size() == 2 && IsDated(first) && first.kind == expr.type.kind && IsTextLiteral(args[1]);
  }
  if (expr.op == Op::kSubstring) {
    return (args.size() == 2 || args.size() == 3) && first.is_string() && expr.type.is_string() &&
           IsWhole(args[1].type) && IsWhole(args.back().type);
  }
  if (args.size() != 1 || !IsWhole(expr.type)) return false;
  if (expr.op <= Op::kSecond) return IsDated(first) && RangeOf(expr.type).Contains(Range::Of<int8_t>());
  return first.is_string() && RangeOf(expr.type).Contains(Range::Of<int32_t>());
}

void CheckLet(const Expr& let, std::span<const plan::ColumnInfo> inputs) {
  plan::Require(let.column < let.args.size(), "a LET lacks its body");
  plan::Require(let.column > 0 ? let.type.is_string() : let.args.back().type == let.type, "a LET has the wrong type");
  const std::vector<std::optional<Type>> elements = ElementTypesOf(let);
  std::vector<plan::ColumnInfo> named;
  for (const Expr& operand : std::span(let.args).first(let.args.size() - 1)) {
    CheckExpr(operand, inputs);
    const bool is_array = named.size() < elements.size();
    plan::Require(!is_array || operand.type.is_string(), "a lambda takes arrays");
    named.push_back(
        {is_array ? elements[named.size()].value_or(Type{}) : operand.type, std::nullopt, std::nullopt, true});
  }
  CheckExpr(let.args.back(), named);
}

}  // namespace

bool IsExact(Type type) { return type.kind <= TypeKind::kDecimal; }

bool AreAlike(Type left, Type right) {
  if (IsExact(left)) return IsExact(right) && left.scale == right.scale;
  if (left.is_real()) return right.is_real();
  return left.is_string() ? right.is_string() : left.kind == right.kind;
}

void CheckExpr(const Expr& expr, std::span<const plan::ColumnInfo> inputs) {
  if (expr.op == Op::kLet) return CheckLet(expr, inputs);
  for (const Expr& operand : expr.args) CheckExpr(operand, inputs);
  bool allowed = false;
  if (expr.op == Op::kColumn) {
    allowed = expr.column < inputs.size() && inputs[expr.column].type == expr.type;
  } else if (expr.op == Op::kLiteral) {
    allowed = expr.args.empty() && LiteralFits(expr);
  } else if (expr.op == Op::kCall) {
    allowed = expr.function->accepts(expr);
  } else {
    allowed = !expr.args.empty() && IsAllowed(expr);
  }
  if (allowed) return;
  std::string operands;
  for (const Expr& operand : std::span(expr.args).first(std::min<size_t>(expr.args.size(), 8))) {
    operands += (operands.empty() ? "" : ", ") + TypeName(operand.type);
  }
  const std::string_view name = expr.op == Op::kCall ? expr.function->name : plan::OpName(expr.op);
  plan::Require(false, std::string(name) + "(" + operands + ") cannot give " + TypeName(expr.type));
}

void CheckPredicate(const Expr& predicate, std::span<const plan::ColumnInfo> inputs) {
  CheckExpr(predicate, inputs);
  plan::Require(IsBoolean(predicate.type), "a condition must be a BOOLEAN");
}

}  // namespace bulkhead
