#include "cache/table_scans.h"

#include <algorithm>
#include <utility>

#include "cache/scan_source.h"
#include "column/block.h"

namespace bulkhead::cache {
namespace {

// They hold even if a chunk leaves the pool, since it would be derived again with the same values.
void Bound(const StoredTable& table, uint32_t column, BlockPool& pool, plan::ColumnInfo& info, WorkContext& context) {
  const std::string nobody;
  const Visit peek{nobody, 0, Fill::kNone};
  plan::ColumnInfo found{info.type, std::nullopt, std::nullopt, false};
  for (const Split& split : table.splits) {
    context.Checkpoint();
    const std::string key = table.KeyOf(split, column);
    ChunkPtr chunk;
    pool.Find({&key, 1}, peek, {&chunk, 1});
    if (!chunk) return;
    for (const std::shared_ptr<const Block>& block : chunk->blocks) {
      found.may_have_nulls = found.may_have_nulls || block->has_nulls;
      if (!info.type.is_integral()) continue;
      found.min = std::min(block->range.min, found.min.value_or(block->range.min));
      found.max = std::max(block->range.max, found.max.value_or(block->range.max));
    }
  }
  info = found;
}

}  // namespace

TableScans::TableScans(ScanServices services, std::vector<std::shared_ptr<const StoredTable>> tables, std::string group,
                       uint64_t reader)
    : services_(std::move(services)), tables_(std::move(tables)), group_(std::move(group)), reader_(reader) {}

std::unique_ptr<RowGroupSource> TableScans::Open(const plan::Scan& scan, Query& query) {
  const auto is_known = [&](uint32_t column) { return column < tables_[scan.table]->columns.size(); };
  if (scan.table >= tables_.size() || !std::ranges::all_of(scan.columns, is_known)) {
    throw Error(ErrorKind::kInvalid, "A scan names a table or column that its fragment lacks");
  }
  return std::make_unique<ScanSource>(*this, scan, query);
}

void TableScans::BoundDerivedColumns(plan::Inputs& inputs, WorkContext& context) const {
  for (size_t index = 0; index < std::min(tables_.size(), inputs.tables.size()); ++index) {
    const StoredTable& table = *tables_[index];
    std::vector<plan::ColumnInfo>& columns = inputs.tables[index].columns;
    for (uint32_t column = 0; column < std::min(columns.size(), table.columns.size()); ++column) {
      if (table.columns[column].derivation) Bound(table, column, *services_.pool, columns[column], context);
    }
  }
}

void TableScans::Answer(uint64_t want_id, Reply reply) {
  const std::lock_guard lock(mutex_);
  const auto waiting = replies_.find(want_id);
  if (waiting == replies_.end()) return;
  waiting->second = std::move(reply);
  answered_.notify_all();
}

Request::Request(TableScans& scans, Want want, std::vector<uint32_t> positions)
    : positions(std::move(positions)), scans_(scans), id_(scans.next_want_id_++) {
  {
    const std::lock_guard lock(scans_.mutex_);
    scans_.replies_.try_emplace(id_);
  }
  want.id = id_;
  scans_.services_.supplier->Ask(scans_.reader_, std::move(want));
}

Request::~Request() {
  scans_.services_.supplier->Finish(scans_.reader_, id_, std::move(outcomes));
  const std::lock_guard lock(scans_.mutex_);
  scans_.replies_.erase(id_);
}

Supply Request::Await(WorkContext& context) {
  std::unique_lock lock(scans_.mutex_);
  std::optional<TableScans::Reply>& reply = scans_.replies_.at(id_);
  context.Wait(lock, scans_.answered_, [&] { return reply.has_value(); });
  TableScans::Reply& answer = reply.value();
  if (const auto* refusal = std::get_if<Error>(&answer)) throw Error(*refusal);
  return std::move(std::get<Supply>(answer));
}

}  // namespace bulkhead::cache
