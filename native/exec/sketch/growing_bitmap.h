#pragma once

#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/pacer.h"
#include "exec/sketch/bitmap_format.h"

namespace bulkhead::bitmap {

// A state of two words: a set of integers that takes them in any order. It lies in an arena, as a hash table of chunks.
class [[gnu::may_alias]] Growing {
 public:
  void Add(uint64_t value, StringArena& arena, Pacer& pacer) {
    Slot& slot = Obtain(value >> 16, arena, pacer);
    const auto low = static_cast<uint16_t>(value);
    if (slot.size != kBits) return AddListed(slot, low, arena);
    slot.words[low / 64] |= uint64_t{1} << (low % 64);
  }
  // Returns how many values the bytes say that they have.
  uint64_t AddStored(std::string_view bytes, StringArena& arena, Pacer& pacer);

  void Merge(const Growing& other, StringArena& arena, Pacer& pacer);
  void Save(StateWriter& out, Pacer& pacer) const;
  void Load(StateReader& in, StringArena& arena, Pacer& pacer);

  [[nodiscard]] uint64_t Count(Pacer& pacer) const;
  // `keys` is scratch.
  void WriteTo(Writer& out, Array<uint64_t>& keys, Pacer& pacer) const;

 private:
  static constexpr uint32_t kInlineValues = 4;
  // Up to here a chunk is a list in no order, which is searched whole. Its room is a power of four.
  static constexpr uint32_t kMostSearched = 256;
  static constexpr uint32_t kBits = UINT16_MAX;

  struct Slot {
    // 0 for a free slot.
    uint64_t size : 16;
    uint64_t key : 48;
    union {
      uint16_t few[kInlineValues];
      uint16_t* listed;
      uint64_t* words;
    };

    [[nodiscard]] Chunk chunk() const;
  };

  [[nodiscard]] Slot& Find(uint64_t key) const {
    size_t at = (key * kHashMultiplier >> 32) * capacity_ >> 32;
    while (slots_[at].key != key && slots_[at].size != 0) at = (at + 1) & (capacity_ - 1);
    return slots_[at];
  }

  // The caller must give a new slot a value.
  Slot& Obtain(uint64_t key, StringArena& arena, Pacer& pacer) {
    Slot* slot = slots_ == nullptr ? nullptr : &Find(key);
    return slot != nullptr && slot->size != 0 ? *slot : Insert(key, arena, pacer);
  }

  Slot& Insert(uint64_t key, StringArena& arena, Pacer& pacer);
  void Reserve(size_t count, StringArena& arena, Pacer& pacer);
  void AddChunk(const Chunk& chunk, StringArena& arena, Pacer& pacer);
  static void AddListed(Slot& slot, uint16_t low, StringArena& arena);
  static void UseBits(Slot& slot, StringArena& arena);

  template <class Visit>
  void ForEachChunk(Pacer& pacer, Visit visit) const;

  Slot* slots_ = nullptr;
  uint32_t capacity_ = 0;
  uint32_t used_ = 0;
};

}  // namespace bulkhead::bitmap
