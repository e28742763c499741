#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "exec/aggregate/group_table.h"

namespace bulkhead {

// Groups too many for each thread to keep its own copy: one table for the whole query, in shards with a lock each.
// Memory follows the number of groups, and nothing is left to merge at the end.
class SharedGroups {
 public:
  SharedGroups(const GroupFormat& format, uint32_t threads);

  // One thread's buffers, which take a shard's lock once for many groups.
  class Writer {
   public:
    explicit Writer(SharedGroups& shared);
    // In GroupFormat, and readable three words past their end.
    void Add(const uint64_t* groups, uint32_t count);
    void Flush();

   private:
    [[nodiscard]] uint64_t* BufferOf(size_t shard) const { return buffers_.as<uint64_t>() + shard * buffer_words_; }
    void Flush(size_t shard);

    SharedGroups& shared_;
    uint32_t capacity_;
    size_t buffer_words_;
    Buffer buffers_;
    std::vector<uint32_t> counts_;
  };

  // Once all writers have flushed.
  std::vector<std::shared_ptr<GroupTable>> TakeTables();

 private:
  struct alignas(128) Shard {
    std::mutex mutex;
    std::shared_ptr<GroupTable> table;
  };

  const GroupFormat& format_;
  uint64_t seed_;
  std::vector<Shard> shards_;
};

}  // namespace bulkhead
