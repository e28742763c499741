#include "exec/aggregate/measures.h"

#include <algorithm>

#include "exec/describe.h"
#include "exec/expr/check.h"
#include "exec/expr/checked_node.h"
#include "exec/expr/integer_operators.h"

namespace bulkhead {

using plan::Function;

Measures::Measures(std::span<const plan::Measure> measures, const Flow& input, bool has_keys, WorkContext& context) {
  for (const plan::Measure& measure : measures) Add(measure, input, has_keys, context);
}

void Measures::Add(const plan::Measure& measure, const Flow& input, bool has_keys, WorkContext& context) {
  constexpr auto kMostRows = static_cast<uint64_t>(Range::Of<int64_t>().max);
  const Range counts{0, std::min(input.max_rows.value_or(kMostRows), kMostRows)};
  Parts& parts = parts_.emplace_back();
  if (measure.function == Function::kCount) {
    plan::Require(measure.type.kind == TypeKind::kBigInt, "COUNT gives BIGINT");
    columns_.push_back(Bounded(measure.type, counts, false));
  }
  if (!measure.argument) return plan::Require(measure.function == Function::kCount, "only COUNT may lack an argument");

  const plan::ColumnInfo operand = Describe(*measure.argument, input.columns, context);
  const auto known =
      std::ranges::find_if(arguments_, [&](const plan::Expr* expr) { return *expr == *measure.argument; });
  const auto argument = static_cast<size_t>(known - arguments_.begin());
  if (known == arguments_.end()) arguments_.push_back(&*measure.argument);
  if (operand.may_have_nulls) parts.nulls = Share(Function::kCount, argument, NewNullCount());
  if (measure.function == Function::kCount) return;

  plan::Require(AreAlike(measure.type, operand.type), "an aggregate's type does not match its argument's");
  plan::ColumnInfo result = operand;
  if (measure.function == Function::kSum) {
    plan::Require(IsExact(operand.type) || measure.type.kind == TypeKind::kDouble, "SUM needs a number");
    const Range totals = operand.type.is_real()
                             ? Range{}
                             : integer::Multiply::Bounds(BoundsOf(operand), counts).value_or(Range::Of<Int128>());
    result = Bounded(measure.type, totals, operand.may_have_nulls);
    parts.value = Share(measure.function, argument, NewSum(PlainLane(measure.type, totals), measure.type));
  } else if (measure.function >= Function::kVarPop) {
    plan::Require(measure.type.kind == TypeKind::kDouble, "a variance is a DOUBLE");
    const bool is_of_sample = measure.function == Function::kVarSamp || measure.function == Function::kStddevSamp;
    result = Bounded(measure.type, {}, operand.may_have_nulls || is_of_sample);
    parts.least_values = is_of_sample ? 2 : 1;
    parts.value = Share(measure.function, argument, NewSpread(is_of_sample, measure.function >= Function::kStddevPop));
  } else {
    plan::Require(measure.type == operand.type, "MIN and MAX keep their argument's type");
    parts.value =
        Share(measure.function, argument, NewExtreme(StorageLane(operand), measure.function == Function::kMin));
  }
  result.may_have_nulls |= !has_keys;
  columns_.push_back(result);
}

size_t Measures::Share(Function function, size_t argument, std::unique_ptr<Accumulator> accumulator) {
  for (size_t index = 0; index < running_.size(); ++index) {
    if (running_[index].function == function && running_[index].argument == argument) return index;
  }
  const uint32_t word = std::exchange(words_, words_ + accumulator->words());
  running_.push_back({function, argument, word, std::move(accumulator)});
  return running_.size() - 1;
}

void Measures::Update(std::span<Node* const> nodes, const Batch& batch, uint64_t* groups, const uint32_t* offsets,
                      StringArena& strings) const {
  for (Node* node : nodes) batch.Check(*node);
  for (const Running& running : running_) {
    running.accumulator->Update(*nodes[running.argument], batch.rows(), groups + running.word, offsets, strings);
  }
}

void Measures::Reduce(std::span<Node* const> nodes, const Batch& batch, uint64_t* group, StringArena& strings) const {
  for (Node* node : nodes) batch.Check(*node);
  group[0] += batch.live_count();
  for (const Running& running : running_) {
    running.accumulator->Reduce(*nodes[running.argument], batch, group + running.word, strings);
  }
}

void Measures::Merge(GroupRows partials, uint64_t* groups, const uint32_t* offsets) const {
  for (const Running& running : running_) {
    running.accumulator->Merge({partials.words + running.word, partials.stride, partials.count}, groups + running.word,
                               offsets);
  }
}

BlockView Measures::Read(size_t measure, GroupRows groups, void* values, uint8_t* valid) const {
  const Parts& parts = parts_[measure];
  const uint32_t nulls_word = parts.nulls ? running_[*parts.nulls].word : 0;
  const auto values_seen = [=](size_t row) {
    const uint64_t* group = groups.words + row * groups.stride;
    return group[0] - (nulls_word == 0 ? 0 : group[nulls_word]);
  };
  if (!parts.value) {
    for (size_t row = 0; row < groups.count; ++row) static_cast<uint64_t*>(values)[row] = values_seen(row);
    return ViewOfPlain({values, nullptr}, Lane::kI64, groups.count);
  }
  const Running& running = running_[*parts.value];
  const Lane lane = running.accumulator->Read({groups.words + running.word, groups.stride, groups.count}, values);
  const plan::ColumnInfo& column = columns_[measure];
  for (size_t row = 0; column.may_have_nulls && row < groups.count; ++row) {
    valid[row] = values_seen(row) >= parts.least_values ? 1 : 0;
    if (valid[row] == 0) std::memset(static_cast<uint8_t*>(values) + row * LaneBytes(lane), 0, LaneBytes(lane));
  }
  const BlockView view = ViewOfPlain({values, column.may_have_nulls ? valid : nullptr}, lane, groups.count);
  if (column.type.is_integral() && !RangeOf(column.type).Contains(view.range)) ThrowOutOfRange(column.type);
  return view;
}

}  // namespace bulkhead
