// SUM, and the count of NULLs behind COUNT.
#include <numeric>

#include "common/simd.h"
#include "exec/aggregate/folding.h"
#include "exec/expr/checked_node.h"

namespace bulkhead {
namespace {

// Unsigned, because rows that a filter has dropped are added to a spare group, and they may overflow it.
struct WordTotal {
  using State = uint64_t;
  using Result = int64_t;
  static State Lift(int64_t value) { return static_cast<State>(value); }
  static State Combine(State left, State right) { return left + right; }
  static Result Lower(State state) { return static_cast<Result>(state); }
};

struct WideTotal {
  using State = Int128;
  using Result = Int128;
  Type type;
  static State Lift(Int128 value) { return value; }
  [[nodiscard]] State Combine(State left, State right) const {
    if (__builtin_add_overflow(left, right, &left)) ThrowOutOfRange(type);
    return left;
  }
  static Result Lower(State state) { return state; }
};

struct RealTotal {
  using State = double;
  using Result = double;
  static State Lift(double value) { return value; }
  static State Combine(State left, State right) { return left + right; }
  static Result Lower(State state) { return state; }
};

template <class Total, class T>
Total SumIn(const T* values, const uint8_t* counted, uint32_t count) {
  if (counted == nullptr)
    return Fold(
        count, Total{0}, [](Total total, T value) { return total + value; }, values);
  const auto add = [](Total total, T value, uint8_t is_counted) {
    return total + (value & -static_cast<T>(is_counted));
  };
  return Fold(count, Total{0}, add, values, counted);
}

template <class Rule>
class IntegerSum final : public Folding<Rule> {
 public:
  using Folding<Rule>::Folding;

  void Reduce(Node& argument, const Batch& batch, uint64_t* group, StringArena& /*strings*/) const override {
    const uint32_t count = batch.rows().count;
    // The narrower the total, the more rows one instruction adds.
    const auto fits = [&]<class Total>(Total) {
      constexpr Range kShare{Range::Of<Total>().min / kBatchRows, Range::Of<Total>().max / kBatchRows};
      return kShare.Contains(argument.shape().range);
    };
    this->WithLiveInput(argument, batch, [&]<class T>(const T* values, const uint8_t* counted) {
      const auto add = [&](auto total) { this->Add(group, Rule::Lift(total)); };
      if (sizeof(T) == sizeof(int32_t) && fits(int32_t{})) return add(SumIn<int32_t>(values, counted, count));
      if (fits(int64_t{})) return add(SumIn<int64_t>(values, counted, count));
      for (uint32_t row = 0; row < count; ++row) add(counted == nullptr || counted[row] != 0 ? values[row] : T{0});
    });
  }
};

class RealSum final : public Folding<RealTotal> {
 public:
  void Reduce(Node& argument, const Batch& batch, uint64_t* group, StringArena& /*strings*/) const override {
    WithLiveInput(argument, batch, [&](const double* values, const uint8_t* counted) {
      std::array<double, kBatchRows> masked;
      const uint32_t count = batch.rows().count;
      if (counted != nullptr) {
        Map(
            count, masked.data(), [](double value, uint8_t keep) { return keep != 0 ? value : 0.0; }, values, counted);
      }
      Add(group, Total(counted == nullptr ? values : masked.data(), count));
    });
  }

 private:
  // The compiler may not reorder floating-point additions, so the parallel totals are spelt out.
  static double Total(const double* values, size_t count) {
    return Vectorized([=] {
      std::array<double, 16> totals{};
      size_t row = 0;
      for (; row + totals.size() <= count; row += totals.size()) {
        for (size_t i = 0; i < totals.size(); ++i) totals[i] += values[row + i];
      }
      return std::accumulate(values + row, values + count, std::accumulate(totals.begin(), totals.end(), 0.0));
    });
  }
};

class NullCount final : public Folding<WordTotal> {
 public:
  void Update(Node& argument, const Rows& rows, uint64_t* groups, const uint32_t* offsets,
              StringArena& /*strings*/) const override {
    const uint8_t* valid = argument.Validity(rows);
    if (valid != nullptr) Scatter(groups, offsets, rows.count, [=](size_t row) { return valid[row] ^ 1U; });
  }

  void Reduce(Node& argument, const Batch& batch, uint64_t* group, StringArena& /*strings*/) const override {
    const uint8_t* valid = argument.Validity(batch.rows());
    if (valid == nullptr) return;
    std::array<uint8_t, kBatchRows> both;
    const uint32_t count = batch.rows().count;
    Add(group, batch.live_count() - CountMask(IntersectMasks(valid, batch.live(), count, both.data()), count));
  }
};

}  // namespace

std::unique_ptr<Accumulator> NewNullCount() { return std::make_unique<NullCount>(); }

std::unique_ptr<Accumulator> NewSum(Lane lane, Type type) {
  if (lane == Lane::kF64) return std::make_unique<RealSum>();
  if (lane == Lane::kI64) return std::make_unique<IntegerSum<WordTotal>>();
  return std::make_unique<IntegerSum<WideTotal>>(WideTotal{type});
}

}  // namespace bulkhead
