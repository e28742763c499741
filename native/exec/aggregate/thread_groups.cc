#include "exec/aggregate/thread_groups.h"

#include <algorithm>

namespace bulkhead {
namespace {

// A table of the first size is always kept; up to the second, only while the groups seem likely to fit.
constexpr size_t kCachedTableBytes = size_t{384} << 10;
constexpr size_t kLargestTableBytes = size_t{4} << 20;
// Clearing and reading a direct table's slot costs about this many times less than hashing a row.
constexpr size_t kDirectSlotsPerRow = 16;
// After a table that found few repeats, this many times its rows go by before the next try.
constexpr uint64_t kBypassFactor = 16;

}  // namespace

ThreadGroups::ThreadGroups(Grouping& grouping)
    : grouping_(grouping),
      table_(GroupTable::Hashed(grouping.format, kHashSeed)),
      strings_(grouping.format.memory),
      scratch_(grouping.format.memory) {}

uint64_t* ThreadGroups::Scratch() {
  scratch_.Resize(size_t{kBatchRows} * grouping_.format.stride());
  return scratch_.data();
}

bool ThreadGroups::PlanFor(uint32_t count) {
  if (grouping_.direct_slots) {
    if (!table_.is_direct() && (table_.groups() + count) * kDirectSlotsPerRow >= *grouping_.direct_slots) {
      BecomeDirect(*grouping_.direct_slots);
    }
    return false;
  }
  if (rows_to_bypass_ == 0 && !table_.HasRoomFor(count) && !IsWorthGrowing()) {
    if (rows_added_ < 2 * table_.groups()) rows_to_bypass_ = rows_added_ * kBypassFactor;
    Spill();
  }
  if (rows_to_bypass_ == 0) {
    rows_added_ += count;
    return false;
  }
  rows_to_bypass_ -= std::min<uint64_t>(rows_to_bypass_, count);
  return true;
}

bool ThreadGroups::IsWorthGrowing() const {
  if (table_.bytes() < kCachedTableBytes || table_.groups() == 0) return true;
  if (uses_shared() || table_.bytes() * 2 > kLargestTableBytes) return false;
  // Drawing n rows evenly from g groups gives about n * n / 2g repeats.
  const auto rows = static_cast<double>(rows_added_);
  const double likely_groups = rows * rows / (2 * (rows - static_cast<double>(table_.groups())) + 1);
  return likely_groups * 2 * table_.stride() * sizeof(uint64_t) <= kLargestTableBytes;
}

void ThreadGroups::BecomeDirect(size_t slots) {
  GroupTable direct = GroupTable::Direct(grouping_.format, slots);
  if (table_.groups() > 0) {
    table_.ReadAll(Scratch(), [&](const uint64_t* groups, uint32_t count) {
      grouping_.context.Checkpoint();
      direct.Merge(groups, count);
    });
  }
  table_ = std::move(direct);
}

void ThreadGroups::Spill() {
  SharedGroups::Writer& writer = writer_ ? *writer_ : writer_.emplace(grouping_.Shared());
  table_.ReadAll(Scratch(), [&](const uint64_t* groups, uint32_t count) {
    grouping_.context.Checkpoint();
    writer.Add(groups, count);
  });
  table_ = GroupTable::Hashed(grouping_.format, kHashSeed);
  rows_added_ = 0;
}

void ThreadGroups::MoveToShared() {
  Spill();
  if (writer_) writer_->Flush();
}

void ThreadGroups::AddGroups(const uint64_t* groups, uint32_t count) {
  if (PlanFor(count) && writer_) {
    writer_->Add(groups, count);
  } else {
    table_.Merge(groups, count);
  }
}

void ThreadGroups::AddRows(const uint64_t* packed_keys, std::span<Node* const> arguments, const Batch& batch) {
  const uint32_t count = batch.rows().count;
  const GroupFormat& format = grouping_.format;
  std::array<uint32_t, kBatchRows> offsets;
  if (!PlanFor(count) || !writer_) {
    table_.Count(packed_keys, count, offsets.data());
    return format.measures.Update(arguments, batch, table_.words(), offsets.data(), strings_);
  }
  // Each row becomes a group of its own.
  uint64_t* groups = Scratch();
  const uint32_t stride = format.stride();
  std::fill_n(groups, size_t{count} * stride, 0);
  for (uint32_t row = 0; row < count; ++row) {
    offsets[row] = row * stride;
    groups[offsets[row]] = 1;
  }
  PlaceKeys(format, packed_keys, count, groups);
  format.measures.Update(arguments, batch, groups, offsets.data(), strings_);
  writer_->Add(groups, count);
}

}  // namespace bulkhead
