#include <cmath>
#include <functional>

#include "common/simd.h"
#include "exec/expr/builders.h"
#include "exec/expr/mask.h"

namespace bulkhead {
namespace {

using plan::Op;

template <class Function>
class RealArithmetic final : public Node {
 public:
  RealArithmetic(Scope& scope, Node* left, Node* right, bool divides)
      : Node(scope, {left, right}, divides ? 3 : 1), divides_(divides) {}

 private:
  void Prepare() override {
    shape_.lane = Lane::kF64;
    shape_.nullable |= divides_;
  }

  FlatColumn Compute(const Rows& rows) override {
    const FlatColumn left = arg(0).Eval(rows);
    const FlatColumn right = arg(1).Eval(rows);
    Map(rows.count, Output<double>(), Function{}, ValuesOf<double>(left), ValuesOf<double>(right));
    if (!shape_.nullable) return {Output<double>(), nullptr};
    const uint8_t* valid = IntersectMasks(left.valid, right.valid, rows.count, OutputValidity());
    if (divides_) valid = WithoutZeroDivisors(valid, ValuesOf<double>(right), rows.count, OutputValidity());
    return {Output<double>(), valid};
  }

  bool divides_;
};

}  // namespace

Node* BuildRealArithmetic(Program& program, const plan::Expr& expr, const Nodes& args) {
  const auto make = [&]<class Function>(Function) {
    const bool divides = expr.op == Op::kDivide || expr.op == Op::kModulo;
    return program.Make<RealArithmetic<Function>>(args.front(), args.back(), divides);
  };
  switch (expr.op) {
    case Op::kAdd:
      return make(std::plus<double>{});
    case Op::kSubtract:
      return make(std::minus<double>{});
    case Op::kMultiply:
      return make(std::multiplies<double>{});
    case Op::kDivide:
      return make(std::divides<double>{});
    case Op::kModulo:
      return make([](double left, double right) { return std::fmod(left, right); });
    case Op::kNegate:
      return make([](double value, double /*same*/) { return -value; });
    default:
      return make([](double value, double /*same*/) { return std::fabs(value); });
  }
}

}  // namespace bulkhead
