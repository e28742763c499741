#pragma once

#include <vector>

#include "exec/aggregate/thread_groups.h"

namespace bulkhead {

// Groups that still lack the id of one string key. Among millions of strings, every lookup would miss the CPU's caches
// and its TLB. So groups wait here with their strings, by the interner's shard, until there are enough to make a visit
// to that shard worth while. Used by one thread.
class WaitingGroups {
 public:
  // Finished groups go to `target`.
  WaitingGroups(Grouping& grouping, size_t key, ThreadGroups& target);

  [[nodiscard]] size_t key() const { return key_; }
  // In GroupFormat, and readable three words past their end.
  void Add(const uint64_t* groups, FlatColumn strings, uint32_t count);
  // Ends this object's use.
  void Flush();

 private:
  // A record is this, the group, then the string's bytes padded to whole words.
  struct Header {
    uint32_t hash;
    uint32_t string_bytes;
  };
  struct Pending {
    Buffer records;
    uint64_t* next = nullptr;
    uint64_t* end = nullptr;
  };

  [[nodiscard]] size_t RecordWords(size_t string_bytes) const { return 1 + stride_ + (string_bytes + 7) / 8; }
  void AddNulls(const uint64_t* groups, const uint8_t* valid, uint32_t count);
  void MakeRoom(uint32_t shard, size_t words);
  void Flush(uint32_t shard);

  Grouping& grouping_;
  size_t key_;
  uint32_t stride_;
  StringInterner& interner_;
  ThreadGroups& target_;
  std::vector<Pending> pending_;
  Array<uint64_t> groups_;
  Array<StringRef> strings_;
};

}  // namespace bulkhead
