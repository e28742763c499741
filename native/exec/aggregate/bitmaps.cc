// The union and the intersection of bitmaps.
#include "exec/aggregate/arena_values.h"
#include "exec/aggregate/collecting.h"
#include "exec/aggregate/function.h"
#include "exec/describe.h"
#include "exec/sketch/bitmap_algebra.h"
#include "exec/sketch/growing_bitmap.h"

namespace bulkhead {
namespace {

// Takes bitmaps, or integers as TO_BITMAP would, and gives a bitmap or its size.
class Union final : public Collecting<bitmap::Growing> {
 public:
  Union(bool takes_integers, bool counts, WorkContext& context)
      : Collecting(1, context), takes_integers_(takes_integers), counts_(counts) {}

  Lane Read(GroupRows groups, void* out, uint8_t* /*valid*/, StringArena& arena) const override {
    Pacer pacer = NewPacer();
    bitmap::Writer writer(context().memory());
    Array<uint64_t> keys(context().memory());
    for (size_t row = 0; row < groups.count; ++row) {
      if (counts_) {
        static_cast<uint64_t*>(out)[row] = At(groups[row]).Count(pacer);
      } else {
        At(groups[row]).WriteTo(writer, keys, pacer);
        static_cast<StringRef*>(out)[row] = StringRef(writer.Finish(arena));
      }
    }
    return counts_ ? Lane::kI64 : Lane::kString;
  }

 private:
  void Add(const Input& input, StringArena& arena) const override {
    Pacer pacer = NewPacer();
    // A state is aligned, and copying it in and out would cost as much as setting a bit.
    const auto state = [&](size_t row) { return reinterpret_cast<bitmap::Growing*>(input.StateOf(row)); };
    if (takes_integers_) {
      const auto* values = input.Values<int64_t>(0);
      for (const size_t row : input.counted) {
        if (values[row] >= 0) state(row)->Add(values[row], arena, pacer);
      }
      return;
    }
    const auto* bitmaps = input.Values<StringRef>(0);
    for (const size_t row : input.counted) {
      const std::string_view bytes = bitmaps[row].view();
      if (bytes.size() == 1 + sizeof(uint32_t) && bytes[0] == bitmap::kOneNarrow) {
        state(row)->Add(LoadUnaligned<uint32_t>(&bytes[1]), arena, pacer);
      } else {
        state(row)->AddStored(bytes, arena, pacer);
      }
    }
  }

  bool takes_integers_;
  bool counts_;
};

// The state is the result so far, which only shrinks.
class Intersection final : public RowAccumulator {
 public:
  explicit Intersection(WorkContext& context) : RowAccumulator(1), context_(context) {}

  [[nodiscard]] uint32_t words() const override { return sizeof(KeptString) / kWordBytes; }
  [[nodiscard]] bool grows() const override { return true; }

  void Merge(GroupRows partials, uint64_t* groups, const uint32_t* offsets, StringArena& arena) const override {
    Narrowing narrowing(context_);
    for (size_t row = 0; row < partials.count; ++row) {
      const auto more = LoadUnaligned<KeptString>(partials[row]);
      if (more.is_set != 0) narrowing.Apply(groups + offsets[row], more.text, arena);
    }
  }

  Lane Read(GroupRows groups, void* out, uint8_t* /*valid*/, StringArena& /*arena*/) const override {
    constexpr char kEmpty = bitmap::kEmpty;
    for (size_t row = 0; row < groups.count; ++row) {
      const auto kept = LoadUnaligned<KeptString>(groups[row]);
      static_cast<StringRef*>(out)[row] = kept.is_set != 0 ? kept.text : StringRef({&kEmpty, 1});
    }
    return Lane::kString;
  }

  // A bitmap is never of no bytes.
  void Save(const uint64_t* state, StateWriter& out) const override { out.Put(LoadUnaligned<KeptString>(state).text); }

  void Load(StateReader& in, uint64_t* state, StringArena& arena) const override {
    KeptString kept{};
    if (const auto text = in.Take<StringRef>(); text.size() > 0) kept.Set(text, arena);
    StoreUnaligned(state, kept);
  }

 private:
  struct Narrowing {
    explicit Narrowing(WorkContext& context) : pacer(context), writer(context.memory()), scratch(context.memory()) {}

    void Apply(uint64_t* state, StringRef bytes, StringArena& arena) {
      auto kept = LoadUnaligned<KeptString>(state);
      if (kept.is_set != 0) {
        bitmap::Combine(bitmap::Operation::kAnd, kept.text.view(), bytes.view(), writer, pacer);
        scratch.Reuse();
        bytes = StringRef(writer.Finish(scratch));
      }
      kept.Set(bytes, arena);
      StoreUnaligned(state, kept);
    }

    Pacer pacer;
    bitmap::Writer writer;
    StringArena scratch;
  };

  void Add(const Input& input, StringArena& arena) const override {
    Narrowing narrowing(context_);
    const auto* bitmaps = input.Values<StringRef>(0);
    for (const size_t row : input.counted) narrowing.Apply(input.StateOf(row), bitmaps[row], arena);
  }

  WorkContext& context_;
};

BoundAggregate BindUnion(const AggregateCall& call) {
  const auto is_known = [](Type type) { return type.kind == TypeKind::kBigInt || type.kind == TypeKind::kBinary; };
  const Type type = call.measure.type;
  plan::Require(call.operands.size() == 1 && is_known(call.operands[0].type) && is_known(type),
                "wrong types for bitmap_union");
  return {std::make_unique<Union>(call.operands[0].type.is_integral(), type.is_integral(), call.context),
          Bounded(type, {0, INT64_MAX}, false), "bitmap"};
}

BoundAggregate BindIntersection(const AggregateCall& call) {
  call.RequireAll(TypeKind::kBinary, 1);
  return {std::make_unique<Intersection>(call.context), Bounded(call.measure.type, {}, false)};
}

const AggregateFunctions kFunctions{{.name = "bitmap_union", .bind = BindUnion, .handles_distinct = true},
                                    {.name = "bitmap_intersect", .bind = BindIntersection, .handles_distinct = true}};

}  // namespace
}  // namespace bulkhead
