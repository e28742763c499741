// Variance, standard deviation, covariance, correlation and regression.
#include <algorithm>
#include <cmath>

#include "exec/aggregate/folding.h"
#include "exec/aggregate/function.h"
#include "exec/describe.h"
#include "exec/expr/checked_node.h"

namespace bulkhead {
namespace {

struct Spread {
  // Distances are taken from the first value. Squares of the values themselves would lose a small spread to rounding.
  struct State {
    double count;
    double origin;
    double distances;
    double squares;
  };
  using Result = double;

  bool is_of_sample = false;
  bool is_root = false;

  static State Lift(double value) { return {1, value, 0, 0}; }

  static State Combine(State left, State right) {
    const double origin = left.count == 0 ? right.origin : left.origin;
    const double shift = right.count == 0 ? 0 : right.origin - origin;
    const double shifted = right.distances + right.count * shift;
    return {left.count + right.count, origin, left.distances + shifted,
            left.squares + (right.squares + shift * (right.distances + shifted))};
  }

  [[nodiscard]] double Lower(State state) const {
    if (state.count < 2) return 0;
    const double about_mean = state.squares - state.distances * (state.distances / state.count);
    if (!std::isfinite(about_mean)) ThrowOutOfRange({.kind = TypeKind::kDouble});
    const double variance = std::max(about_mean, 0.0) / (state.count - (is_of_sample ? 1 : 0));
    return is_root ? std::sqrt(variance) : variance;
  }
};

class SpreadAccumulator final : public Folding<Spread> {
 public:
  using Folding::Folding;

  void Reduce(Arguments arguments, const Batch& batch, uint64_t* group, StringArena& /*arena*/) const override {
    WithLiveInput(*arguments.front(), batch, [&](const double* values, const uint8_t* counted) {
      std::array<uint16_t, kBatchRows + 8> rows;
      const uint32_t count = MaskToPositions(MaskOrOnes(counted), batch.rows().count, rows.data());
      if (count == 0) return;
      State state{static_cast<double>(count), values[rows[0]], 0, 0};
      for (const size_t row : std::span(rows).first(count)) {
        const double distance = values[row] - state.origin;
        state.distances += distance;
        state.squares += distance * distance;
      }
      Add(group, state);
    });
  }
};

enum class Relation : uint8_t { kCovarianceOfAll, kCovarianceOfSample, kCorrelation, kSlope, kIntercept };

class JointSpread final : public RowAccumulator {
 public:
  explicit JointSpread(Relation relation) : RowAccumulator(2), relation_(relation) {}

  [[nodiscard]] uint32_t words() const override { return sizeof(State) / kWordBytes; }

  void Merge(GroupRows partials, uint64_t* groups, const uint32_t* offsets, StringArena& /*arena*/) const override {
    for (size_t row = 0; row < partials.count; ++row) {
      const auto more = LoadUnaligned<State>(partials[row]);
      if (more.x.count == 0) continue;
      const auto state = LoadUnaligned<State>(groups + offsets[row]);
      State sum{Spread::Combine(state.x, more.x), Spread::Combine(state.y, more.y), state.products + more.products};
      const double x_shift = more.x.origin - sum.x.origin;
      const double y_shift = more.y.origin - sum.y.origin;
      sum.products += x_shift * more.y.distances + y_shift * (more.x.distances + more.x.count * x_shift);
      StoreUnaligned(groups + offsets[row], sum);
    }
  }

  Lane Read(GroupRows groups, void* out, uint8_t* valid, StringArena& /*arena*/) const override {
    for (size_t row = 0; row < groups.count; ++row) {
      const std::optional<double> result = ResultOf(LoadUnaligned<State>(groups[row]));
      static_cast<double*>(out)[row] = result.value_or(0);
      if (!result) valid[row] = 0;
    }
    return Lane::kF64;
  }

 private:
  struct State {
    Spread::State x;
    Spread::State y;
    // Of the distances.
    double products;
  };

  static double Take(Spread::State& state, double value) {
    if (state.count == 0) state.origin = value;
    const double distance = value - state.origin;
    state = {state.count + 1, state.origin, state.distances + distance, state.squares + distance * distance};
    return distance;
  }

  void Add(const Input& input, StringArena& /*arena*/) const override {
    const auto* xs = input.Values<double>(0);
    const auto* ys = input.Values<double>(1);
    for (const size_t row : input.counted) {
      auto state = LoadUnaligned<State>(input.StateOf(row));
      state.products += Take(state.x, xs[row]) * Take(state.y, ys[row]);
      StoreUnaligned(input.StateOf(row), state);
    }
  }

  [[nodiscard]] std::optional<double> ResultOf(const State& state) const {
    const double count = state.x.count;
    if (count < (relation_ == Relation::kCovarianceOfAll ? 1 : 2)) return std::nullopt;
    const double about_means = state.products - state.x.distances * (state.y.distances / count);
    if (relation_ == Relation::kCovarianceOfSample) return about_means / (count - 1);
    if (relation_ == Relation::kCovarianceOfAll) return about_means / count;
    if (relation_ != Relation::kCorrelation) return LineOf(state, about_means / count);
    constexpr Spread kDeviation{.is_root = true};
    const double coefficient = about_means / count / (kDeviation.Lower(state.x) * kDeviation.Lower(state.y));
    return std::isfinite(coefficient) ? std::optional(std::clamp(coefficient, -1.0, 1.0)) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> LineOf(const State& state, double covariance) const {
    const auto mean = [](const Spread::State& of) { return of.origin + of.distances / of.count; };
    const double slope = covariance / Spread{}.Lower(state.x);
    if (!std::isfinite(slope)) return std::nullopt;
    return relation_ == Relation::kSlope ? slope : mean(state.y) - slope * mean(state.x);
  }

  Relation relation_;
};

template <bool kIsOfSample, bool kIsRoot>
BoundAggregate BindSpread(const AggregateCall& call) {
  call.RequireAll(TypeKind::kDouble, 1);
  return {std::make_unique<SpreadAccumulator>(Spread{kIsOfSample, kIsRoot}), Bounded(call.measure.type, {}, false),
          "spread", kIsOfSample ? 2 : 1};
}

template <Relation kRelation>
BoundAggregate BindJointSpread(const AggregateCall& call) {
  call.RequireAll(TypeKind::kDouble, 2);
  return {std::make_unique<JointSpread>(kRelation), {call.measure.type}, "joint spread"};
}

const AggregateFunctions kFunctions{
    {"var_pop", BindSpread<false, false>},
    {"var_samp", BindSpread<true, false>},
    {"stddev_pop", BindSpread<false, true>},
    {"stddev_samp", BindSpread<true, true>},
    {"covar_pop", BindJointSpread<Relation::kCovarianceOfAll>},
    {"covar_samp", BindJointSpread<Relation::kCovarianceOfSample>},
    {"corr", BindJointSpread<Relation::kCorrelation>},
    {"regr_slope", BindJointSpread<Relation::kSlope>},
    {"regr_intercept", BindJointSpread<Relation::kIntercept>},
};

}  // namespace
}  // namespace bulkhead
