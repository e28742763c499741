#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cache/table_scans.h"

namespace bulkhead::cache {

// Gathers the chunks of one split for one scan.
class SplitLoader {
 public:
  SplitLoader(TableScans& scans, const plan::Scan& scan, size_t split, Query& query);

  // Takes what the pool has, and says whether that completes the split.
  bool TakeFromPool();
  // Asks for the chunks not taken yet, or gives null if there are none.
  std::unique_ptr<Request> Ask();
  // The same for a split that will be read later, so it leaves the pool's chunks alone.
  std::unique_ptr<Request> AskAhead(size_t max_fetch_bytes);
  // Takes what the answer supplies, and asks again until the split is complete. Returns the bytes that were fetched.
  size_t Complete(std::unique_ptr<Request> request);

  RowGroup Finish();

 private:
  // A stored column that others of the scan are derived from.
  struct Source {
    uint32_t column = 0;
    uint32_t position = 0;
    std::vector<uint32_t> derived;
  };

  void FindSources();
  // The sources of those that are derived, unless the scan reads them anyway or the pool has them, and then `lacking`.
  std::vector<uint32_t> WithSources(const std::vector<uint32_t>& lacking);
  void TakeDerived(Request& request);
  [[nodiscard]] bool complete() const;
  std::unique_ptr<Request> AskFor(std::vector<uint32_t> positions, size_t max_fetch_bytes);
  void Take(Request& request);
  Outcome TakeEncoded(const EncodedSupply& supply, uint32_t position);
  void TakeParquet(const std::vector<ParquetSupply>& supplies, Request& request);
  void TakeDeletes(const std::vector<DeletesSupply>& supplies);
  Outcome Keep(uint32_t slot, uint32_t position, ChunkPtr chunk, bool is_fresh);
  [[nodiscard]] uint32_t ColumnAt(uint32_t position) const;
  [[nodiscard]] Type TypeAt(uint32_t position) const { return table_.columns[ColumnAt(position)].type; }
  [[nodiscard]] const MemoryAccountPtr& owner() const;

  TableScans& scans_;
  const plan::Scan& scan_;
  const StoredTable& table_;
  const Split& split_;
  Query& query_;
  const Visit visit_;
  // By position in the scan's columns. If the split has deleted rows, its live bits follow. Those are the first
  // `width_`. After a miss come the sources that are none of them.
  std::vector<std::string> keys_;
  std::vector<ChunkPtr> chunks_;
  uint32_t width_ = 0;
  std::vector<Source> sources_;
  bool was_let_down_ = false;
  // Charged to the query for the fetched bytes. Null until there are some.
  std::unique_ptr<LedgerAccount> fetched_;
};

}  // namespace bulkhead::cache
