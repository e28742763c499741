#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "column/lanes.h"
#include "nested/packed.h"

// What the functions on whole lists share.
namespace bulkhead::packed {

// An element's bytes, or nothing for NULL.
using Item = std::optional<std::string_view>;

inline Item ItemAt(const List& list, uint32_t index) {
  return list.IsNull(index) ? std::nullopt : Item(list.Bytes(index));
}

inline void AddItem(Builder& builder, Item item) { item ? builder.AddBytes(*item) : builder.AddNull(); }

// Of a list with no NULL.
inline void WriteHeader(char* out, size_t count, Lane lane) {
  StoreUnaligned(out, static_cast<uint32_t>(count) << 4 | static_cast<uint32_t>(lane));
}

// A list of numbers with no NULL, without a Builder's copy.
template <class Arena, class T>
std::string_view MakeList(Arena& arena, std::span<const T> values) {
  if (values.empty()) return "";
  const size_t size = kHeaderBytes + values.size_bytes();
  if (size > kMaxBytes) ThrowTooLarge();
  char* out = arena.Allocate(size);
  WriteHeader(out, values.size(), kLaneOf<T>);
  char* at = out + kHeaderBytes;
  for (T value : values) {
    if constexpr (std::is_floating_point_v<T>)
      value = std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value + 0;
    StoreUnaligned(std::exchange(at, at + sizeof value), value);
  }
  return {out, size};
}

// Numbers distinct elements of one type in order of arrival. It borrows their bytes. NULL is an element like any other.
class ElementSet {
 public:
  explicit ElementSet(const MemoryAccountPtr& account) : entries_(account), slots_(account) {}

  void Clear() {
    entries_.Resize(0);
    slots_.Resize(0);
  }
  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(entries_.size()); }
  [[nodiscard]] Item operator[](uint32_t number) const { return entries_[number].item; }

  [[nodiscard]] std::optional<uint32_t> Find(Item item) const { return Find({KeyOf(item), item}); }
  // Gives its number, which is the size before if it is new.
  uint32_t Insert(Item item) {
    const Entry entry{KeyOf(item), item};
    if (const auto known = Find(entry)) return *known;
    *entries_.Extend(1) = entry;
    if (size() > kFewElements) Index();
    return size() - 1;
  }

 private:
  // So few are searched one by one.
  static constexpr uint32_t kFewElements = 16;

  struct Entry {
    uint64_t key;
    Item item;
  };

  static uint64_t KeyOf(Item item) {
    if (!item) return kHashSeed;
    if (item->size() == sizeof(uint32_t)) return LoadUnaligned<uint32_t>(item->data());
    return item->size() == sizeof(uint64_t) ? LoadUnaligned<uint64_t>(item->data()) : StringRef(*item).Hash();
  }

  [[nodiscard]] size_t SlotOf(uint64_t key) const { return HashWord(key, kHashSeed) & (slots_.size() - 1); }

  [[nodiscard]] std::optional<uint32_t> Find(const Entry& wanted) const {
    const auto is_at = [&](uint32_t at) { return entries_[at].key == wanted.key && entries_[at].item == wanted.item; };
    if (slots_.size() == 0) {
      for (uint32_t number = 0; number < size(); ++number) {
        if (is_at(number)) return number;
      }
      return std::nullopt;
    }
    for (size_t slot = SlotOf(wanted.key); slots_[slot] != 0; slot = (slot + 1) & (slots_.size() - 1)) {
      if (is_at(slots_[slot] - 1)) return slots_[slot] - 1;
    }
    return std::nullopt;
  }

  // Puts the last entry in the table, or all of them in a larger one.
  void Index() {
    const bool is_full = entries_.size() * 2 > slots_.size();
    if (is_full) slots_.Assign(std::bit_ceil(entries_.size() * 4), 0);
    for (uint32_t number = is_full ? 0 : size() - 1; number < size(); ++number) {
      size_t slot = SlotOf(entries_[number].key);
      while (slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = number + 1;
    }
  }

  Array<Entry> entries_;
  // A number plus one, or 0 if free.
  Array<uint32_t> slots_;
};

}  // namespace bulkhead::packed
