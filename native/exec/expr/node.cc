#include "exec/expr/node.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "common/simd.h"
#include "exec/expr/mask.h"

namespace bulkhead {
namespace {

// Shared subexpressions are counted each time they are used, so sums need a ceiling.
constexpr uint32_t kMaxCost = 1000;

Coding CodingByOffset(const Shape& shape) {
  Coding coding;
  if (!IsIntegerLane(shape.lane) || LaneFor(shape.range) == Lane::kI128 || shape.range.width() >= kBlockRows) {
    return coding;
  }
  coding.domain = static_cast<uint32_t>(shape.range.width()) + (shape.nullable ? 2 : 1);
  coding.last_is_null = shape.nullable;
  coding.base = static_cast<int64_t>(shape.range.min);
  return coding;
}

}  // namespace

Node::Node(Scope& scope, std::vector<Node*> args, uint32_t own_cost)
    : scope_(scope), args_(std::move(args)), own_cost_(own_cost), full_cost_(own_cost) {
  for (const Node* argument : args_) {
    full_cost_ = std::min(kMaxCost, full_cost_ + argument->full_cost_);
    if (argument->is_constant()) continue;
    const bool same_column = is_constant() || sole_column_ == argument->sole_column_;
    columns_read_ = same_column ? std::max(columns_read_, argument->columns_read_) : 2;
    sole_column_ = argument->sole_column_;
  }
}

void Node::MarkAsColumn() {
  columns_read_ = 1;
  sole_column_ = this;
}

void Node::SetIntegerShape(Range range) {
  shape_.range = range;
  shape_.lane = std::max(LaneFor(range), Lane::kI32);
}

void Node::Bind() {
  if (std::exchange(bound_serial_, scope_.morsel_serial) == scope_.morsel_serial) return;
  shape_ = {.lane = Lane::kI8, .range = {0, 1}, .nullable = false, .may_fail = false, .cost = own_cost_};
  coding_ = {};
  stores_codes_ = false;
  for (Node* argument : args_) {
    argument->Bind();
    shape_.nullable |= argument->shape_.nullable;
    shape_.may_fail |= argument->shape_.may_fail;
    shape_.cost = std::min(kMaxCost, shape_.cost + argument->shape_.cost);
  }
  Prepare();
  if (coding_.domain == 0) coding_ = CodingByOffset(shape_);
}

uint8_t* Node::Reserve(Buffer& buffer, size_t row_bytes) const {
  if (buffer.size() < kBatchRows * row_bytes) buffer = Buffer(scope_.context.memory(), kBatchRows * row_bytes);
  return buffer.data();
}

FlatColumn Node::Eval(const Rows& rows, Lane lane) {
  auto& kept = values_[static_cast<size_t>(lane)];
  if (kept.serial != rows.serial) {
    kept.result = Produce(rows, lane);
    kept.serial = rows.serial;
  }
  return kept.result;
}

FlatColumn Node::Produce(const Rows& rows, Lane lane) {
  if (rows.domain_of == this && coding_.table != nullptr && lane == coding_.table_lane) {
    return {static_cast<const uint8_t*>(coding_.table) + rows.start * LaneBytes(lane), Validity(rows)};
  }
  if (DecodesFor(rows) && (coding_.table == nullptr || lane == coding_.table_lane)) {
    DecodeValues(coding_, Codes(rows), rows.count, lane, Output(lane));
    return {Output(lane), Validity(rows)};
  }
  return lane == shape_.lane ? Compute(rows) : ComputeIn(rows, lane);
}

FlatColumn Node::ComputeIn(const Rows& rows, Lane lane) {
  const FlatColumn own = Eval(rows);
  ConvertLane(shape_.lane, own.values, rows.count, lane, Output(lane));
  return {Output(lane), own.valid};
}

const uint8_t* Node::Validity(const Rows& rows) {
  if (!DecodesFor(rows)) return shape_.nullable || shape_.may_fail ? Eval(rows).valid : nullptr;
  if (!coding_.nullable()) return nullptr;
  if (validity_.serial != rows.serial) {
    validity_.result = DecodeValidity(coding_, Codes(rows), rows.count, OutputValidity());
    validity_.serial = rows.serial;
  }
  return validity_.result;
}

const void* Node::Codes(const Rows& rows) {
  if (codes_.serial == rows.serial) return codes_.result;
  if (rows.domain_of == this) {
    WithCodeBytes(coding_.code_bytes, [&]<class Code>(Code) {
      auto* codes = reinterpret_cast<Code*>(OutputCodes());
      std::iota(codes, codes + rows.count, static_cast<Code>(rows.start));
      codes_.result = codes;
    });
  } else {
    codes_.result = ComputeCodes(rows);
  }
  codes_.serial = rows.serial;
  return codes_.result;
}

const void* Node::ComputeCodes(const Rows& rows) {
  const FlatColumn column = Eval(rows);
  auto* codes = reinterpret_cast<uint32_t*>(OutputCodes());
  const auto base = static_cast<uint32_t>(coding_.base);
  WithIntegerLane(shape_.lane, [&]<class T>(T) {
    Map(
        rows.count, codes, [=](T value) { return static_cast<uint32_t>(value) - base; }, ValuesOf<T>(column));
  });
  if (column.valid != nullptr) {
    const auto mark = [null = coding_.domain - 1](uint32_t code, uint8_t valid) { return valid != 0 ? code : null; };
    Map(rows.count, codes, mark, codes, column.valid);
  }
  return codes;
}

void Node::RaiseFailures(const Rows& rows, const uint8_t* counted) {
  if (!shape_.may_fail) return;
  scope_.context.Checkpoint();
  // Paths to a shared node double with each level of COALESCE or CASE above it, so only new rows are searched for.
  uint8_t* searched = Reserve(searched_.buffer, 1);
  if (std::exchange(searched_.serial, rows.serial) != rows.serial) {
    std::fill_n(searched, rows.count, 0);
    searched_.result = 0;
  }
  counted = MaskOrOnes(counted);
  Map(rows.count, searched, std::bit_or<>{}, searched, counted);
  const uint32_t count = CountMask(searched, rows.count);
  if (std::exchange(searched_.result, count) != count) RaiseIn(rows, counted);
}

void Node::RaiseIn(const Rows& rows, const uint8_t* counted) {
  for (Node* argument : args_) argument->RaiseFailures(rows, counted);
}

Lane CommonLane(std::initializer_list<const Node*> nodes) {
  Lane lane = Lane::kI32;
  for (const Node* node : nodes) {
    lane = std::max(lane, IsIntegerLane(node->shape().lane) ? LaneFor(node->shape().range) : node->shape().lane);
  }
  return lane;
}

}  // namespace bulkhead
