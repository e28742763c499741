#include "exec/join/build_side.h"

#include <cstring>

#include "common/error.h"
#include "exec/describe.h"
#include "exec/expr/mask.h"
#include "exec/parallel.h"

namespace bulkhead {
namespace {

using plan::JoinKind;

constexpr uint32_t kLargestPageRows = 32 * kBatchRows;

}  // namespace

BuildSide::BuildSide(const plan::Join& join, const Flow& probe, Flow input, WorkContext& context)
    : join_(join),
      input_(std::move(input)),
      context_(context),
      keys_(DescribeAll(join.build_keys, input_.columns, context)),
      key_word_(DescribeAll(join.probe_keys, probe.columns, context), keys_),
      built_(context),
      marks_(context.memory()) {
  for (const plan::ColumnInfo& column : input_.columns) AddColumn(column);
  for (size_t key = 0; key < keys_.size(); ++key) {
    std::optional<size_t>& column = key_columns_.emplace_back();
    if (join.build_keys[key].op == plan::Op::kColumn) column = join.build_keys[key].column;
    if (!column && !key_word_.is_exact()) column = AddColumn(keys_[key]);
    key_values_.emplace_back(context);
  }
  // The row of NULLs in a LEFT join's columns would widen the bounds of its words.
  const bool is_own_word = keys_.size() == 1 && key_word_.is_exact() && join.kind != JoinKind::kLeft;
  word_column_ = (is_own_word ? key_columns_.front() : std::nullopt).value_or(stored_.size());
  if (word_column_ == stored_.size()) {
    stored_.push_back({Lane::kI64, std::ranges::any_of(keys_, &plan::ColumnInfo::may_have_nulls), nullptr, {}, {}});
  }
  views_.resize(stored_.size());
}

size_t BuildSide::AddColumn(const plan::ColumnInfo& column) {
  if (column.type.is_string()) {
    stored_.push_back({Lane::kI32, false, std::make_unique<StringInterner>(context_, input_.LikelyRows()), {}, {}});
  } else {
    const Lane lane = column.type.is_real() ? Lane::kF64 : std::max(LaneFor(BoundsOf(column)), Lane::kI32);
    stored_.push_back({lane, column.may_have_nulls || join_.kind == JoinKind::kLeft, nullptr, {}, {}});
  }
  return stored_.size() - 1;
}

void BuildSide::Await() {
  built_.Run([&] {
    context_.RunParallel(input_.UsefulThreads(context_), [&] { Gather(); });
    JoinPages();
    ForEachIndex(context_, stored_.size(), rows_ / kBlockRows, [&](size_t column) { FinishColumn(column); });
    words_ = std::make_unique<KeySet>(views_[word_column_], rows_, context_);
    const bool only_tests = join_.kind == JoinKind::kSemi || join_.kind == JoinKind::kAnti;
    const bool is_settled = only_tests && words_->is_direct() && key_word_.is_exact() && !join_.condition;
    if (!is_settled) index_ = std::make_unique<JoinIndex>(*words_, rows_, context_);
    if (join_.kind >= JoinKind::kBuildSemi) marks_.Resize(rows_);
    FillInSlices<uint8_t>(context_, marks_.data(), marks_.size(), 0);
  });
}

const KeySet* BuildSide::ValuesOfKey(size_t key) {
  if (keys_.size() == 1 && key_word_.is_exact()) return words_.get();
  const std::optional<size_t> column = key_columns_[key];
  if (!column || stored_[*column].lane > Lane::kI64) return nullptr;
  KeyValues& values = key_values_[key];
  values.built.Run([&] { values.set.emplace(views_[*column], rows_, context_); });
  return values.set ? &*values.set : nullptr;
}

void BuildSide::Gather() {
  Pipeline pipeline(input_, context_);
  std::vector<Node*> nodes = pipeline.columns();
  std::vector<Node*> keys;
  keys.reserve(join_.build_keys.size());
  for (const plan::Expr& key : join_.build_keys) keys.push_back(pipeline.program().Compile(key, pipeline.columns()));
  nodes.resize(stored_.size());
  for (size_t key = 0; key < keys.size(); ++key) {
    if (const std::optional<size_t> column = key_columns_[key]) nodes[*column] = keys[key];
  }
  nodes[word_column_] = key_word_.Build(pipeline.program(), keys);
  pipeline.columns() = nodes;
  pipeline.OutputAllColumns();

  std::vector<std::unique_ptr<StringIds>> ids;
  ids.reserve(stored_.size());
  for (const Stored& column : stored_) {
    ids.push_back(column.interner ? std::make_unique<StringIds>(*column.interner, context_.memory()) : nullptr);
  }
  std::vector<Page> pages;
  while (pipeline.NextBatchOfAnyMorsel()) {
    Batch& batch = pipeline.batch();
    batch.Compact();
    if (pages.empty() || pages.back().rows + batch.live_count() > pages.back().capacity) {
      pages.push_back(NewPage(pages.empty() ? kBatchRows : std::min(pages.back().capacity * 2, kLargestPageRows)));
    }
    for (size_t column = 0; column < nodes.size(); ++column)
      Append(pages.back(), column, *nodes[column], batch, ids[column].get());
    pages.back().rows += batch.live_count();
  }
  const std::lock_guard lock(mutex_);
  std::ranges::move(pages, std::back_inserter(pages_));
}

BuildSide::Page BuildSide::NewPage(uint32_t capacity) const {
  Page page;
  page.capacity = capacity;
  for (const Stored& column : stored_) {
    page.parts.emplace_back(context_.memory(), capacity * (LaneBytes(column.lane) + (column.nullable ? 1 : 0)));
  }
  return page;
}

void BuildSide::Append(Page& page, size_t column, Node& node, const Batch& batch, StringIds* ids) const {
  const Stored& stored = stored_[column];
  const size_t bytes = LaneBytes(stored.lane);
  uint8_t* values = page.parts[column].data() + page.rows * bytes;
  if (ids != nullptr) return ids->Of(node, batch, reinterpret_cast<uint32_t*>(values));
  const FlatColumn flat = batch.Eval(node, stored.lane);
  std::memcpy(values, flat.values, batch.live_count() * bytes);
  if (!stored.nullable) return;
  uint8_t* valid = page.parts[column].data() + page.capacity * bytes + page.rows;
  std::memcpy(valid, MaskOrOnes(flat.valid), batch.live_count());
}

void BuildSide::JoinPages() {
  for (Page& page : pages_) {
    if (page.rows >= Coding::kMaxDomain - rows_)
      throw Error(ErrorKind::kMemoryLimit, "A join has too many rows to hold in memory");
    page.first_row = std::exchange(rows_, rows_ + page.rows);
  }
  // A column at a time, so that only one is held twice.
  for (size_t column = 0; column < stored_.size(); ++column) {
    Stored& stored = stored_[column];
    const size_t bytes = LaneBytes(stored.lane);
    stored.values = Buffer(context_.memory(), (size_t{rows_} + 1) * bytes);
    std::memset(stored.values.data() + rows_ * bytes, 0, bytes);
    if (stored.nullable) {
      stored.valid = Buffer(context_.memory(), size_t{rows_} + 1);
      stored.valid.data()[rows_] = 0;
    }
    ForEachIndex(context_, pages_.size(), std::min(rows_ / kBlockRows, context_.parallelism()), [&](size_t index) {
      Page& page = pages_[index];
      const Buffer part = std::move(page.parts[column]);
      std::memcpy(stored.values.data() + page.first_row * bytes, part.data(), page.rows * bytes);
      if (stored.nullable)
        std::memcpy(stored.valid.data() + page.first_row, part.data() + page.capacity * bytes, page.rows);
    });
  }
}

void BuildSide::FinishColumn(size_t column) {
  Stored& stored = stored_[column];
  const bool has_null_row = join_.kind == JoinKind::kLeft && column != word_column_;
  const uint32_t rows = std::max(rows_ + (has_null_row ? 1 : 0), 1U);
  if (stored.interner) stored.interner->Freeze();
  BlockView& view = views_[column];
  for (uint32_t first = 0; first < rows; first += kBlockRows) {
    context_.Checkpoint();
    const uint32_t count = std::min(kBlockRows, rows - first);
    const FlatColumn flat{stored.values.data() + first * LaneBytes(stored.lane),
                          stored.nullable ? stored.valid.data() + first : nullptr};
    const BlockView part = stored.interner ? stored.interner->ViewOfIds(stored.values.as<uint32_t>() + first, count)
                                           : ViewOfPlain(flat, stored.lane, count);
    if (first == 0) view = part;
    view.range = view.range.Hull(part.range);
    view.has_nulls |= part.has_nulls;
    view.coding.last_is_null |= part.coding.last_is_null;
  }
  if (view.has_nulls) view.valid = stored.valid.data();
}

}  // namespace bulkhead
