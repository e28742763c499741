#include "exec/batch.h"

#include <algorithm>
#include <cstring>

#include "exec/expr/mask.h"

namespace bulkhead {

void Batch::Reset(uint32_t start, uint32_t count) {
  rows_ = {start, count, nullptr, nullptr, ++scope_.last_serial};
  live_count_ = count;
}

void Batch::Keep(FlatColumn truth) {
  const uint8_t* kept = IntersectMasks(MaskOf(truth), live(), rows_.count, live_.data());
  kept = IntersectMasks(kept, truth.valid, rows_.count, live_.data());
  if (kept != live_.data()) std::memcpy(live_.data(), kept, rows_.count);
  live_count_ = CountMask(live_.data(), rows_.count);
}

void Batch::Compact() {
  if (live_count_ == rows_.count) return;
  uint16_t* selection = selections_[rows_.selection == selections_[0].data() ? 1 : 0].data();
  MaskToPositions(live_.data(), rows_.count, selection);
  if (rows_.selection != nullptr) {
    for (uint32_t row = 0; row < live_count_; ++row) selection[row] = rows_.selection[selection[row]];
  }
  rows_ = {rows_.start, live_count_, selection, nullptr, ++scope_.last_serial};
}

void Batch::CompactForCost(uint32_t cost) {
  const uint32_t sixteenths = cost <= 1 ? 1 : std::min(cost * 2, 14U);
  if (live_count_ * 16 < rows_.count * sixteenths) Compact();
}

void Batch::Check(Node& node) const {
  if (!node.shape().may_fail) return;
  node.Eval(rows_);
  if (scope_.failed_serial == rows_.serial) node.RaiseFailures(rows_, live());
}

FlatColumn Batch::Eval(Node& node, Lane lane) const {
  Check(node);
  return node.Eval(rows_, lane);
}

}  // namespace bulkhead
