#pragma once

#include <optional>
#include <span>
#include <vector>

#include "exec/aggregate/group_table.h"

namespace bulkhead {

// Groups one morsel's rows by their keys' codes alone: the codes are the digits of a slot number, so no row is hashed
// or compared, and a string is looked at once a morsel. Used by one thread.
class CodeGroups {
 public:
  explicit CodeGroups(const GroupFormat& format) : format_(format), table_(GroupTable::Direct(format, 0)) {}

  // Returns false when the morsel's keys have too many combinations. `max_slots` is how many are worth it.
  bool Bind(std::span<Node* const> keys, uint64_t max_slots);
  void Add(std::span<Node* const> arguments, Batch& batch, StringArena& strings);

  // Takes the next batch of groups out, in GroupFormat but with no keys yet. Returns 0 when none are left.
  uint32_t Take(uint64_t* groups);
  // The codes of one key for the groups last taken, as 32 bits each.
  void CodesOf(size_t key, uint32_t count, uint32_t* codes) const;

 private:
  // Tables are sorted by their key columns, so a whole batch is often one group, which SIMD can add up.
  [[nodiscard]] std::optional<uint32_t> OnlySlot(const Batch& batch) const;

  const GroupFormat& format_;
  GroupTable table_;
  std::span<Node* const> keys_;
  // The place value of each key's code, and last that of the copy number.
  std::vector<uint32_t> places_;
  uint32_t copies_ = 1;
  size_t next_slot_ = 0;
  std::array<uint32_t, kBatchRows> taken_slots_;
};

}  // namespace bulkhead
