#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "load/run.h"
#include "scheduler/work_context.h"

namespace bulkhead::load {

// Where a load's rows are shuffled over many partitions, each run has too few of any one to be worth a file. They wait
// here, on the spill disk, for the rest of their partition. Safe from any of the query's threads.
class WaitingPartitions {
 public:
  using TakeRows = std::function<void(std::span<const FlatColumn> columns, uint32_t rows)>;

  WaitingPartitions(std::vector<Type> types, WorkContext& context) : types_(std::move(types)), context_(context) {}

  // False, having kept nothing, if the query may not spill or very many partitions wait already.
  bool Add(const std::string& partition, const Run& run, std::span<const uint32_t> rows);
  // Gives the rows of the partition that has most waiting, a batch at a time. False if all together hold no more
  // than `max_bytes`.
  bool TakeLargest(size_t max_bytes, const TakeRows& take);

 private:
  struct Piece {
    uint32_t rows;
    SpilledBytes bytes;
  };
  struct Waiting {
    size_t bytes = 0;
    std::vector<Piece> pieces;
  };

  Piece Store(const Run& run, std::span<const uint32_t> rows);
  void Load(const Piece& piece, const TakeRows& take);

  const std::vector<Type> types_;
  WorkContext& context_;
  std::mutex mutex_;
  // Both guarded by mutex_.
  std::map<std::string, Waiting> partitions_;
  size_t bytes_ = 0;
};

}  // namespace bulkhead::load
