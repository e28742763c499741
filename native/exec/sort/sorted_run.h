#pragma once

#include <optional>

#include "column/string_arena.h"
#include "exec/pipeline.h"
#include "exec/sort/sort_order.h"
#include "memory/array.h"

namespace bulkhead {

// One thread's share of a sort. With a limit it holds about twice that many rows, and once it has enough, it computes
// and copies only the rows that beat the worst of them.
class SortedRun {
 public:
  SortedRun(const SortOrder& order, std::optional<uint64_t> limit, WorkContext& context);

  void Consume(Pipeline& pipeline);
  // In order, and within the limit. They point into this object.
  Array<SortEntry> Finish();

 private:
  [[nodiscard]] size_t row_count() const { return rows_.size() / order_.row_bytes(); }
  [[nodiscard]] Array<SortEntry> Entries() const;
  [[nodiscard]] bool MorselCanBeatWorst(const Node& first_key) const;
  void KeepBetterRows(Pipeline& pipeline) const;
  void CompareWithWorst(const Batch& batch, Node& node, const plan::SortKey& key, uint8_t* verdicts) const;
  void Append(Pipeline& pipeline);
  void Prune(size_t kept_rows);

  const SortOrder& order_;
  std::optional<uint64_t> limit_;
  WorkContext& context_;
  Array<uint8_t> rows_;
  StringArena strings_;
  // Of the rows that were within the limit when last pruned.
  std::optional<size_t> worst_offset_;
};

}  // namespace bulkhead
