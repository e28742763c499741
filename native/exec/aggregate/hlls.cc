// The union of HLLs, as one or as its count.
#include "exec/aggregate/collecting.h"
#include "exec/aggregate/function.h"
#include "exec/describe.h"
#include "exec/sketch/hyperloglog.h"

namespace bulkhead {
namespace {

// Takes HLLs, or the hashes that HLL_HASH would put in them.
class Union final : public Collecting<hll::Stored> {
 public:
  Union(bool takes_hashes, bool counts, WorkContext& context)
      : Collecting(1, context), takes_hashes_(takes_hashes), counts_(counts) {}

  Lane Read(GroupRows groups, void* out, uint8_t* /*valid*/, StringArena& arena) const override {
    Pacer pacer = NewPacer();
    StateWriter writer(context().memory());
    for (size_t row = 0; row < groups.count; ++row) {
      if (counts_) {
        static_cast<int64_t*>(out)[row] = At(groups[row]).Count(pacer);
      } else {
        writer.Clear();
        hll::Write(At(groups[row]), writer, pacer);
        static_cast<StringRef*>(out)[row] = arena.Copy(writer.AsValue());
      }
    }
    return counts_ ? Lane::kI64 : Lane::kString;
  }

 private:
  void Add(const Input& input, StringArena& arena) const override {
    Pacer pacer = NewPacer();
    if (takes_hashes_) {
      const auto* hashes = input.Values<int64_t>(0);
      for (const size_t row : input.counted)
        Change(input.StateOf(row), [&](hll::Stored& sketch) { sketch.Add(hashes[row], arena, pacer); });
      return;
    }
    const auto* given = input.Values<StringRef>(0);
    for (const size_t row : input.counted) {
      Change(input.StateOf(row), [&](hll::Stored& sketch) {
        if (!hll::AddStored(sketch, given[row].view(), arena, pacer)) hll::ThrowDamaged();
      });
    }
  }

  bool takes_hashes_;
  bool counts_;
};

BoundAggregate BindUnion(const AggregateCall& call) {
  const auto is_known = [](Type type) { return type.kind == TypeKind::kBigInt || type.kind == TypeKind::kBinary; };
  const Type type = call.measure.type;
  plan::Require(call.operands.size() == 1 && is_known(call.operands[0].type) && is_known(type),
                "wrong types for hll_union");
  return {std::make_unique<Union>(call.operands[0].type.is_integral(), type.is_integral(), call.context),
          Bounded(type, {0, hll::kHighestCount}, false), "hll"};
}

const AggregateFunctions kFunctions{{.name = "hll_union", .bind = BindUnion, .handles_distinct = true}};

}  // namespace
}  // namespace bulkhead
