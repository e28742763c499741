#include "cache/table_scans.h"

#include <algorithm>
#include <utility>

#include "cache/scan_source.h"

namespace bulkhead::cache {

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
