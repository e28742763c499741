#pragma once

#include <array>
#include <cstdint>

#include "exec/expr/node.h"

namespace bulkhead {

// The rows passing through a pipeline. Filters first only mark rows as dead, since SIMD over dead rows is cheaper than
// picking out the live ones; whoever needs them gone calls Compact.
class Batch {
 public:
  explicit Batch(Scope& scope) : scope_(scope) {}

  void Reset(uint32_t start, uint32_t count);

  [[nodiscard]] const Rows& rows() const { return rows_; }
  // A mask over rows(), or null when all are live.
  [[nodiscard]] const uint8_t* live() const { return live_count_ == rows_.count ? nullptr : live_.data(); }
  [[nodiscard]] uint32_t live_count() const { return live_count_; }

  // Kills the rows for which a truth value is false or NULL.
  void Keep(FlatColumn truth);
  void Compact();
  // Compacts if few enough rows are live to repay it, for work of this Shape::cost.
  void CompactForCost(uint32_t cost);

  // Throws if `node` overflows in a live row.
  void Check(Node& node) const;
  FlatColumn Eval(Node& node, Lane lane) const;

 private:
  Scope& scope_;
  Rows rows_;
  uint32_t live_count_ = 0;
  std::array<uint8_t, kBatchRows> live_;
  std::array<std::array<uint16_t, kBatchRows + 8>, 2> selections_;
};

}  // namespace bulkhead
