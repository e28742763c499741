#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "cache/table_scans.h"
#include "exec/seek.h"

namespace bulkhead::cache {

// One scan's splits. After its first miss it asks for later splits ahead of time, and for more of them the longer it
// runs, so that a LIMIT fetches little and a full scan never waits for the network.
class ScanSource final : public SeekingSource {
 public:
  ScanSource(TableScans& scans, plan::Scan scan, Query& query);

  std::optional<RowGroup> Next() override;
  void Add(Seek seek) override;
  uint64_t MostRows(uint64_t few) override;
  std::optional<RowGroup> NextSought(RowSpans& spans) override;

 private:
  // The rows of a split that the first so many seeks have left.
  struct Found {
    RowSpans spans;
    size_t seeks = 0;
  };

  // Applies further seeks, as far as the pool or `loaded` has their columns.
  void Narrow(size_t split, Found& found, const RowGroup* loaded);
  RowGroup Load(size_t split);
  [[nodiscard]] RowGroup WithoutRecentDeletes(RowGroup group, size_t split, const RowSpans& wanted) const;
  std::unique_ptr<Request> TakeRequestFor(size_t split);
  void ReadAhead();

  TableScans& scans_;
  const plan::Scan scan_;
  const StoredTable& table_;
  const size_t split_count_;
  Query& query_;
  std::vector<Seek> seeks_;
  // For the first splits, what MostRows has found.
  std::vector<Found> found_;
  std::atomic<int> filters_left_;
  std::atomic<size_t> next_split_ = 0;
  std::atomic<size_t> cold_splits_ = 0;

  // Guards the rest.
  std::mutex mutex_;
  std::map<size_t, std::unique_ptr<Request>> ahead_;
  // Splits before this one have been considered for read-ahead.
  size_t horizon_ = 0;
  // A guess at the bytes that one row of a split needs fetched.
  double row_bytes_ = 0;
};

}  // namespace bulkhead::cache
