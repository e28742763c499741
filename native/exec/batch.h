#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "exec/expr/node.h"
#include "memory/array.h"

namespace bulkhead {

// What a Rows points to.
struct RowSet {
  explicit RowSet(const MemoryAccountPtr& memory) : partners(memory) {}

  // Becomes the rows of `from` at `positions`, which may repeat and may be this set's own selection.
  void Pick(const RowSet& from, const uint16_t* positions, uint32_t picked);
  void CopyFrom(const RowSet& from);

  uint32_t start = 0;
  uint32_t count = 0;
  bool is_selected = false;
  std::array<uint16_t, kBatchRows + 8> selection;
  // kBatchRows for each join that the rows have passed.
  Array<uint32_t> partners;
};

// The rows passing through a pipeline. Filters first only mark rows as dead, since SIMD over dead rows is cheaper than
// picking out the live ones; whoever needs them gone calls Compact.
class Batch {
 public:
  explicit Batch(Scope& scope) : scope_(scope), sets_{RowSet(scope.context.memory()), RowSet(scope.context.memory())} {}

  void Reset(uint32_t start, uint32_t count);

  [[nodiscard]] uint64_t morsel_serial() const { return scope_.morsel_serial; }
  [[nodiscard]] const Rows& rows() const { return rows_; }
  // A mask over rows(), or null when all are live.
  [[nodiscard]] const uint8_t* live() const { return live_count_ == rows_.count ? nullptr : live_.data(); }
  [[nodiscard]] uint32_t live_count() const { return live_count_; }

  // How many of the morsel's rows would be live if its other batches were like this one.
  [[nodiscard]] uint64_t LikelyLiveInMorsel() const {
    const uint64_t rows = scope_.morsel->rows;
    return rows * live_count_ / std::min<uint64_t>(rows, kBatchRows);
  }

  // Kills the rows for which a truth value is false or NULL.
  void Keep(FlatColumn truth);
  void Compact();
  // Compacts if few enough rows are live to repay it, for work of this Shape::cost.
  void CompactForCost(uint32_t cost);

  // Throws if `node` overflows in a live row.
  void Check(Node& node) const;
  FlatColumn Eval(Node& node, Lane lane) const;

  // For joins, which save the rows, then give each with all of its partners.
  [[nodiscard]] const RowSet& row_set() const { return sets_[current_]; }
  void Pick(const RowSet& saved, const uint16_t* positions, uint32_t count);
  void Restore(const RowSet& saved);
  // Where to write each row's partner in the next join.
  uint32_t* AddPartners();

 private:
  void Publish();

  Scope& scope_;
  std::array<RowSet, 2> sets_;
  size_t current_ = 0;
  Rows rows_;
  uint32_t live_count_ = 0;
  std::array<uint8_t, kBatchRows> live_;
};

}  // namespace bulkhead
