#pragma once

#include "common/error.h"
#include "exec/aggregate/value_set.h"

namespace bulkhead {

// A state of two words: how often each word or string has come. It lies in an arena.
template <class T>
class ValueCounts {
 public:
  using Bytes = typename ValueSet<T>::Bytes;

  // A free slot has a count of 0.
  struct Entry {
    T value;
    uint64_t count;
  };

  void Add(const T& value, uint64_t count, Bytes bytes, StringArena& arena, Pacer& pacer) {
    Reserve(size_t{size_} + 1, arena, pacer);
    Entry& entry = Find(value);
    if (entry.count == 0) {
      entry.value = bytes == Bytes::kCopied ? KeepIn(arena, value) : value;
      ++size_;
    }
    entry.count += count;
  }

  void Merge(const ValueCounts& other, StringArena& arena, Pacer& pacer) {
    // Values that arrive in the order of their slots would pile up in a table that is about to grow.
    Reserve(other.size_ > kFewValues ? size_t{size_} + other.size_ : other.size_, arena, pacer);
    other.ForEach(pacer, [&](const Entry& entry) { Add(entry.value, entry.count, Bytes::kBorrowed, arena, pacer); });
  }

  template <class Visit>
  void ForEach(Pacer& pacer, Visit visit) const {
    for (const Entry& entry : std::span(slots_, capacity_)) {
      pacer.Step();
      if (entry.count != 0) visit(entry);
    }
  }

  void Save(StateWriter& out, Pacer& pacer) const {
    out.Put(size_);
    ForEach(pacer, [&](const Entry& entry) {
      out.Put(entry.value);
      out.Put(entry.count);
    });
  }

  void Load(StateReader& in, StringArena& arena, Pacer& pacer) {
    auto count = in.Take<uint32_t>();
    Reserve(std::min<size_t>(count, in.size()), arena, pacer);
    for (; count > 0; --count) {
      pacer.Step();
      const T value = in.Take<T>();
      Add(value, in.Take<uint64_t>(), Bytes::kCopied, arena, pacer);
    }
  }

 private:
  static constexpr size_t kFewValues = 256;
  static constexpr size_t kMostSlots = size_t{1} << 31;

  [[nodiscard]] Entry& Find(const T& value) const {
    size_t at = ValueSet<T>::Hash(value) & (capacity_ - 1);
    while (!(slots_[at].value == value) && slots_[at].count != 0) at = (at + 1) & (capacity_ - 1);
    return slots_[at];
  }

  void Reserve(size_t count, StringArena& arena, Pacer& pacer) {
    if (count * 2 > capacity_) Grow(count, arena, pacer);
  }

  [[gnu::noinline]] void Grow(size_t count, StringArena& arena, Pacer& pacer) {
    const size_t capacity = std::max<size_t>(std::bit_ceil(count * 2), 4);
    if (capacity > kMostSlots) throw Error(ErrorKind::kMemoryLimit, "One group of a GROUP BY has too many values");
    ValueCounts grown = *this;
    grown.slots_ = AllocateIn<Entry>(arena, capacity);
    grown.capacity_ = static_cast<uint32_t>(capacity);
    for (Entry& entry : std::span(grown.slots_, capacity)) {
      entry = {};
      pacer.Step();
    }
    ForEach(pacer, [&](const Entry& entry) { grown.Find(entry.value) = entry; });
    *this = grown;
  }

  Entry* slots_ = nullptr;
  uint32_t capacity_ = 0;
  uint32_t size_ = 0;
};

}  // namespace bulkhead
