#include "exec/aggregate/shared_groups.h"

#include "exec/sharding.h"

namespace bulkhead {
namespace {

// For all of one writer's buffers, which should stay in the L2 cache.
constexpr size_t kWriterBytes = size_t{1} << 20;

}  // namespace

SharedGroups::SharedGroups(const GroupFormat& format, uint32_t threads)
    : format_(format), seed_(FreshSeed()), shards_(ShardCount(threads, 64)) {
  for (Shard& shard : shards_) shard.table = std::make_shared<GroupTable>(GroupTable::Hashed(format, FreshSeed()));
}

std::vector<std::shared_ptr<GroupTable>> SharedGroups::TakeTables() {
  std::vector<std::shared_ptr<GroupTable>> tables;
  tables.reserve(shards_.size());
  for (Shard& shard : shards_) tables.push_back(std::move(shard.table));
  return tables;
}

SharedGroups::Writer::Writer(SharedGroups& shared)
    : shared_(shared),
      capacity_(static_cast<uint32_t>(std::clamp<size_t>(
          kWriterBytes / sizeof(uint64_t) / shared.format_.stride() / shared.shards_.size(), 64, kBatchRows))),
      // The odd cache line is room for CopyGroup, and keeps the buffers out of each other's cache sets.
      buffer_words_(size_t{capacity_} * shared.format_.stride() + 8),
      buffers_(shared.format_.memory, buffer_words_ * shared.shards_.size() * sizeof(uint64_t)),
      counts_(shared.shards_.size()) {}

void SharedGroups::Writer::Add(const uint64_t* groups, uint32_t count) {
  const uint32_t stride = shared_.format_.stride();
  const uint32_t key_words = shared_.format_.key_words;
  const uint64_t seed = shared_.seed_;
  const int shift = 64 - std::countr_zero(counts_.size());
  std::array<uint16_t, kBatchRows> shards;
  for (size_t row = 0; row < count; ++row) {
    shards[row] = static_cast<uint16_t>(HashKey(groups + (row + 1) * stride - key_words, 1, key_words, seed) >> shift);
  }
  uint64_t* buffers = BufferOf(0);
  uint32_t* counts = counts_.data();
  const size_t buffer_words = buffer_words_;
  const uint32_t capacity = capacity_;
  for (size_t row = 0; row < count; ++row) {
    const size_t shard = shards[row];
    const size_t held = counts[shard]++;
    CopyGroup(buffers + shard * buffer_words + held * stride, groups + row * stride, stride);
    if (held + 1 == capacity) Flush(shard);
  }
}

void SharedGroups::Writer::Flush() {
  for (size_t shard = 0; shard < counts_.size(); ++shard) {
    if (counts_[shard] > 0) Flush(shard);
  }
}

void SharedGroups::Writer::Flush(size_t shard) {
  const std::lock_guard lock(shared_.shards_[shard].mutex);
  shared_.shards_[shard].table->Merge(BufferOf(shard), std::exchange(counts_[shard], 0));
}

}  // namespace bulkhead
