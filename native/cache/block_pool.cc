#include "cache/block_pool.h"

#include <algorithm>
#include <utility>

#include "common/error.h"

namespace bulkhead::cache {
namespace {

// The index, the chunk and its first block, which matter when chunks are tiny.
constexpr size_t kEntryOverheadBytes = 768;
// The rest is left for newcomers to prove themselves in.
constexpr double kProtectedShare = 0.8;
// Even a tiny pool leaves room to overlap fetching with decoding.
constexpr size_t kMinReadAheadBytes = size_t{32} << 20;

class EvictingAccount final : public MemoryAccount {
 public:
  // `last_resort` is charged when nothing is left to evict. It must keep the same count as `parent`.
  EvictingAccount(MemoryAccountPtr parent, MemoryAccountPtr last_resort, std::weak_ptr<BlockPool> pool)
      : parent_(std::move(parent)), last_resort_(std::move(last_resort)), pool_(std::move(pool)) {}

  void Reserve(size_t bytes) override {
    while (true) {
      try {
        parent_->Reserve(bytes);
        return;
      } catch (const Error&) {
        const auto pool = pool_.lock();
        if (!pool || pool->Shrink(bytes) == 0) break;
      }
    }
    last_resort_->Reserve(bytes);
  }

  void Release(size_t bytes) noexcept override { parent_->Release(bytes); }

 private:
  const MemoryAccountPtr parent_;
  const MemoryAccountPtr last_resort_;
  // Weak, because the pool's chunks own this account.
  const std::weak_ptr<BlockPool> pool_;
};

}  // namespace

std::shared_ptr<BlockPool> BlockPool::Create(MemoryLedger& ledger, size_t capacity_bytes) {
  std::shared_ptr<BlockPool> pool(new BlockPool(capacity_bytes));
  pool->account_ = std::make_shared<EvictingAccount>(ledger.pool(), ledger.insistent_pool(), pool);
  const size_t read_ahead_bytes = std::min(std::max(kMinReadAheadBytes, capacity_bytes / 4), ledger.limit_bytes() / 8);
  const auto spare = std::make_shared<EvictingAccount>(ledger.pool(), ledger.pool(), pool);
  pool->read_ahead_ = std::make_shared<LedgerAccount>("read-ahead", spare, read_ahead_bytes);
  ledger.SetReclaimer([weak = std::weak_ptr(pool)](size_t wanted_bytes) {
    if (const auto alive = weak.lock()) alive->Shrink(wanted_bytes);
  });
  return pool;
}

void BlockPool::Find(std::span<const std::string> keys, const Visit& visit, std::span<ChunkPtr> chunks) {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (chunks[i]) continue;
    const auto found = index_.find(keys[i]);
    if (found == index_.end()) continue;
    chunks[i] = found->second->chunk;
    if (visit.fill == Fill::kNormal) Use(found->second, visit);
  }
}

IndexedChunk BlockPool::FindIndexed(const std::string& key, const Visit& visit) {
  const std::lock_guard lock(mutex_);
  const auto found = index_.find(key);
  if (found == index_.end()) return {};
  Entry& entry = *found->second;
  if (!entry.index) entry.index = std::make_shared<ChunkIndex>(*entry.chunk);
  if (visit.fill == Fill::kNormal) Use(found->second, visit);
  return {entry.chunk, entry.index};
}

void BlockPool::Grow(const std::string& key, size_t bytes) {
  std::list<Entry> dropped;
  const std::lock_guard lock(mutex_);
  const auto found = index_.find(key);
  if (found == index_.end()) return;
  Entry& entry = *found->second;
  entry.bytes += bytes;
  (entry.is_protected ? entry.share->second.protection : entry.share->second.probation).bytes += bytes;
  if (entry.is_protected) protected_bytes_ += bytes;
  used_bytes_ += bytes;
  while (used_bytes_ > capacity_bytes_) EvictOne(dropped);
}

bool BlockPool::Contains(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return index_.contains(key);
}

void BlockPool::Insert(const std::string& key, ChunkPtr chunk, const Visit& visit, bool is_from_write) {
  const size_t bytes = chunk->memory_bytes + key.size() + kEntryOverheadBytes;
  if (visit.fill == Fill::kNone || bytes > capacity_bytes_ / 2) return;
  std::list<Entry> dropped;
  const std::lock_guard lock(mutex_);
  const bool fits = used_bytes_ + bytes <= capacity_bytes_;
  if (index_.contains(key) || (visit.fill == Fill::kWarmUp && !fits)) return;
  while (used_bytes_ + bytes > capacity_bytes_) EvictOne(dropped);

  const auto share = shares_.try_emplace(visit.group).first;
  Queue& queue = share->second.probation;
  const auto entry = queue.entries.emplace(queue.entries.end());
  entry->key = key;
  entry->chunk = std::move(chunk);
  entry->bytes = bytes;
  entry->share = share;
  entry->last_reader = visit.reader;
  entry->is_only_in_memory = is_from_write;
  index_.emplace(entry->key, entry);
  queue.bytes += bytes;
  used_bytes_ += bytes;
}

std::vector<Touch> BlockPool::TakeTouches(size_t max_count) {
  std::vector<Touch> touches;
  const std::lock_guard lock(mutex_);
  for (; !touched_.empty() && touches.size() < max_count; touched_.pop_front()) {
    Entry& entry = *touched_.front();
    entry.touched = false;
    touches.push_back({entry.key, entry.share->first, entry.last_reader, entry.keep_until_ms});
    if (std::exchange(entry.is_only_in_memory, false)) touches.back().fresh = entry.chunk;
  }
  return touches;
}

size_t BlockPool::Shrink(size_t bytes) {
  std::list<Entry> dropped;
  const std::lock_guard lock(mutex_);
  const size_t used_before = used_bytes_;
  for (size_t freed = 0; freed < bytes && used_bytes_ > 0;) {
    EvictOne(dropped);
    // A chunk that a query holds frees nothing yet.
    if (dropped.back().chunk.use_count() == 1) freed += dropped.back().bytes;
  }
  return used_before - used_bytes_;
}

std::vector<std::string> BlockPool::NextKeys(Walk& walk, size_t count) {
  std::vector<std::string> keys;
  const std::lock_guard lock(mutex_);
  // The index has grown, and so moved its keys.
  if (walk.buckets != index_.bucket_count()) walk = {0, index_.bucket_count()};
  for (; walk.next_bucket < walk.buckets && keys.size() < count; ++walk.next_bucket) {
    for (auto at = index_.begin(walk.next_bucket); at != index_.end(walk.next_bucket); ++at)
      keys.emplace_back(at->first);
  }
  return keys;
}

void BlockPool::Erase(std::span<const std::string> keys) {
  std::list<Entry> dropped;
  const std::lock_guard lock(mutex_);
  for (const std::string& key : keys) {
    if (const auto found = index_.find(key); found != index_.end()) Remove(found->second, dropped);
  }
}

PoolStats BlockPool::stats() {
  const std::lock_guard lock(mutex_);
  return {capacity_bytes_, used_bytes_, index_.size(), evictions_};
}

void BlockPool::Use(Position entry, const Visit& visit) {
  if (std::exchange(entry->last_reader, visit.reader) == visit.reader) return;
  entry->keep_until_ms = visit.keep_until_ms;
  if (!std::exchange(entry->touched, true)) entry->in_touched = touched_.insert(touched_.end(), &*entry);
  Move(entry, entry->is_protected ? entry->share : shares_.try_emplace(visit.group).first, true);
  while (static_cast<double>(protected_bytes_) > kProtectedShare * static_cast<double>(capacity_bytes_)) {
    const auto coldest = Largest(&Share::protection)->entries.begin();
    Move(coldest, coldest->share, false);
  }
}

void BlockPool::Move(Position entry, Shares::iterator share, bool is_protected) {
  Queue& from = entry->is_protected ? entry->share->second.protection : entry->share->second.probation;
  Queue& to = is_protected ? share->second.protection : share->second.probation;
  to.entries.splice(to.entries.end(), from.entries, entry);
  from.bytes -= entry->bytes;
  to.bytes += entry->bytes;
  if (entry->is_protected) protected_bytes_ -= entry->bytes;
  if (is_protected) protected_bytes_ += entry->bytes;
  entry->share = share;
  entry->is_protected = is_protected;
}

BlockPool::Queue* BlockPool::Largest(Queue Share::*which) {
  Queue* largest = nullptr;
  for (auto& [group, share] : shares_) {
    Queue& queue = share.*which;
    if (queue.bytes > (largest == nullptr ? 0 : largest->bytes)) largest = &queue;
  }
  return largest;
}

void BlockPool::EvictOne(std::list<Entry>& dropped) {
  Queue* queue = Largest(&Share::probation);
  if (queue == nullptr) queue = Largest(&Share::protection);
  ++evictions_;
  Remove(queue->entries.begin(), dropped);
}

// The entry goes to `dropped`, which the caller destroys after unlocking.
void BlockPool::Remove(Position entry, std::list<Entry>& dropped) {
  Queue& queue = entry->is_protected ? entry->share->second.protection : entry->share->second.probation;
  if (entry->touched) touched_.erase(entry->in_touched);
  if (entry->is_protected) protected_bytes_ -= entry->bytes;
  queue.bytes -= entry->bytes;
  used_bytes_ -= entry->bytes;
  index_.erase(entry->key);
  dropped.splice(dropped.end(), queue.entries, entry);
  const Share& share = entry->share->second;
  if (share.probation.bytes + share.protection.bytes == 0) shares_.erase(entry->share);
}

}  // namespace bulkhead::cache
