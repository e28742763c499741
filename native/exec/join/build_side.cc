#include "exec/join/build_side.h"

#include <cstring>

#include "common/error.h"
#include "exec/describe.h"
#include "exec/expr/check.h"
#include "exec/expr/mask.h"
#include "exec/join/key_word.h"
#include "exec/parallel.h"

namespace bulkhead {
namespace {

using plan::JoinKind;

constexpr uint32_t kLargestPageRows = 32 * kBatchRows;

}  // namespace

BuildSide::BuildSide(const plan::Join& join, const Flow& probe, Flow input, WorkContext& context)
    : join_(join), input_(std::move(input)), context_(context), built_(context), marks_(context.memory()) {
  plan::Require(join.probe_keys.size() == join.build_keys.size(), "a join's keys must come in pairs");
  std::vector<plan::ColumnInfo> keys;
  for (size_t key = 0; key < join.build_keys.size(); ++key) {
    const plan::ColumnInfo probed = Describe(join.probe_keys[key], probe.columns, context);
    keys.push_back(Describe(join.build_keys[key], input_.columns, context));
    plan::Require(AreAlike(probed.type, keys.back().type), "a join's keys must be alike");
    has_exact_words_ = key == 0 && StorageLane(probed) == Lane::kI64 && StorageLane(keys.back()) == Lane::kI64;
  }
  for (const plan::ColumnInfo& column : input_.columns) AddColumn(column);
  for (size_t key = 0; !has_exact_words_ && key < keys.size(); ++key) AddColumn(keys[key]);
  const bool any_null = std::ranges::any_of(keys, &plan::ColumnInfo::may_have_nulls);
  stored_.push_back({Lane::kI64, any_null, nullptr, {}, {}});
  views_.resize(stored_.size());
}

void BuildSide::AddColumn(const plan::ColumnInfo& column) {
  if (column.type.is_string()) {
    stored_.push_back({Lane::kI32, false, std::make_unique<StringInterner>(context_), {}, {}});
    return;
  }
  const Lane lane = column.type.is_real() ? Lane::kF64 : std::max(LaneFor(BoundsOf(column)), Lane::kI32);
  stored_.push_back({lane, column.may_have_nulls || join_.kind == JoinKind::kLeft, nullptr, {}, {}});
}

void BuildSide::Await() {
  built_.Run([&] {
    context_.RunParallel(input_.UsefulThreads(context_), [&] { Gather(); });
    JoinPages();
    ForEachIndex(context_, stored_.size(), rows_ / kBlockRows, [&](size_t column) { FinishColumn(column); });
    index_ = std::make_unique<JoinIndex>(views_.back(), rows_, context_);
    if (join_.kind >= JoinKind::kBuildSemi) marks_.Assign(rows_, 0);
  });
}

void BuildSide::Gather() {
  Pipeline pipeline(input_, context_);
  std::vector<Node*> nodes = pipeline.columns();
  std::vector<Node*> keys;
  keys.reserve(join_.build_keys.size());
  for (const plan::Expr& key : join_.build_keys) keys.push_back(pipeline.program().Compile(key, pipeline.columns()));
  if (!has_exact_words_) nodes.insert(nodes.end(), keys.begin(), keys.end());
  nodes.push_back(BuildKeyWord(pipeline.program(), keys, has_exact_words_));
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
  std::memcpy(valid, flat.valid == nullptr ? UniformMask(true) : flat.valid, batch.live_count());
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
  const bool has_null_row = join_.kind == JoinKind::kLeft && column + 1 < stored_.size();
  const uint32_t rows = std::max(rows_ + (has_null_row ? 1 : 0), 1U);
  if (stored.interner) {
    stored.interner->Freeze();
    views_[column] = stored.interner->ViewOfIds(stored.values.as<uint32_t>(), rows);
  } else {
    views_[column] = ViewOfPlain({stored.values.data(), stored.valid.data()}, stored.lane, rows);
  }
}

}  // namespace bulkhead
