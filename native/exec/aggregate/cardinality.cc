// APPROX_COUNT_DISTINCT: a set of hashes while there are few, and then a HyperLogLog.
#include "exec/aggregate/collecting.h"
#include "exec/aggregate/function.h"
#include "exec/describe.h"
#include "exec/expr/order.h"
#include "exec/sketch/hyperloglog.h"

namespace bulkhead {
namespace {

// One to one, so that words are counted exactly. These hashes are part of the serial form.
uint64_t HashOf(uint64_t word) {
  word = (word ^ (word >> 32)) * kHashMultiplier;
  word = (word ^ (word >> 29)) * (kHashSeed | 1U);
  word = (word ^ (word >> 32)) * kHashMultiplier;
  return word ^ (word >> 29);
}
uint64_t HashOf(int64_t value) { return HashOf(static_cast<uint64_t>(value)); }
uint64_t HashOf(Int128 value) { return HashBytes(&value, sizeof value); }
uint64_t HashOf(double value) { return HashOf(OrderedBits(value)); }
uint64_t HashOf(const StringRef& value) { return HashOf(value.Hash()); }

struct Marking {
  // The set is then as large as the registers.
  static constexpr size_t kMostExactValues = 1024;
  static int ZerosOf(uint64_t hash) { return std::countl_zero(hash | (hll::kRegisters - 1)); }
};
using Sketch = hll::Sketch<Marking>;

class ApproximateCount final : public Collecting<Sketch> {
 public:
  ApproximateCount(Lane lane, WorkContext& context) : Collecting(1, context), lane_(lane) {}

  Lane Read(GroupRows groups, void* out, uint8_t* /*valid*/, StringArena& /*arena*/) const override {
    Pacer pacer = NewPacer();
    for (size_t row = 0; row < groups.count; ++row) static_cast<int64_t*>(out)[row] = At(groups[row]).Count(pacer);
    return Lane::kI64;
  }

 private:
  void Add(const Input& input, StringArena& arena) const override {
    std::array<uint64_t, kBatchRows> hashes;
    WithOrderedLane(lane_, [&]<class T>(T) {
      using Value = std::conditional_t<std::is_same_v<T, int32_t>, int64_t, T>;
      const auto* values = input.Values<Value>(0);
      for (const size_t row : input.counted) hashes[row] = HashOf(values[row]);
    });
    Pacer pacer = NewPacer();
    for (const size_t row : input.counted)
      Change(input.StateOf(row), [&](Sketch& sketch) { sketch.Add(hashes[row], arena, pacer); });
  }

  Lane lane_;
};

// The estimate depends on the values and their type alone, and so not on how the work was divided.
BoundAggregate BindApproximateCount(const AggregateCall& call) {
  plan::Require(call.operands.size() == 1 && call.measure.type.kind == TypeKind::kBigInt, "a count is a BIGINT");
  return {std::make_unique<ApproximateCount>(StorageLane({call.operands.front().type}), call.context),
          Bounded(call.measure.type, {0, hll::kHighestCount}, false), "sketch"};
}

const AggregateFunctions kFunctions{
    {.name = "approx_count_distinct", .bind = BindApproximateCount, .handles_distinct = true}};

}  // namespace
}  // namespace bulkhead
