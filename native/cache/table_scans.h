#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "cache/block_pool.h"
#include "cache/stored_table.h"
#include "cache/supply.h"
#include "common/error.h"
#include "duckdb/instance_pool.h"
#include "exec/stream.h"
#include "scheduler/query.h"

namespace bulkhead::cache {

// What all of a BE's scans share.
struct ScanServices {
  std::shared_ptr<BlockPool> pool;
  std::shared_ptr<duck::InstancePool> decoders;
  std::shared_ptr<Supplier> supplier;
};

// One fragment's way to the rows of its tables. Safe from any thread. It must outlive the sources that it opens.
class TableScans {
 public:
  // `reader` is unique to the fragment.
  TableScans(ScanServices services, std::vector<std::shared_ptr<const StoredTable>> tables, std::string group,
             uint64_t reader);

  // Gives the table's splits in order. One whose chunks are all in the pool involves no other thread.
  // Throws Error(kInvalid) when there is no such table or column.
  std::unique_ptr<RowGroupSource> Open(const plan::Scan& scan, Query& query);

  // The catalog has no bounds for a derived column, so this takes them from its chunks, if the pool has them all.
  void BoundDerivedColumns(plan::Inputs& inputs, WorkContext& context) const;

  // The supplier's answers. One that comes after the scan has moved on is dropped.
  void Deliver(uint64_t want_id, Supply supply) { Answer(want_id, std::move(supply)); }
  void Refuse(uint64_t want_id, const Error& error) { Answer(want_id, error); }

  [[nodiscard]] uint64_t memory_hits() const { return memory_hits_; }
  [[nodiscard]] uint64_t memory_hit_bytes() const { return memory_hit_bytes_; }

 private:
  friend class Request;
  friend class ScanSource;
  friend class SplitLoader;
  using Reply = std::variant<Supply, Error>;

  void Answer(uint64_t want_id, Reply reply);

  const ScanServices services_;
  const std::vector<std::shared_ptr<const StoredTable>> tables_;
  const std::string group_;
  const uint64_t reader_;
  std::atomic<uint64_t> next_want_id_ = 0;
  std::atomic<uint64_t> memory_hits_ = 0;
  std::atomic<uint64_t> memory_hit_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable answered_;
  // Guarded by mutex_. It has an element for each live Request.
  std::unordered_map<uint64_t, std::optional<Reply>> replies_;
};

// One question to the supplier, which is told when this is destroyed.
class Request {
 public:
  // `positions` says which of the scan's columns each wanted chunk is.
  Request(TableScans& scans, Want want, std::vector<uint32_t> positions);
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request();

  // Waits without a CPU slot. Throws the supplier's refusal.
  Supply Await(WorkContext& context);

  const std::vector<uint32_t> positions;
  std::vector<Outcome> outcomes;
  // Stands for the fetched bytes while they wait to be reached.
  std::unique_ptr<LedgerAccount> read_ahead_charge;

 private:
  TableScans& scans_;
  const uint64_t id_;
};

}  // namespace bulkhead::cache
