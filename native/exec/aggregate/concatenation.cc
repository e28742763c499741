// Aggregates that join the pieces that rows give: GROUP_CONCAT, on which those of JSON are built, ARRAY_AGG and
// MAP_AGG.
#include "exec/aggregate/collecting.h"
#include "exec/aggregate/function.h"
#include "exec/aggregate/joiners.h"
#include "exec/aggregate/value_list.h"
#include "exec/aggregate/value_set.h"
#include "exec/describe.h"
#include "exec/expr/order.h"

namespace bulkhead {
namespace {

struct OrderKey {
  Lane lane;
  // All ones for a descending key.
  uint64_t flip;
  bool nulls_first;
};

// These write bytes that compare as the values do, and are never the start of another value's.
void PutOrdered(uint64_t bits, uint64_t flip, StateWriter& out) { out.Put(__builtin_bswap64(bits ^ flip)); }
void PutOrdered(double value, uint64_t flip, StateWriter& out) { PutOrdered(OrderedBits(value), flip, out); }
void PutOrdered(int64_t value, uint64_t flip, StateWriter& out) {
  PutOrdered(static_cast<uint64_t>(value) ^ kSignBit, flip, out);
}
void PutOrdered(int32_t value, uint64_t flip, StateWriter& out) { PutOrdered(int64_t{value}, flip, out); }
void PutOrdered(Int128 value, uint64_t flip, StateWriter& out) {
  PutOrdered(static_cast<int64_t>(value >> 64), flip, out);
  PutOrdered(static_cast<uint64_t>(value), flip, out);
}
void PutOrdered(const StringRef& value, uint64_t flip, StateWriter& out) {
  for (const char byte : value.view()) {
    out.Put(static_cast<uint8_t>(static_cast<uint8_t>(byte) ^ flip));
    if (byte == 0) out.Put(static_cast<uint8_t>(~flip));
  }
  out.Put(static_cast<uint16_t>(flip));
}

// Keeps a record for each row: its text or, if there is an order, its keys, its text and the text's length.
// `Records` is a set for DISTINCT, and otherwise a list.
template <class Records, class Joiner>
class Concatenation final : public Collecting<Records> {
 public:
  Concatenation(const AggregateCall& call, JoinRules rules) : Collecting<Records>(1, call.context), rules_(rules) {
    for (const plan::Measure::Key& key : call.measure.order) {
      order_.push_back(
          {StorageLane(call.operands[order_.size() + 1]), key.descending ? ~uint64_t{0} : 0, key.nulls_first});
    }
  }

  Lane Read(GroupRows groups, void* out, uint8_t* /*valid*/, StringArena& arena) const override {
    Pacer pacer = this->NewPacer();
    Array<Item> items(this->context().memory());
    Array<std::string_view> pieces(this->context().memory());
    Joiner joiner(rules_, this->context().memory());
    for (size_t row = 0; row < groups.count; ++row) {
      items.Resize(0);
      const bool sorts = kIsDistinct || !order_.empty();
      this->At(groups[row]).ForEach(pacer, [&](const StringRef& record) {
        *items.Extend(1) = {sorts ? HeadOf(record) : 0, record};
      });
      if (sorts) {
        std::sort(items.begin(), items.end(), [&](const Item& left, const Item& right) {
          pacer.Step();
          return left.head != right.head ? left.head < right.head : left.record < right.record;
        });
      }
      pieces.Resize(items.size());
      std::ranges::transform(items, pieces.begin(), [&](const Item& item) { return TextOf(item); });
      static_cast<StringRef*>(out)[row] = StringRef(joiner.Join(pieces, arena, pacer));
    }
    return Lane::kString;
  }

 private:
  static constexpr bool kIsDistinct = std::is_same_v<Records, ValueSet<StringRef>>;

  struct Item {
    // The record's first bytes, which mostly settle the order.
    UInt128 head;
    StringRef record;
  };

  static UInt128 HeadOf(const StringRef& record) {
    std::array<uint64_t, 2> words{};
    std::memcpy(words.data(), record.data(), std::min<size_t>(record.size(), sizeof words));
    return UInt128{__builtin_bswap64(words[0])} << 64 | __builtin_bswap64(words[1]);
  }

  void Add(const RowAccumulator::Input& input, StringArena& arena) const override {
    const auto* texts = input.Values<StringRef>(0);
    std::vector<FlatColumn> keys;
    keys.reserve(order_.size());
    for (const OrderKey& key : order_) keys.push_back(input.arguments[keys.size() + 1]->Eval(input.rows, key.lane));
    StateWriter writer(this->context().memory());
    Pacer pacer = this->NewPacer();
    for (const size_t row : input.counted) {
      const StringRef record = keys.empty() ? texts[row] : Record(keys, row, texts[row], writer);
      pacer.Step(record.size() / 64);
      this->Change(input.StateOf(row), [&](Records& records) {
        if constexpr (kIsDistinct) {
          records.Insert(record, record.Hash(), Records::Bytes::kCopied, arena, pacer);
        } else {
          records.Append(arena.Copy(record), arena);
        }
      });
    }
  }

  StringRef Record(std::span<const FlatColumn> keys, size_t row, const StringRef& text, StateWriter& writer) const {
    writer.Clear();
    for (size_t index = 0; index < keys.size(); ++index) {
      const OrderKey& key = order_[index];
      const bool is_null = keys[index].valid != nullptr && keys[index].valid[row] == 0;
      writer.Put(static_cast<uint8_t>(is_null != key.nulls_first));
      if (is_null) continue;
      WithOrderedLane(key.lane, [&]<class T>(T) { PutOrdered(ValuesOf<T>(keys[index])[row], key.flip, writer); });
    }
    writer.PutBytes(text.data(), text.size());
    writer.Put(text.size());
    return writer.AsValue();
  }

  [[nodiscard]] std::string_view TextOf(const Item& item) const {
    std::string_view record = item.record.view();
    if (order_.empty() || record.size() < sizeof(uint32_t)) return record;
    record.remove_suffix(sizeof(uint32_t));
    return record.substr(record.size() - std::min<size_t>(record.size(), LoadUnaligned<uint32_t>(record.end())));
  }

  JoinRules rules_;
  std::vector<OrderKey> order_;
};

template <class Joiner>
BoundAggregate BindJoined(const AggregateCall& call, JoinRules rules, uint64_t least_values) {
  plan::Require(call.operands.size() == call.measure.order.size() + 1 && call.measure.type.is_string() &&
                    call.operands.front().type.is_string(),
                "only strings are joined");
  BoundAggregate bound{.result = Bounded(call.measure.type, {}, false), .least_values = least_values};
  if (call.measure.distinct) {
    bound.accumulator = std::make_unique<Concatenation<ValueSet<StringRef>, Joiner>>(call, rules);
  } else {
    bound.accumulator = std::make_unique<Concatenation<ValueList<StringRef>, Joiner>>(call, rules);
  }
  return bound;
}

size_t MostOf(const AggregateCall& call, size_t parameter) {
  return static_cast<size_t>(std::clamp<Int128>(call.Parameter<Int128>(parameter), 0, kMaxRowBytes + 1));
}

// The parameters are the separator, and the number of bytes to which the result is cut.
BoundAggregate BindText(const AggregateCall& call) {
  const bool is_text = call.measure.type.kind == TypeKind::kString;
  return BindJoined<TextJoiner>(call, {call.Parameter<std::string>(0), MostOf(call, 1), is_text}, 1);
}

// The parameter is the most pieces that are joined.
BoundAggregate BindArray(const AggregateCall& call) {
  return BindJoined<ArrayJoiner>(call, {.most = MostOf(call, 0)}, 0);
}

BoundAggregate BindMap(const AggregateCall& call) { return BindJoined<MapJoiner>(call, {}, 0); }

const AggregateFunctions kFunctions{
    {.name = "group_concat", .bind = BindText, .parameters = 2, .handles_distinct = true},
    {.name = "array_agg", .bind = BindArray, .parameters = 1, .handles_distinct = true},
    {.name = "map_agg", .bind = BindMap, .handles_distinct = true},
};

}  // namespace
}  // namespace bulkhead
