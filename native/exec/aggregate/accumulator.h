#pragma once

#include <cstdint>
#include <memory>

#include "column/string_arena.h"
#include "exec/batch.h"

namespace bulkhead {

// Consecutive groups, each `stride` words.
struct GroupRows {
  const uint64_t* words;
  uint32_t stride;
  uint32_t count;
};

// One running value that every group keeps, in a few words that are all zero while it has seen nothing.
// Every pointer here is to that value's own first word in the first group. Holds no state, so threads share it.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  [[nodiscard]] virtual uint32_t words() const = 0;
  // Adds row i to the group at `offsets[i]`. Strings that a group keeps are copied to `strings`.
  virtual void Update(Node& argument, const Rows& rows, uint64_t* groups, const uint32_t* offsets,
                      StringArena& strings) const = 0;
  // Adds all the live rows to one group.
  virtual void Reduce(Node& argument, const Batch& batch, uint64_t* group, StringArena& strings) const = 0;
  virtual void Merge(GroupRows partials, uint64_t* groups, const uint32_t* offsets) const = 0;
  // Writes each group's result, and returns their lane.
  virtual Lane Read(GroupRows groups, void* out) const = 0;
};

// Counts NULLs rather than values, so it costs nothing where there are none.
std::unique_ptr<Accumulator> NewNullCount();
// `lane` is kI64, kI128 or kF64, and must hold any total. A 128-bit total that overflows is out of range for `type`.
std::unique_ptr<Accumulator> NewSum(Lane lane, Type type);
// `lane` is kI64, kI128, kF64 or kString.
std::unique_ptr<Accumulator> NewExtreme(Lane lane, bool is_min);
// The variance of doubles, or its root.
std::unique_ptr<Accumulator> NewSpread(bool is_of_sample, bool is_root);

}  // namespace bulkhead
