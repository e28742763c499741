#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "common/hash.h"

namespace bulkhead {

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
    } else if (size_ > 0) {
      std::memcpy(bytes_, start, size_);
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

  // Of a string that is not inline. Serialized blocks keep an offset there.
  void SetAddress(uint64_t address) { StoreUnaligned(bytes_ + 4, address); }

  bool operator==(const StringRef& other) const {
    if (word(0) != other.word(0)) return false;
    return word(1) == other.word(1) || (!is_inline() && std::memcmp(data(), other.data(), size_) == 0);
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
