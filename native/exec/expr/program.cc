#include "exec/expr/program.h"

#include <algorithm>

#include "exec/expr/builders.h"
#include "exec/expr/function.h"
#include "exec/expr/lambda.h"

namespace bulkhead {
namespace {

using plan::Op;

// Below this, computing a row is no slower than looking it up.
constexpr uint32_t kLookupCost = 4;

size_t OperandCount(const plan::Expr& expr) {
  const bool takes_literals = expr.op == Op::kIn || expr.op == Op::kLike || expr.op == Op::kDateTrunc;
  return takes_literals ? 1 : expr.args.size() - (expr.op == Op::kLet ? 1 : 0);
}

template <class T>
void Append(std::string& signature, const T& value) {
  signature.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void AppendLiteral(std::string& signature, const plan::Literal& literal) {
  Append(signature, literal.index());
  if (const auto* exact = std::get_if<Int128>(&literal)) Append(signature, *exact);
  if (const auto* real = std::get_if<double>(&literal)) Append(signature, *real);
  if (const auto* text = std::get_if<std::string>(&literal)) {
    Append(signature, text->size());
    signature += *text;
  }
}

std::string Signature(const plan::Expr& expr, const Nodes& args) {
  std::string signature;
  Append(signature, expr.op);
  Append(signature, expr.type);
  Append(signature, reinterpret_cast<uintptr_t>(expr.function));
  AppendLiteral(signature, expr.literal);
  for (size_t i = 0; i < expr.args.size(); ++i) {
    Append(signature, expr.args[i].type);
    if (i < args.size()) {
      Append(signature, reinterpret_cast<uintptr_t>(args[i]));
    } else {
      AppendLiteral(signature, expr.args[i].literal);
    }
  }
  return signature;
}

Node* BuildOperator(Program& program, const plan::Expr& expr, const Nodes& args) {
  if (expr.op == Op::kLiteral) return BuildLiteral(program, expr.type, expr.literal);
  if (expr.op == Op::kCall) return expr.function->build(program, expr, args);
  if (expr.op == Op::kCast) return BuildCast(program, expr, args[0]);
  // The enum lists each family together.
  if (expr.op <= Op::kAbs) {
    return expr.type.is_real() ? BuildRealArithmetic(program, expr, args) : BuildIntegerArithmetic(program, expr, args);
  }
  if (expr.op <= Op::kNullSafeEqual) return BuildComparison(program, expr, args);
  if (expr.op <= Op::kIsNull) return BuildLogic(program, expr.op, args);
  if (expr.op == Op::kIn) return BuildIn(program, expr, args[0]);
  if (expr.op == Op::kCase || expr.op == Op::kCoalesce) return BuildCase(program, expr, args);
  if (expr.op >= Op::kYear && expr.op <= Op::kDateTrunc) return BuildDateFunction(program, expr, args[0]);
  return BuildStringFunction(program, expr, args);
}

bool ReadSeveralColumns(const Nodes& nodes) {
  const Node* column = nullptr;
  return std::any_of(nodes.begin(), nodes.end(), [&](const Node* node) {
    if (node->is_constant()) return false;
    const Node* earlier = std::exchange(column, node->sole_column());
    return column == nullptr || (earlier != nullptr && earlier != column);
  });
}

}  // namespace

Node* Program::Compile(const plan::Expr& expr, std::span<Node* const> inputs) { return Tabulated(Build(expr, inputs)); }

std::vector<Node*> Program::CompileConjuncts(const plan::Expr& predicate, std::span<Node* const> inputs) {
  Nodes conjuncts;
  BuildConjuncts(predicate, inputs, conjuncts);
  for (Node*& conjunct : conjuncts) conjunct = Tabulated(conjunct);
  return conjuncts;
}

void Program::BuildConjuncts(const plan::Expr& predicate, std::span<Node* const> inputs, Nodes& conjuncts) {
  if (predicate.op == Op::kAnd) {
    for (const plan::Expr& operand : predicate.args) BuildConjuncts(operand, inputs, conjuncts);
    return;
  }
  Node* node = Build(predicate, inputs);
  Node* merged = conjuncts.empty() ? nullptr : MergeBounds(*this, conjuncts.back(), node);
  if (merged == nullptr) {
    conjuncts.push_back(node);
  } else {
    conjuncts.back() = merged;
  }
}

Node* Program::Build(const plan::Expr& expr, std::span<Node* const> inputs) {
  if (expr.op == Op::kColumn) return inputs[expr.column];
  Nodes args;
  for (size_t i = 0; i < OperandCount(expr); ++i) args.push_back(Build(expr.args[i], inputs));
  if (expr.op == Op::kLet && expr.column == 0) return Build(expr.args.back(), args);
  // Here the largest subexpressions of one column end.
  if (ReadSeveralColumns(args)) {
    for (Node*& argument : args) argument = Tabulated(argument);
  }
  if (expr.op == Op::kLet) return BuildLambda(*this, expr, args);
  if (expr.op == Op::kCall && expr.function->is_volatile) return BuildOperator(*this, expr, args);
  Node*& node = by_signature_[Signature(expr, args)];
  if (node == nullptr) node = BuildOperator(*this, expr, args);
  return node;
}

Node* Program::Tabulated(Node* node) {
  if (node->sole_column() == nullptr || node->full_cost() < kLookupCost) return node;
  Node*& lookup = tabulated_[node];
  if (lookup == nullptr) lookup = BuildLookup(*this, node, node->sole_column());
  return lookup;
}

}  // namespace bulkhead
