// SUM, and the count of NULLs behind COUNT.
#include <functional>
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

// Of `part(value)` over the counted rows.
template <class Total, class T, class Part = std::identity>
Total SumIn(const T* values, const uint8_t* counted, uint32_t count, Part part = {}) {
  if (counted == nullptr)
    return Fold(
        count, Total{0}, [=](Total total, T value) { return total + part(value); }, values);
  const auto add = [=](Total total, T value, uint8_t is_counted) {
    return total + part(static_cast<T>(value & -static_cast<T>(is_counted)));
  };
  return Fold(count, Total{0}, add, values, counted);
}

// The narrower the total, the more rows one instruction adds.
template <class T>
Int128 SumOfBatch(const T* values, const uint8_t* counted, uint32_t count, Range range) {
  const auto fits = [&]<class Total>(Total) {
    return Range{Range::Of<Total>().min / kBatchRows, Range::Of<Total>().max / kBatchRows}.Contains(range);
  };
  if (sizeof(T) < sizeof(int32_t) || (sizeof(T) == sizeof(int32_t) && fits(int32_t{})))
    return SumIn<int32_t>(values, counted, count);
  if (sizeof(T) == sizeof(int32_t) || fits(int64_t{})) return SumIn<int64_t>(values, counted, count);
  // The total of the high halves tells how often that of the whole words has wrapped.
  const auto wrapped = SumIn<uint64_t>(values, counted, count);
  const auto high = SumIn<int64_t>(values, counted, count, [](int64_t value) { return value >> 32; });
  return Int128{high} * (int64_t{1} << 32) + (wrapped - (static_cast<uint64_t>(high) << 32));
}

template <class Rule>
class IntegerSum final : public Folding<Rule> {
 public:
  using Folding<Rule>::Folding;

  void Reduce(Node& argument, const Batch& batch, uint64_t* group, StringArena& /*strings*/) const override {
    const uint32_t count = batch.rows().count;
    const auto add = [&](Int128 total) { this->Add(group, static_cast<typename Rule::State>(total)); };
    if (argument.stores_codes() && argument.coding().table == nullptr) return add(SumOfCodes(argument, batch));
    this->WithLiveInput(argument, batch, [&]<class T>(const T* values, const uint8_t* counted) {
      if constexpr (sizeof(T) < sizeof(Int128)) {
        add(SumOfBatch(values, counted, count, argument.shape().range));
      } else {
        for (uint32_t row = 0; row < count; ++row) add(counted == nullptr || counted[row] != 0 ? values[row] : T{0});
      }
    });
  }

 private:
  static Int128 SumOfCodes(Node& argument, const Batch& batch) {
    const Coding& coding = argument.coding();
    const uint32_t count = batch.rows().count;
    std::array<uint8_t, kBatchRows> both;
    const uint8_t* counted = IntersectMasks(argument.Validity(batch.rows()), batch.live(), count, both.data());
    const Int128 offsets = WithCodeBytes(coding.code_bytes, [&]<class Code>(Code) {
      return SumOfBatch(static_cast<const Code*>(argument.Codes(batch.rows())), counted, count, {0, coding.domain});
    });
    return offsets * coding.step +
           Int128{coding.base} * (counted == batch.live() ? batch.live_count() : CountMask(counted, count));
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
    if (valid == nullptr) return;
    std::array<uint8_t, kBatchRows> nulls;
    Map(
        rows.count, nulls.data(), [](uint8_t is_valid) { return is_valid ^ 1; }, valid);
    ScatterWhere(nulls.data(), groups, offsets, rows.count, [](size_t /*row*/) { return State{1}; });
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
