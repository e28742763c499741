#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "column/block.h"
#include "exec/aggregate/accumulator.h"
#include "exec/plan.h"

namespace bulkhead {

// The keys of a batch: word w of row i is at [w * kBatchRows + i].
using PackedKeys = uint64_t*;

// Packs a row's keys into as few words as their bounds allow, so that tables hash and compare only words.
// A string is packed as its id in a StringInterner. Holds no state, so threads share it.
class KeyLayout {
 public:
  explicit KeyLayout(std::span<const plan::ColumnInfo> keys);

  [[nodiscard]] uint32_t words() const { return static_cast<uint32_t>(used_bits_.size()); }
  // When there is one word, a number that it is always below.
  [[nodiscard]] std::optional<uint64_t> domain() const { return domain_; }
  // The lane in which Pack takes a key. For a string it is kI32: ids, with 0 for NULL and no validity.
  [[nodiscard]] Lane lane(size_t key) const { return fields_[key].lane; }

  // Adds one key to words that start as zero.
  void Pack(size_t key, FlatColumn column, uint32_t count, PackedKeys packed) const;
  // Adds a string key to consecutive groups that lack it. `keys` points at the first one's first key word.
  void AddIds(size_t key, const uint32_t* ids, uint32_t count, uint64_t* keys, size_t stride) const;
  // `keys` points at the first group's first key word. `values` needs 16 bytes a group, and `valid` one.
  BlockView Unpack(size_t key, GroupRows keys, void* values, uint8_t* valid) const;

 private:
  struct Bits {
    uint32_t word = 0;
    uint32_t shift = 0;
    uint64_t mask = 0;
  };
  // Up to 64 bits hold an offset from `base`, with 0 for NULL. Wider ones spill into `high` and `present`.
  struct Field {
    Lane lane = Lane::kI32;
    bool nullable = false;
    Int128 base = 0;
    Bits low;
    Bits high;
    Bits present;
  };

  Bits Allot(uint64_t largest);
  Field NewField(const plan::ColumnInfo& key);

  std::vector<Field> fields_;
  std::vector<uint32_t> used_bits_;
  std::optional<uint64_t> domain_;
};

}  // namespace bulkhead
