#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "common/hash.h"

namespace bulkhead {

// Most strings are so short that calling memcmp costs more than comparing them.
inline bool SameBytes(const char* left, const char* right, size_t size) {
  const auto difference = [=]<class Word>(Word, size_t at) {
    at = std::min(at, size - sizeof(Word));
    return LoadUnaligned<Word>(left + at) ^ LoadUnaligned<Word>(right + at);
  };
  if (size < 4 || size > 32) return std::memcmp(left, right, size) == 0;
  if (size < 8) return (difference(uint32_t{}, 0) | difference(uint32_t{}, 4)) == 0;
  constexpr uint64_t kWord = 0;
  return (difference(kWord, 0) | difference(kWord, 8) | difference(kWord, 16) | difference(kWord, 24)) == 0;
}

// A string in DuckDB's layout: up to 12 bytes inline and zero-padded, else 4 leading bytes and a borrowed pointer.
class alignas(8) StringRef {
 public:
  static constexpr uint32_t kInlineBytes = 12;

  StringRef() = default;
  explicit StringRef(std::string_view text) : size_(static_cast<uint32_t>(text.size())) {
    const char* start = text.data();
    if (!is_inline()) {
      std::memcpy(bytes_, start, 4);
      std::memcpy(bytes_ + 4, &start, sizeof start);
    } else if (size_ >= 8) {
      std::memcpy(bytes_, start, 8);
      const uint64_t last = LoadUnaligned<uint32_t>(start + size_ - 4);
      StoreUnaligned(bytes_ + 8, static_cast<uint32_t>(last >> (8 * (kInlineBytes - size_))));
    } else if (size_ >= 4) {
      const uint64_t last = LoadUnaligned<uint32_t>(start + size_ - 4);
      StoreUnaligned(bytes_, LoadUnaligned<uint32_t>(start) | last << (8 * (size_ - 4)));
    } else if (size_ > 0) {
      const auto placed = [=](uint32_t at) { return uint32_t{static_cast<uint8_t>(start[at])} << (8 * at); };
      StoreUnaligned(bytes_, placed(0) | placed(size_ / 2) | placed(size_ - 1));
    }
  }

  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] bool is_inline() const { return size_ <= kInlineBytes; }
  [[nodiscard]] const char* data() const {
    const char* pointer = nullptr;
    std::memcpy(&pointer, bytes_ + 4, sizeof pointer);
    return is_inline() ? bytes_ : pointer;
  }
  // Of an inline string, valid only while this object is.
  [[nodiscard]] std::string_view view() const { return {data(), size_}; }

  // The two halves: size with prefix, then the rest or the pointer.
  [[nodiscard]] uint64_t word(int index) const {
    uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(this) + sizeof value * index, sizeof value);
    return value;
  }

  [[nodiscard]] uint64_t Hash() const {
    return is_inline() ? HashWord(HashPair(word(0), word(1), kHashSeed), kHashSeed) : HashBytes(data(), size_);
  }

  // Of a string that is not inline. Serialized blocks have 0 there.
  void SetAddress(uint64_t address) { StoreUnaligned(bytes_ + 4, address); }

  // Needs no branch. It tells whether the strings are equal if either is inline.
  [[nodiscard]] bool HasSameWords(const StringRef& other) const {
    return ((word(0) ^ other.word(0)) | (word(1) ^ other.word(1))) == 0;
  }

  bool operator==(const StringRef& other) const {
    if (word(0) != other.word(0)) return false;
    return word(1) == other.word(1) || (!is_inline() && SameBytes(data(), other.data(), size_));
  }
  bool operator<(const StringRef& other) const {
    return prefix() != other.prefix() ? prefix() < other.prefix() : view() < other.view();
  }

 private:
  [[nodiscard]] uint32_t prefix() const { return __builtin_bswap32(static_cast<uint32_t>(word(0) >> 32)); }

  uint32_t size_ = 0;
  char bytes_[kInlineBytes] = {};
};
static_assert(sizeof(StringRef) == 16);

}  // namespace bulkhead
