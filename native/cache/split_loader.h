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
  // Asks for the chunks not taken yet. With `unless_pooled`, leaves out those in the pool, and gives null if that is
  // all.
  std::unique_ptr<Request> Ask(bool unless_pooled);
  // Waits for the answer and takes what it supplies. Returns the bytes that had to be fetched.
  size_t Take(Request& request);

  [[nodiscard]] bool complete() const;
  RowGroup Finish() { return {split_.rows, std::move(chunks_)}; }

 private:
  Outcome TakeEncoded(const EncodedSupply& supply, uint32_t position);
  void TakeParquet(const std::vector<ParquetSupply>& supplies, Request& request);
  Outcome Keep(uint32_t slot, uint32_t position, ChunkPtr chunk, bool is_fresh);
  [[nodiscard]] Type TypeAt(uint32_t position) const { return table_.columns[scan_.columns[position]].type; }
  [[nodiscard]] const MemoryAccountPtr& owner() const;

  TableScans& scans_;
  const plan::Scan& scan_;
  const StoredTable& table_;
  const Split& split_;
  Query& query_;
  const Visit visit_;
  // By position in the scan's columns.
  std::vector<std::string> keys_;
  std::vector<ChunkPtr> chunks_;
  bool was_let_down_ = false;
};

}  // namespace bulkhead::cache
