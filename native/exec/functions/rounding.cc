// ROUND, ROUND_BANKERS, TRUNCATE, FLOOR and CEIL of a number, to a number of decimals that may be left out for a
// DOUBLE.
#include <array>
#include <cmath>

#include "common/simd.h"
#include "exec/expr/check.h"
#include "exec/expr/integer_steps.h"
#include "exec/functions/forms.h"

namespace bulkhead {
namespace {

constexpr int kMostExactDigits = 38;
constexpr int kMostRealDigits = 308;

constexpr bool IsToNearest(Rounding rounding) {
  return rounding == Rounding::kHalfAway || rounding == Rounding::kHalfEven;
}

template <Rounding kRounding>
double Whole(double value) {
  if (kRounding == Rounding::kHalfEven) return std::nearbyint(value);
  if (kRounding == Rounding::kHalfAway) return std::round(value);
  if (kRounding == Rounding::kTowardsZero) return std::trunc(value);
  return kRounding == Rounding::kUp ? std::ceil(value) : std::floor(value);
}

// 0.29 * 100 falls just short of 29. So a DOUBLE that stands for a multiple of the step, or for a half, is taken as
// such.
template <Rounding kRounding>
double ToDecimals(double value, double unit) {
  const double scaled = value * unit;
  const double meant = IsToNearest(kRounding) ? std::trunc(scaled) + std::copysign(0.5, scaled) : std::round(scaled);
  const double rounded = Whole<kRounding>(meant / unit == value ? meant : scaled) / unit;
  return std::fabs(scaled) < 0x1p52 ? rounded : value;
}

template <Rounding kRounding>
struct RoundReal {
  double operator()(Call& /*call*/, double value, int64_t digits) const {
    if (digits < -kMostRealDigits) return value * 0;
    const double unit = std::pow(10.0, static_cast<double>(std::abs(digits)));
    const double rounded = digits < 0 ? Whole<kRounding>(value / unit) * unit : ToDecimals<kRounding>(value, unit);
    return std::isfinite(rounded) ? rounded : value;
  }
};

template <Rounding kRounding>
class RoundReals final : public Node {
 public:
  RoundReals(Scope& scope, Node* operand, double unit) : Node(scope, {operand}, unit == 1 ? 1 : 6), unit_(unit) {}

 private:
  void Prepare() override { shape_.lane = Lane::kF64; }

  FlatColumn Compute(const Rows& rows) override {
    const FlatColumn operand = arg(0).Eval(rows, Lane::kF64);
    const auto apply = [&](auto function) { Map(rows.count, Output<double>(), function, ValuesOf<double>(operand)); };
    if (unit_ == 1) {
      apply([](double value) { return Whole<kRounding>(value); });
    } else {
      apply([unit = unit_](double value) { return ToDecimals<kRounding>(value, unit); });
    }
    return {Output<double>(), operand.valid};
  }

  double unit_;
};

template <Rounding kRounding>
struct RoundExact {
  std::optional<Int128> operator()(Call& call, Int128 value, int64_t wanted) const {
    const int64_t scale = call.arg_type(0).scale;
    const int64_t digits = std::clamp<int64_t>(wanted, int64_t{-2} * kMostExactDigits, scale);
    const int64_t dropped = scale - digits;
    if (dropped > kMostExactDigits && IsToNearest(kRounding)) return 0;
    Int128 steps = DivideRounding(value, PowerOfTen(std::min<int64_t>(dropped, kMostExactDigits)), kRounding);
    if (dropped > kMostExactDigits) steps = DivideRounding(steps, 10, kRounding);
    if (steps == 0) return 0;
    const int64_t zeros = call.type().scale - digits;
    if (zeros >= 0 && zeros <= kMostExactDigits && !__builtin_mul_overflow(steps, PowerOfTen(zeros), &steps)) {
      return steps;
    }
    return call.Fail(ErrorKind::kOutOfRange, TypeName(call.type()) + " value is out of range");
  }
};

bool Accepts(const plan::Expr& call) {
  const auto& args = call.args;
  if (args.empty() || args.size() > 2 || (args.size() == 2 && args[1].type.kind != TypeKind::kBigInt)) return false;
  if (args[0].type.is_real()) return call.type.kind == TypeKind::kDouble;
  return args.size() == 2 && IsExact(args[0].type) && IsExact(call.type);
}

template <Rounding kRounding>
Node* Build(Program& program, const plan::Expr& call, const Nodes& args) {
  if (args.size() == 1) return program.Make<RoundReals<kRounding>>(args[0], 1.0);
  const auto* digits = std::get_if<Int128>(&call.args[1].literal);
  if (call.type.is_real()) {
    if (digits == nullptr || !Range{0, kMostRealDigits}.Contains(*digits)) {
      return Form<RoundReal<kRounding>, Costs<40>>().build(program, call, args);
    }
    return program.Make<RoundReals<kRounding>>(args[0], std::pow(10.0, static_cast<double>(*digits)));
  }
  const int from = call.args[0].type.scale;
  const int to = call.type.scale;
  if (kRounding == Rounding::kHalfEven || digits == nullptr ||
      !Range{std::max(from, to) - kMostExactDigits, std::min(from, to)}.Contains(*digits)) {
    return Form<RoundExact<kRounding>, MayFail>().build(program, call, args);
  }
  const auto kept = static_cast<int>(*digits);
  Node* steps = BuildQuotientBy(program, args[0], PowerOfTen(from - kept), kRounding);
  return BuildScaleUp(program, steps, PowerOfTen(to - kept), call.type);
}

const ScalarFunctions kFunctions{
    {"round", Accepts, Build<Rounding::kHalfAway>},
    {"round_bankers", Accepts, Build<Rounding::kHalfEven>},
    {"truncate", Accepts, Build<Rounding::kTowardsZero>},
    {"floor", Accepts, Build<Rounding::kDown>},
    {"ceil", Accepts, Build<Rounding::kUp>},
};

}  // namespace
}  // namespace bulkhead
