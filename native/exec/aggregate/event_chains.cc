// WINDOW_FUNNEL, SEQUENCE_COUNT and RETENTION: what a group's rows did, as told by up to 32 conditions.
#include "common/simd.h"
#include "exec/aggregate/collecting.h"
#include "exec/aggregate/function.h"
#include "exec/aggregate/value_list.h"
#include "exec/describe.h"

namespace bulkhead {
namespace {

constexpr size_t kMostConditions = 32;

// For each row, bit n is whether the nth of these holds.
void PackConditions(Arguments conditions, const Rows& rows, uint32_t* met) {
  std::fill_n(met, rows.count, 0);
  for (uint32_t bit = 0; bit < conditions.size(); ++bit) {
    const auto add = [bit](uint32_t bits, uint8_t holds) { return bits | uint32_t{holds} << bit; };
    Map(rows.count, met, add, met, MaskOf(conditions[bit]->Eval(rows, Lane::kI8)));
  }
}

void RequireConditions(std::span<const plan::ColumnInfo> operands) {
  const auto is_truth = [](const plan::ColumnInfo& operand) { return operand.type.kind == TypeKind::kBoolean; };
  plan::Require(!operands.empty() && operands.size() <= kMostConditions && std::ranges::all_of(operands, is_truth),
                "an aggregate has wrong conditions");
}

// Events of one time go by their conditions, the earlier first, so that no result depends on the order of the rows.
struct Event {
  int64_t time;
  uint64_t met;

  bool operator<(const Event& other) const { return time != other.time ? time < other.time : met < other.met; }
  [[nodiscard]] uint64_t Since(int64_t earlier) const { return static_cast<uint64_t>(time) - earlier; }
};

Event KeepIn(StringArena& /*arena*/, Event event) { return event; }

enum class Keeping : uint8_t { kRowsThatMeetAny, kAllRows, kEachConditionMet };

// Takes a time and the conditions. `Rule` makes a number of a group's events in order.
template <class Rule>
class Events final : public Collecting<ValueList<Event>> {
 public:
  Events(const AggregateCall& call, Keeping keeping, typename Rule::Spec spec)
      : Collecting(call.operands.size(), call.context), keeping_(keeping), spec_(std::move(spec)) {
    plan::Require(!call.operands.empty() && LaneOf(call.operands[0].type) <= Lane::kI64 &&
                      call.measure.type.kind == TypeKind::kBigInt,
                  "an aggregate of events has wrong types");
    RequireConditions(call.operands.subspan(1));
  }

  Lane Read(GroupRows groups, void* out, uint8_t* /*valid*/, StringArena& /*arena*/) const override {
    Pacer pacer = NewPacer();
    Rule rule(spec_, context().memory());
    ValueList<Event>::Pieces pieces;
    Array<Event> events(context().memory());
    for (size_t row = 0; row < groups.count; ++row) {
      events.Resize(0);
      events.Resize(At(groups[row]).List(pieces));
      Event* end = events.data();
      for (const std::span<const Event> piece : pieces) {
        end = std::ranges::copy(piece, end).out;
        pacer.Step(piece.size());
      }
      if (!std::is_sorted(events.begin(), end)) {
        std::sort(events.begin(), end, [&](const Event& left, const Event& right) {
          pacer.Step();
          return left < right;
        });
      }
      static_cast<int64_t*>(out)[row] = rule({events.data(), events.size()}, pacer);
    }
    return Lane::kI64;
  }

 private:
  void Add(const Input& input, StringArena& arena) const override {
    std::array<uint32_t, kBatchRows> met;
    PackConditions(input.arguments.subspan(1), input.rows, met.data());
    const auto* times = input.Values<int64_t>(0);
    std::array<uint16_t, kBatchRows> kept;
    size_t count = 0;
    for (const uint16_t row : input.counted) {
      kept[count] = row;
      count += met[row] != 0 || keeping_ == Keeping::kAllRows ? 1 : 0;
    }
    for (const size_t row : std::span(kept).first(count)) {
      Change(input.StateOf(row), [&](ValueList<Event>& events) {
        if (keeping_ != Keeping::kEachConditionMet) return events.Append({times[row], met[row]}, arena);
        for (uint32_t rest = met[row]; rest != 0; rest &= rest - 1) events.Append({times[row], rest & -rest}, arena);
      });
    }
  }

  Keeping keeping_;
  typename Rule::Spec spec_;
};

// As FUNNEL_RULES in src/fe/sql/functions/events.ts.
enum FunnelRule : uint8_t {
  kEndsAtRepeat = 1,
  kEndsAtSkip = 2,
  kTimeIncreases = 4,
  kEndsAtAnyOther = 8,
  kRowTakesSeveralSteps = 16
};

// The most steps that a chain takes. Of the chains that have taken as many, the one that started last does best.
class Funnel {
 public:
  struct Spec {
    uint64_t window;
    uint8_t rules;
  };

  Funnel(Spec spec, const MemoryAccountPtr& /*memory*/) : spec_(spec) {}

  int64_t operator()(std::span<const Event> events, Pacer& pacer) const {
    // Bit n of `waiting` is set if a chain has taken n steps, and it then started at `starts[n]`.
    uint64_t waiting = 0;
    uint64_t reached = 1;
    std::array<int64_t, kMostConditions + 2> starts;
    for (size_t at = 0; at < events.size(); pacer.Step()) {
      Event event = events[at++];
      for (; Has(kTimeIncreases) && at < events.size() && events[at].time == event.time; ++at)
        event.met |= events[at].met;
      event.met &= UINT32_MAX;
      uint64_t advanced = 0;
      // From the furthest, so that one event is one step.
      for (uint64_t ready = waiting & event.met; ready != 0; ready ^= std::bit_floor(ready)) {
        const int step = std::bit_width(ready) - 1;
        if (event.Since(starts[step]) > spec_.window) continue;
        advanced |= uint64_t{1} << step;
        starts[step + 1] = starts[step];
      }
      if ((event.met & 1) != 0) starts[1] = event.time;
      waiting = (waiting & ~advanced & Surviving(event.met)) | (advanced | (event.met & 1)) << 1;
      reached |= waiting;
    }
    return std::bit_width(reached) - 1;
  }

 private:
  [[nodiscard]] bool Has(FunnelRule rule) const { return (spec_.rules & rule) != 0; }

  // Of the chains that an event does not advance.
  [[nodiscard]] uint64_t Surviving(uint64_t met) const {
    uint64_t surviving = Has(kEndsAtAnyOther) ? 0 : ~uint64_t{0};
    if (Has(kEndsAtRepeat)) surviving &= met ^ (met - 1);
    if (Has(kEndsAtSkip)) surviving &= -std::bit_floor(met | 1);
    return surviving;
  }

  Spec spec_;
};

// The number of chains that match a pattern, each after the last and ending as early as it can.
class Sequences {
 public:
  // As `packedSteps` in src/fe/sql/functions/events.ts writes it.
  struct Step {
    // Any of these conditions.
    uint32_t met;
    // Whether it must be the next event after the step before.
    uint32_t is_next;
    // Of the time since that step.
    uint64_t least;
    uint64_t most;
  };
  using Spec = std::vector<Step>;

  Sequences(const Spec& steps, const MemoryAccountPtr& memory) : steps_(steps) {
    for (size_t step = 0; step < steps.size(); ++step) earlier_.push_back({Array<int64_t>(memory)});
  }

  int64_t operator()(std::span<const Event> events, Pacer& pacer) {
    int64_t count = 0;
    // Bit n is set if the last event could be step n - 1.
    uint64_t just_taken = 0;
    Forget();
    for (const Event& event : events) {
      pacer.Step(steps_.size());
      uint64_t taken = 0;
      for (size_t step = steps_.size(); step-- > 0;) {
        if ((event.met & steps_[step].met) == 0) continue;
        if (step > 0 && !(steps_[step].is_next != 0 ? (just_taken >> step & 1) != 0 : Follows(step, event))) continue;
        taken |= uint64_t{2} << step;
        if (step + 1 < steps_.size()) Note(step + 1, event.time);
      }
      just_taken = taken;
      if (taken >> steps_.size() == 0) continue;
      ++count;
      just_taken = 0;
      Forget();
    }
    return count;
  }

 private:
  // When the step before one could have been taken, in order. Those before `first` are too long ago.
  struct Times {
    Array<int64_t> all;
    size_t first = 0;
  };

  void Forget() {
    for (Times& times : earlier_) {
      times.all.Resize(0);
      times.first = 0;
    }
  }

  void Note(size_t step, int64_t time) {
    const bool needs_all = steps_[step].most != UINT64_MAX;
    if (needs_all || earlier_[step].all.size() == 0) *earlier_[step].all.Extend(1) = time;
  }

  bool Follows(size_t step, const Event& event) {
    auto& [all, first] = earlier_[step];
    while (first < all.size() && event.Since(all[first]) > steps_[step].most) ++first;
    return first < all.size() && event.Since(all[first]) >= steps_[step].least;
  }

  const Spec& steps_;
  std::vector<Times> earlier_;
};

// A bit for each condition that some row has met. Above those, one says that a row has counted.
class ConditionsMet final : public RowAccumulator {
 public:
  explicit ConditionsMet(size_t count) : RowAccumulator(count) {}

  [[nodiscard]] uint32_t words() const override { return 1; }

  void Merge(GroupRows partials, uint64_t* groups, const uint32_t* offsets, StringArena& /*arena*/) const override {
    for (size_t row = 0; row < partials.count; ++row) groups[offsets[row]] |= *partials[row];
  }

  Lane Read(GroupRows groups, void* out, uint8_t* valid, StringArena& /*arena*/) const override {
    for (size_t row = 0; row < groups.count; ++row) {
      static_cast<int64_t*>(out)[row] = static_cast<uint32_t>(*groups[row]);
      if (*groups[row] == 0) valid[row] = 0;
    }
    return Lane::kI64;
  }

 private:
  void Add(const Input& input, StringArena& /*arena*/) const override {
    std::array<uint32_t, kBatchRows> met;
    PackConditions(input.arguments, input.rows, met.data());
    for (const size_t row : input.counted) *input.StateOf(row) |= met[row] | uint64_t{1} << kMostConditions;
  }
};

// The parameters are the window, in the time's own unit, and the rules.
BoundAggregate BindFunnel(const AggregateCall& call) {
  const Funnel::Spec spec{static_cast<uint64_t>(call.Parameter<Int128>(0)),
                          static_cast<uint8_t>(call.Parameter<Int128>(1))};
  Keeping keeping = (spec.rules & kEndsAtAnyOther) != 0 ? Keeping::kAllRows : Keeping::kRowsThatMeetAny;
  if ((spec.rules & kRowTakesSeveralSteps) != 0) keeping = Keeping::kEachConditionMet;
  return {std::make_unique<Events<Funnel>>(call, keeping, spec),
          Bounded(call.measure.type, {0, kMostConditions}, false), keeping == Keeping::kRowsThatMeetAny ? "events" : "",
          1};
}

BoundAggregate BindSequences(const AggregateCall& call) {
  const auto& packed = call.Parameter<std::string>(0);
  Sequences::Spec steps(packed.size() / sizeof(Sequences::Step));
  plan::Require(!steps.empty() && steps.size() <= kMostConditions, "a sequence has a wrong pattern");
  std::memcpy(steps.data(), packed.data(), steps.size() * sizeof(Sequences::Step));
  return {std::make_unique<Events<Sequences>>(call, Keeping::kRowsThatMeetAny, std::move(steps)),
          Bounded(call.measure.type, {0, INT64_MAX}, false), "events", 1};
}

BoundAggregate BindConditionsMet(const AggregateCall& call) {
  RequireConditions(call.operands);
  plan::Require(call.measure.type.kind == TypeKind::kBigInt, "conditions are bits of a BIGINT");
  return {std::make_unique<ConditionsMet>(call.operands.size()), Bounded(call.measure.type, {0, UINT32_MAX}, true)};
}

const AggregateFunctions kFunctions{{.name = "window_funnel", .bind = BindFunnel, .parameters = 2},
                                    {.name = "sequence_count", .bind = BindSequences, .parameters = 1},
                                    {.name = "conditions_met", .bind = BindConditionsMet}};

}  // namespace
}  // namespace bulkhead
