// TOPN and HISTOGRAM, from an exact count of each value. Their results are nested values, which the FE has printed.
#include "exec/aggregate/collecting.h"
#include "exec/aggregate/function.h"
#include "exec/aggregate/value_counts.h"
#include "exec/describe.h"
#include "exec/expr/order.h"
#include "nested/packed.h"

namespace bulkhead {
namespace {

enum class Summary : uint8_t {
  // A MAP from each of the commonest values to its count.
  kTopCounts,
  kTopValues,
  // An ARRAY of STRUCTs: the least and greatest value, how many are distinct, the count, and that of earlier buckets.
  kBuckets
};

// A `Key` is ordered as its value is: a word for up to 64 bits, and otherwise a string.
template <class Key>
class Frequencies final : public Collecting<ValueCounts<Key>> {
 public:
  Frequencies(const AggregateCall& call, Summary summary)
      : Collecting<Counts>(1, call.context),
        lane_(LaneOf(call.operands[0].type)),
        summary_(summary),
        most_(static_cast<size_t>(std::clamp<Int128>(call.Parameter<Int128>(0), 1, INT32_MAX))) {}

  Lane Read(GroupRows groups, void* out, uint8_t* /*valid*/, StringArena& arena) const override {
    Pacer pacer = this->NewPacer();
    Array<Entry> entries(this->context().memory());
    packed::Builder outer(this->context().memory());
    packed::Builder inner(this->context().memory());
    for (size_t row = 0; row < groups.count; ++row) {
      entries.Resize(0);
      this->At(groups[row]).ForEach(pacer, [&](const Entry& entry) { *entries.Extend(1) = entry; });
      const std::span<Entry> all(entries.data(), entries.size());
      static_cast<StringRef*>(out)[row] =
          StringRef(summary_ == Summary::kBuckets ? Buckets(all, outer, inner, arena, pacer)
                                                  : Top(all, outer, inner, arena, pacer));
    }
    return Lane::kString;
  }

 private:
  using Counts = ValueCounts<Key>;
  using Entry = typename Counts::Entry;

  void Add(const RowAccumulator::Input& input, StringArena& arena) const override {
    Pacer pacer = this->NewPacer();
    const auto add_all = [&](auto key_of) {
      for (const size_t row : input.counted) {
        this->Change(input.StateOf(row),
                     [&](Counts& counts) { counts.Add(key_of(row), 1, Counts::Bytes::kCopied, arena, pacer); });
      }
    };
    if constexpr (std::is_same_v<Key, StringRef>) {
      if (lane_ == Lane::kString)
        return add_all([values = input.Values<StringRef>(0)](size_t row) { return values[row]; });
      std::array<uint64_t, 2> halves{};
      add_all([&, values = input.Values<Int128>(0)](size_t row) {
        halves = {__builtin_bswap64(static_cast<uint64_t>(values[row] >> 64) ^ kSignBit),
                  __builtin_bswap64(static_cast<uint64_t>(values[row]))};
        return StringRef({reinterpret_cast<const char*>(halves.data()), sizeof halves});
      });
    } else if (IsIntegerLane(lane_)) {
      add_all([values = input.Values<int64_t>(0)](size_t row) { return values[row] ^ kSignBit; });
    } else {
      add_all([values = input.Values<double>(0)](size_t row) { return OrderedBits(values[row]); });
    }
  }

  void Put(uint64_t key, packed::Builder& out) const {
    if (IsIntegerLane(lane_)) return out.AddField(lane_, static_cast<int64_t>(key ^ kSignBit));
    out.AddField(lane_, FromOrderedBits(key));
  }

  void Put(const StringRef& key, packed::Builder& out) const {
    if (lane_ == Lane::kString) return out.AddBytes(key.view());
    StateReader halves(key.view());
    const UInt128 high = __builtin_bswap64(halves.Take<uint64_t>()) ^ kSignBit;
    out.AddField(lane_, static_cast<Int128>(high << 64 | __builtin_bswap64(halves.Take<uint64_t>())));
  }

  // As in Doris, the greater of two values that are as common comes first.
  std::string_view Top(std::span<Entry> entries, packed::Builder& values, packed::Builder& counts, StringArena& arena,
                       Pacer& pacer) const {
    const std::span<Entry> top = entries.first(std::min(most_, entries.size()));
    std::partial_sort(entries.begin(), entries.begin() + top.size(), entries.end(),
                      [&](const Entry& left, const Entry& right) {
                        pacer.Step();
                        return left.count != right.count ? left.count > right.count : right.value < left.value;
                      });
    values.Start(lane_);
    counts.Start(Lane::kI64);
    for (const Entry& entry : top) {
      Put(entry.value, values);
      counts.Add(static_cast<int64_t>(entry.count));
    }
    return summary_ == Summary::kTopValues ? values.Finish(arena)
                                           : packed::MakeMap(arena, values.Finish(), counts.Finish());
  }

  // Nearly the least count that no bucket of several values need pass. Doris's bounds and steps give its buckets.
  uint64_t Height(std::span<const Entry> entries, Pacer& pacer) const {
    constexpr int kBisections = 10;
    if (most_ == 1) return UINT64_MAX;
    uint64_t total = 0;
    for (const Entry& entry : entries) total += entry.count;
    uint64_t too_low = 0;
    uint64_t enough = 2 * total / (most_ - 1) + 1;
    for (int round = 0; round < kBisections && too_low + 1 < enough; ++round) {
      const uint64_t height = (too_low + enough) / 2;
      size_t buckets = 1;
      uint64_t filled = 0;
      for (const Entry& entry : entries) {
        const bool fits = filled + entry.count <= height;
        buckets += fits ? 0 : 1;
        filled = entry.count + (fits ? filled : 0);
        pacer.Step();
      }
      (buckets <= most_ ? enough : too_low) = height;
    }
    return enough;
  }

  std::string_view Buckets(std::span<Entry> entries, packed::Builder& buckets, packed::Builder& fields,
                           StringArena& arena, Pacer& pacer) const {
    std::sort(entries.begin(), entries.end(), [&](const Entry& left, const Entry& right) {
      pacer.Step();
      return left.value < right.value;
    });
    const uint64_t height = Height(entries, pacer);
    buckets.Start(Lane::kString);
    for (uint64_t before = 0; !entries.empty();) {
      // It leaves a value for each later bucket.
      const size_t later = most_ - std::min<size_t>(most_, buckets.size() + 1);
      uint64_t count = entries[0].count;
      size_t taken = 1;
      for (; taken + later < entries.size() && count + entries[taken].count <= height; pacer.Step())
        count += entries[taken++].count;
      fields.Start(Lane::kString);
      Put(entries[0].value, fields);
      Put(entries[taken - 1].value, fields);
      for (const uint64_t number : {uint64_t{taken}, count, before}) fields.AddField(Lane::kI64, number);
      buckets.AddBytes(fields.Finish());
      before += count;
      entries = entries.subspan(taken);
    }
    return buckets.Finish(arena);
  }

  Lane lane_;
  Summary summary_;
  size_t most_;
};

// The parameter is the most values or buckets.
template <Summary kSummary>
BoundAggregate BindFrequencies(const AggregateCall& call) {
  plan::Require(call.operands.size() == 1 && call.measure.type.kind == TypeKind::kBinary,
                "wrong types for " + call.measure.function);
  BoundAggregate bound{.result = Bounded(call.measure.type, {}, false),
                       .shared_state = "frequencies",
                       .least_values = kSummary == Summary::kBuckets ? 0 : 1};
  if (LaneBytes(LaneOf(call.operands[0].type)) <= kWordBytes) {
    bound.accumulator = std::make_unique<Frequencies<uint64_t>>(call, kSummary);
  } else {
    bound.accumulator = std::make_unique<Frequencies<StringRef>>(call, kSummary);
  }
  return bound;
}

const AggregateFunctions kFunctions{
    {.name = "topn", .bind = BindFrequencies<Summary::kTopCounts>, .parameters = 1},
    {.name = "topn_array", .bind = BindFrequencies<Summary::kTopValues>, .parameters = 1},
    {.name = "histogram", .bind = BindFrequencies<Summary::kBuckets>, .parameters = 1}};

}  // namespace
}  // namespace bulkhead
