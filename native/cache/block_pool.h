#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cache/stored_table.h"
#include "column/chunk.h"
#include "column/chunk_index.h"
#include "memory/ledger.h"

namespace bulkhead::cache {

// Who uses a chunk, and what that should do to it.
struct Visit {
  const std::string& group;
  // Tells one fragment from another: a chunk is hot only once two have used it.
  uint64_t reader = 0;
  Fill fill = Fill::kNormal;
  double keep_until_ms = 0;
};

// A hit that the disk cache has not heard of.
struct Touch {
  std::string key;
  std::string group;
  uint64_t reader = 0;
  double keep_until_ms = 0;
  // Set at the first hit of a chunk that a write left in the pool, which the disk has never been offered.
  ChunkPtr fresh = nullptr;
};

struct IndexedChunk {
  ChunkPtr chunk;
  std::shared_ptr<ChunkIndex> index;
};

struct PoolStats {
  size_t capacity_bytes = 0;
  size_t used_bytes = 0;
  size_t chunks = 0;
  uint64_t evictions = 0;
};

// How far a listing of the pool's keys has got.
struct Walk {
  size_t next_bucket = 0;
  size_t buckets = 0;
};

// Verified chunks in memory. Safe from any thread. A chunk that is dropped lives on while a query holds it.
//
// A chunk starts on probation in its group's share and is protected once a second reader uses it. Room is taken from
// the group with the most on probation, so neither one long scan nor one group empties the pool.
class BlockPool {
 public:
  // The pool shrinks whenever the ledger's queries need the memory.
  static std::shared_ptr<BlockPool> Create(MemoryLedger& ledger, size_t capacity_bytes);

  // What chunks meant for the pool are charged to. It drops others to make room.
  [[nodiscard]] const MemoryAccountPtr& account() const { return account_; }
  // A bounded part of that account, for fetched bytes that no query has reached yet.
  [[nodiscard]] const LedgerAccountPtr& read_ahead() const { return read_ahead_; }

  // Fills each empty element of `chunks` whose key is present.
  void Find(std::span<const std::string> keys, const Visit& visit, std::span<ChunkPtr> chunks);
  // Both are null if the key is absent. The index stays for as long as the chunk does.
  IndexedChunk FindIndexed(const std::string& key, const Visit& visit);
  // Counts what a chunk's index has gained.
  void Grow(const std::string& key, size_t bytes);
  [[nodiscard]] bool Contains(const std::string& key);
  void Insert(const std::string& key, ChunkPtr chunk, const Visit& visit, bool is_from_write = false);

  // The oldest unreported hits, each chunk once.
  std::vector<Touch> TakeTouches(size_t max_count);
  // Drops chunks until that many bytes are freed or none is left. Returns the bytes dropped.
  size_t Shrink(size_t bytes);
  // Gives the next few keys, and none at the end. A walk meets every key that is present throughout, some perhaps
  // twice.
  std::vector<std::string> NextKeys(Walk& walk, size_t count);
  void Erase(std::span<const std::string> keys);
  [[nodiscard]] PoolStats stats();

 private:
  struct Entry;
  struct Queue {
    // The least recently used comes first.
    std::list<Entry> entries;
    size_t bytes = 0;
  };
  struct Share {
    Queue probation;
    Queue protection;
  };
  using Shares = std::map<std::string, Share>;
  using Position = std::list<Entry>::iterator;
  struct Entry {
    std::string key;
    ChunkPtr chunk;
    // Null until it is searched.
    std::shared_ptr<ChunkIndex> index;
    size_t bytes = 0;
    Shares::iterator share;
    bool is_protected = false;
    uint64_t last_reader = 0;
    double keep_until_ms = 0;
    bool is_only_in_memory = false;
    bool touched = false;
    std::list<Entry*>::iterator in_touched;
  };

  explicit BlockPool(size_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // These need the mutex.
  void Use(Position entry, const Visit& visit);
  void Move(Position entry, Shares::iterator share, bool is_protected);
  Queue* Largest(Queue Share::*which);
  void EvictOne(std::list<Entry>& dropped);
  void Remove(Position entry, std::list<Entry>& dropped);

  const size_t capacity_bytes_;
  MemoryAccountPtr account_;
  LedgerAccountPtr read_ahead_;

  // Guards the rest. Nothing is charged or freed while it is held.
  std::mutex mutex_;
  std::unordered_map<std::string_view, Position> index_;
  Shares shares_;
  std::list<Entry*> touched_;
  size_t used_bytes_ = 0;
  size_t protected_bytes_ = 0;
  uint64_t evictions_ = 0;
};

}  // namespace bulkhead::cache
