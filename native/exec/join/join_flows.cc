#include "exec/join/join_flows.h"

#include <algorithm>
#include <atomic>

#include "exec/describe.h"
#include "exec/join/flows.h"
#include "exec/join/membership.h"
#include "exec/join/probe_step.h"
#include "exec/join/spilled_join.h"
#include "exec/seek.h"

namespace bulkhead {
namespace {

// The held rows with their marks, once the whole probe side has run.
class MarkedRows final : public MorselSource {
 public:
  MarkedRows(std::shared_ptr<BuildSide> build, std::function<void()> probe, WorkContext& context)
      : build_(std::move(build)), probe_(std::move(probe)), probed_(context) {}

  std::unique_ptr<MorselCursor> NewCursor() override { return std::make_unique<Cursor>(*this); }

 private:
  class Cursor final : public MorselCursor {
   public:
    explicit Cursor(MarkedRows& source) : source_(source) {}

    const Morsel* Next() override {
      source_.probed_.Run([&] {
        source_.probe_();
        source_.rows_ = source_.build_->ReadMarkedRows();
      });
      if (!rows_) rows_ = source_.rows_->NewCursor();
      return rows_->Next();
    }

   private:
    MarkedRows& source_;
    std::unique_ptr<MorselCursor> rows_;
  };

  std::shared_ptr<BuildSide> build_;
  std::function<void()> probe_;
  Once probed_;
  std::shared_ptr<MorselSource> rows_;
};

// One source's morsels and then, when every thread is done with those, another's. No thread waits: the last to finish
// goes on to the second.
class OneThenOther final : public MorselSource {
 public:
  OneThenOther(std::shared_ptr<MorselSource> first, std::shared_ptr<MorselSource> second)
      : first_(std::move(first)), second_(std::move(second)) {}

  std::unique_ptr<MorselCursor> NewCursor() override { return std::make_unique<Cursor>(*this); }

 private:
  class Cursor final : public MorselCursor {
   public:
    explicit Cursor(OneThenOther& source) : source_(source) {}

    const Morsel* Next() override {
      if (!std::exchange(has_started_, true)) {
        ++source_.readers_of_first_;
        first_ = source_.first_->NewCursor();
      }
      if (first_) {
        if (const Morsel* morsel = first_->Next()) return morsel;
        first_.reset();
        if (--source_.readers_of_first_ == 0) second_ = source_.second_->NewCursor();
      }
      return second_ ? second_->Next() : nullptr;
    }

   private:
    OneThenOther& source_;
    bool has_started_ = false;
    std::unique_ptr<MorselCursor> first_;
    std::unique_ptr<MorselCursor> second_;
  };

  std::shared_ptr<MorselSource> first_;
  std::shared_ptr<MorselSource> second_;
  std::atomic<uint32_t> readers_of_first_ = 0;
};

std::vector<plan::ColumnInfo> NullableIf(bool is_padded, std::vector<plan::ColumnInfo> columns) {
  for (plan::ColumnInfo& column : columns) column.may_have_nulls |= is_padded;
  return columns;
}

std::optional<uint64_t> MostPairs(std::optional<uint64_t> probe_rows, std::optional<uint64_t> build_rows) {
  if (!probe_rows || !build_rows) return std::nullopt;
  const UInt128 pairs = UInt128{*probe_rows} * std::max<uint64_t>(*build_rows, 1);
  return pairs >> 64 == 0 ? std::optional(static_cast<uint64_t>(pairs)) : std::nullopt;
}

std::optional<Sought> SoughtOf(const KeySet* set, const BuildSide& build, uint64_t table_rows) {
  if (set == nullptr) return std::nullopt;
  // Sorting the values may be in vain, so it must cost little beside the scan.
  if (build.rows() > std::clamp<uint64_t>(table_rows / 2048, 256, 32768)) return Sought{{set->range()}, {}};
  std::vector<Int128> words;
  for (uint32_t row = 0; row < build.rows(); ++row) {
    if (set->HasWord(row)) words.push_back(set->WordOf(row));
  }
  return Sought::OfNumbers(std::move(words));
}

// Has the scans beneath the probe side test each integer key, through any joins and GROUP BYs in between.
void AddScreens(const std::shared_ptr<BuildSide>& build, const Flow& probe) {
  const std::vector<JoinKey>& keys = build->spec().keys;
  for (size_t key = 0; key < keys.size(); ++key) {
    const std::shared_ptr<Screens>& screens = probe.screens[keys[key].probe];
    if (!screens || keys[key].nulls_equal || StorageLane(probe.columns[keys[key].probe]) != Lane::kI64) continue;
    const auto await_set = [build, key, table_rows = screens->table_rows] {
      return build->AwaitHeld() && build->rows() < table_rows / 2 ? build->ValuesOfKey(key) : nullptr;
    };
    screens->Add([await_set](Program& program, Node* column) { return BuildMembership(program, column, await_set); });
    SeekLater(probe, keys[key].probe,
              [await_set, build, rows = screens->table_rows] { return SoughtOf(await_set(), *build, rows); });
  }
}

// A screen of one side's key also spares the other side the rows that could only have matched what it drops.
void ShareScreensOfKeys(const BuildSide& build, Flow& joined, size_t probe_width) {
  for (const JoinKey& key : build.spec().keys) {
    if (joined.columns[key.probe].type != build.input().columns[key.build].type) continue;
    joined.screens[key.probe] = Screens::OfAll({joined.screens[key.probe], build.input().screens[key.build]});
    if (build.spec().kind == JoinKind::kInner) joined.screens[probe_width + key.build] = joined.screens[key.probe];
  }
}

// The rows that come out of the probe step.
Flow Probed(const std::shared_ptr<BuildSide>& build, Flow probe) {
  const JoinKind kind = build->spec().kind;
  const Flow& input = build->input();
  const size_t probe_width = probe.columns.size();
  probe.operators.emplace_back([build](Pipeline& pipeline) {
    if (build->AwaitHeld()) AttachProbe(*build, pipeline);
  });
  if (kind == JoinKind::kMark) probe.columns.push_back({kTruth, std::nullopt, std::nullopt, false});
  if (GivesPairs(kind)) {
    probe.columns = Concatenated(std::move(probe.columns), NullableIf(PadsProbeRows(kind), input.columns));
    if (kind == JoinKind::kInner) probe.screens = Concatenated(std::move(probe.screens), input.screens);
    if (kind != JoinKind::kSingle) probe.max_rows = MostPairs(probe.max_rows, input.max_rows);
  }
  probe.screens.resize(probe.columns.size());
  // The others would give a row that no screen has dropped yet a wrong partner or mark, on which an expression may
  // fail.
  if (kind == JoinKind::kInner || kind == JoinKind::kSemi) ShareScreensOfKeys(*build, probe, probe_width);
  return probe;
}

// The build rows that the kind asks for once `probe` has returned, with their marks as a last column.
Flow KeptByMark(const std::shared_ptr<BuildSide>& build, std::function<void()> probe, WorkContext& context) {
  const JoinKind kind = build->spec().kind;
  const Flow& input = build->input();
  std::vector<plan::ColumnInfo> columns = NullableIf(PadsProbeRows(kind), input.columns);
  columns.push_back({kTruth, std::nullopt, std::nullopt, false});
  Flow flow(std::make_shared<MarkedRows>(build, std::move(probe), context), columns, input.LikelyRows());
  flow.max_rows = input.max_rows;
  std::ranges::copy(input.screens, flow.screens.begin());
  if (kind == JoinKind::kBuildMark) return flow;
  const plan::Expr mark = ColumnOf(flow, input.columns.size());
  return Filtered(std::move(flow), kind == JoinKind::kBuildSemi ? mark : Predicate(plan::Op::kNot, {mark}));
}

Flow JoinHeld(const std::shared_ptr<BuildSide>& build, const Flow& probe, WorkContext& context) {
  const JoinKind kind = build->spec().kind;
  const size_t width = build->input().columns.size();
  Flow probed = Probed(build, probe);
  if (!MarksBuildRows(kind)) return probed;
  if (GivesOnlyBuildRows(kind)) {
    const auto run = [probed = std::move(probed), &context] {
      context.RunParallel(probed.UsefulThreads(context), [&] { Pipeline(probed, context).NextBatchOfAnyMorsel(); });
    };
    const Flow kept = KeptByMark(build, run, context);
    return Projected(kept, ColumnsOf(kept, 0, width + (kind == JoinKind::kBuildMark ? 1 : 0)), context);
  }
  const Flow unmatched = KeptByMark(
      build, [] {}, context);
  const Flow padded =
      Projected(unmatched, Concatenated(NullsLike(probe.columns), ColumnsOf(unmatched, 0, width)), context);
  Flow flow = OpenConcat({probed, padded}, context);
  flow.source =
      std::make_shared<OneThenOther>(OpenConcat({probed}, context).source, OpenConcat({padded}, context).source);
  flow.columns = Concatenated(NullableIf(true, probe.columns), NullableIf(PadsProbeRows(kind), build->input().columns));
  flow.screens.assign(probe.columns.size(), nullptr);
  if (kind != JoinKind::kFull) flow.screens = Concatenated(std::move(flow.screens), build->input().screens);
  flow.screens.resize(flow.columns.size());
  return flow;
}

}  // namespace

Flow JoinFlows(JoinSpec spec, Flow probe, Flow build, SpillLevel level, WorkContext& context) {
  const auto side = std::make_shared<BuildSide>(std::move(spec), probe.columns, std::move(build), level, context);
  if (!KeepsUnmatchedProbeRows(side->spec().kind)) AddScreens(side, probe);
  probe.ordered = false;
  Flow flow = JoinHeld(side, probe, context);
  const auto spilled = std::make_shared<Flow>(JoinSpilled(side, std::move(probe), context), flow.columns, std::nullopt);
  flow.operators.emplace_back([side, spilled](Pipeline& pipeline) {
    if (!side->AwaitHeld()) pipeline.Replace(*spilled);
  });
  return flow;
}

}  // namespace bulkhead
