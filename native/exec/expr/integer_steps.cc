#include "exec/expr/integer_steps.h"

#include <algorithm>
#include <bit>

#include "common/simd.h"
#include "exec/expr/builders.h"
#include "exec/expr/integer_operators.h"
#include "exec/expr/mask.h"

namespace bulkhead {
namespace {

constexpr Type kWidest{.kind = TypeKind::kLargeInt};

// Every rounding is rounding down, once this is added.
Int128 Bias(Int128 divisor, Rounding rounding, bool is_negative) {
  if (rounding == Rounding::kHalfAway) return (divisor - (is_negative ? 1 : 0)) / 2;
  return rounding == Rounding::kUp || (rounding == Rounding::kTowardsZero && is_negative) ? divisor - 1 : 0;
}

class Quotient final : public Node {
 public:
  Quotient(Scope& scope, Node* operand, Int128 divisor, Rounding rounding)
      : Node(scope, {operand}, 2), divisor_(divisor), rounding_(rounding) {}

 private:
  void Prepare() override {
    const Range given = arg(0).shape().range;
    SetIntegerShape({DivideRounding(given.min, divisor_, rounding_), DivideRounding(given.max, divisor_, rounding_)});
    // With room for the bias.
    const Range span = given.Hull({divisor_, divisor_});
    constexpr Int128 kNarrow = (Int128{1} << 30) - 1;
    constexpr Int128 kWide = (Int128{1} << 62) - 1;
    shape_.lane = Range{-kWide, kWide}.Contains(span) ? Lane::kI64 : Lane::kI128;
    if (Range{0, kNarrow}.Contains(span)) shape_.lane = Lane::kI32;
  }

  FlatColumn Compute(const Rows& rows) override {
    const FlatColumn operand = arg(0).Eval(rows, shape_.lane);
    const auto above = static_cast<int64_t>(Bias(divisor_, rounding_, false));
    const auto below = static_cast<int64_t>(Bias(divisor_, rounding_, true));
    if (shape_.lane == Lane::kI32) {
      const integer::Reciprocal by(static_cast<uint32_t>(divisor_));
      const auto divide = [by, bias = static_cast<uint32_t>(above)](uint32_t value) { return by.Divide(value + bias); };
      Map(rows.count, Output<int32_t>(), divide, ValuesOf<int32_t>(operand));
    } else if (shape_.lane == Lane::kI64) {
      // As Reciprocal, for numbers below 2^63.
      const int shift = std::bit_width(static_cast<uint64_t>(divisor_ - 1)) - 1;
      const auto factor = static_cast<uint64_t>(((UInt128{1} << (64 + shift)) + divisor_ - 1) / divisor_);
      const auto divide = [=](int64_t value) {
        const int64_t biased = value + (value < 0 ? below : above);
        const int64_t sign = biased >> 63;
        const auto high = static_cast<int64_t>(UInt128{factor} * static_cast<uint64_t>(biased ^ sign) >> 64);
        return (high >> shift) ^ sign;
      };
      Map(rows.count, Output<int64_t>(), divide, ValuesOf<int64_t>(operand));
    } else {
      const auto divide = [this](Int128 value) { return DivideRounding(value, divisor_, rounding_); };
      std::transform(ValuesOf<Int128>(operand), ValuesOf<Int128>(operand) + rows.count, Output<Int128>(), divide);
    }
    return {Output(shape_.lane), operand.valid};
  }

  // At least 2.
  Int128 divisor_;
  Rounding rounding_;
};

class Confined final : public Node {
 public:
  Confined(Scope& scope, Node* operand, Range limit, bool clamps)
      : Node(scope, {operand}, 0), limit_(limit), clamps_(clamps) {}

 private:
  void Prepare() override {
    const Shape& given = arg(0).shape();
    const auto nearest = [this](Int128 value) { return std::clamp(value, limit_.min, limit_.max); };
    SetIntegerShape({nearest(given.range.min), nearest(given.range.max)});
    shape_.lane = std::max(shape_.lane, CommonLane({&arg(0)}));
    passes_all_ = limit_.Contains(given.range);
    shape_.nullable |= !passes_all_ && !clamps_;
    passes_codes_ = passes_all_ && arg(0).coding().domain > 0 && arg(0).coding().table == nullptr;
    if (!passes_codes_) return;
    coding_ = arg(0).coding();
    stores_codes_ = arg(0).stores_codes();
  }

  const void* ComputeCodes(const Rows& rows) override {
    return passes_codes_ ? arg(0).Codes(rows) : Node::ComputeCodes(rows);
  }

  FlatColumn ComputeIn(const Rows& rows, Lane lane) override {
    return passes_all_ ? arg(0).Eval(rows, lane) : Node::ComputeIn(rows, lane);
  }

  FlatColumn Compute(const Rows& rows) override {
    const FlatColumn operand = arg(0).Eval(rows, shape_.lane);
    if (passes_all_) return operand;
    return WithNumberLane(shape_.lane, [&]<class T>(T) {
      const auto nearest = [min = static_cast<T>(shape_.range.min), max = static_cast<T>(shape_.range.max)](T value) {
        return std::min(std::max(value, min), max);
      };
      Map(rows.count, Output<T>(), nearest, ValuesOf<T>(operand));
      if (clamps_) return FlatColumn{Output<T>(), operand.valid};
      const auto is_kept = [](T given, T kept, uint8_t valid) { return valid & (given == kept ? 1 : 0); };
      Map(rows.count, OutputValidity(), is_kept, ValuesOf<T>(operand), Output<T>(), MaskOrOnes(operand.valid));
      return FlatColumn{Output<T>(), OutputValidity()};
    });
  }

  Range limit_;
  bool clamps_;
  bool passes_all_ = false;
  bool passes_codes_ = false;
};

Node* BuildUnchecked(Program& program, plan::Op op, Node* left, Node* right) {
  plan::Expr expr;
  expr.op = op;
  expr.type = kWidest;
  return BuildIntegerArithmetic(program, expr, {left, right});
}

}  // namespace

Int128 DivideRounding(Int128 value, Int128 divisor, Rounding rounding) {
  const Int128 quotient = value / divisor;
  const Int128 rest = value - quotient * divisor;
  if (rounding == Rounding::kHalfEven) {
    const Int128 size = rest < 0 ? -rest : rest;
    const bool goes_away = size > divisor - size || (size == divisor - size && quotient % 2 != 0);
    return quotient + (goes_away ? (value < 0 ? -1 : 1) : 0);
  }
  const Int128 bias = Bias(divisor, rounding, value < 0);
  return rest < 0 ? quotient - (rest + bias < 0 ? 1 : 0) : quotient + (rest >= divisor - bias ? 1 : 0);
}

Node* BuildQuotientBy(Program& program, Node* node, Int128 divisor, Rounding rounding) {
  return divisor == 1 ? node : program.Make<Quotient>(node, divisor, rounding);
}

Node* BuildWithin(Program& program, Node* node, Range limit) { return program.Make<Confined>(node, limit, false); }
Node* BuildClamped(Program& program, Node* node, Range limit) { return program.Make<Confined>(node, limit, true); }

Node* BuildSum(Program& program, Node* left, Node* right) {
  return BuildUnchecked(program, plan::Op::kAdd, left, right);
}

Node* BuildDifference(Program& program, Node* left, Node* right) {
  return BuildUnchecked(program, plan::Op::kSubtract, left, right);
}

Node* BuildMultiple(Program& program, Node* node, int64_t factor) {
  return factor == 1 ? node : BuildScaleUp(program, node, factor, kWidest);
}

}  // namespace bulkhead
