#include "exec/batch.h"

#include <algorithm>
#include <cstring>

#include "exec/expr/mask.h"

namespace bulkhead {

void RowSet::Pick(const RowSet& from, const uint16_t* positions, uint32_t picked) {
  start = from.start;
  count = picked;
  is_selected = true;
  partners.Resize(from.partners.size());
  for (size_t first = 0; first < partners.size(); first += kBatchRows) {
    Gather(&from.partners[first], sizeof(uint32_t), positions, sizeof(uint16_t), count, &partners[first]);
  }
  if (from.is_selected) {
    for (uint32_t row = 0; row < picked; ++row) selection[row] = from.selection[positions[row]];
  } else if (positions != selection.data()) {
    std::copy_n(positions, count, selection.begin());
  }
}

void RowSet::CopyFrom(const RowSet& from) {
  start = from.start;
  count = from.count;
  is_selected = from.is_selected;
  if (is_selected) std::copy_n(from.selection.begin(), count, selection.begin());
  partners.Resize(from.partners.size());
  for (size_t first = 0; first < partners.size(); first += kBatchRows) {
    std::copy_n(&from.partners[first], count, &partners[first]);
  }
}

void Batch::Publish() {
  const RowSet& set = sets_[current_];
  rows_ = {
      set.start,          set.count, set.is_selected ? set.selection.data() : nullptr, nullptr, ++scope_.last_serial,
      set.partners.data()};
  live_count_ = set.count;
}

void Batch::Reset(uint32_t start, uint32_t count) {
  RowSet& set = sets_[current_];
  set.start = start;
  set.count = count;
  set.is_selected = false;
  set.partners.Resize(0);
  Publish();
}

void Batch::Pick(const RowSet& saved, const uint16_t* positions, uint32_t count) {
  current_ ^= 1U;
  sets_[current_].Pick(saved, positions, count);
  Publish();
}

void Batch::Restore(const RowSet& saved) {
  sets_[current_].CopyFrom(saved);
  Publish();
}

uint32_t* Batch::AddPartners() {
  Array<uint32_t>& partners = sets_[current_].partners;
  uint32_t* added = partners.Extend(kBatchRows);
  rows_.partners = partners.data();
  return added;
}

void Batch::Keep(FlatColumn truth) {
  const uint8_t* kept = IntersectMasks(MaskOf(truth), live(), rows_.count, live_.data());
  kept = IntersectMasks(kept, truth.valid, rows_.count, live_.data());
  if (kept != live_.data()) std::memcpy(live_.data(), kept, rows_.count);
  live_count_ = CountMask(live_.data(), rows_.count);
}

void Batch::Compact() {
  if (live_count_ == rows_.count) return;
  uint16_t* positions = sets_[current_ ^ 1U].selection.data();
  Pick(sets_[current_], positions, MaskToPositions(live_.data(), rows_.count, positions));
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
