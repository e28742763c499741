#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace bulkhead {

template <class T>
T LoadUnaligned(const void* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
void StoreUnaligned(void* target, const T& value) {
  std::memcpy(target, &value, sizeof value);
}

inline constexpr uint64_t kHashSeed = 0x243f6a8885a308d3;
inline constexpr uint64_t kHashMultiplier = 0x9e3779b97f4a7c15;

// Folding both halves of the product lets every input bit reach every output bit.
inline uint64_t FoldedProduct(uint64_t left, uint64_t right) {
  const auto product = static_cast<unsigned __int128>(left) * right;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// MurmurHash3's finaliser. Stored bitmaps hold its results, so it can never change.
inline uint32_t Mix32(uint32_t bits) {
  bits = (bits ^ bits >> 16) * 0x85ebca6b;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35;
  return bits ^ bits >> 16;
}

inline uint64_t HashWord(uint64_t word, uint64_t seed) { return FoldedProduct(word ^ seed, kHashMultiplier); }

inline uint64_t HashPair(uint64_t first, uint64_t second, uint64_t seed) {
  // The sum keeps either word alive should the other cancel its constant.
  return FoldedProduct(first ^ seed, second ^ kHashMultiplier) + first + (second << 1);
}

// Part of the block format: changing it needs a new format version.
inline uint64_t HashBytes(const void* data, size_t size, uint64_t seed = kHashSeed) {
  const auto* bytes = static_cast<const uint8_t*>(data);
  const auto absorb = [](const uint8_t* at, uint64_t state) {
    return state ^ HashPair(LoadUnaligned<uint64_t>(at), LoadUnaligned<uint64_t>(at + 8), state);
  };
  uint64_t state = HashWord(size, seed);
  if (size < 16) {
    uint8_t padded[16] = {};
    if (size > 0) std::memcpy(padded, bytes, size);
    return HashWord(absorb(padded, state), seed);
  }
  // Two chains, so that one's multiplication overlaps the other's.
  uint64_t other = ~state;
  size_t at = 0;
  for (; at + 32 < size; at += 32) {
    state = absorb(bytes + at, state);
    other = absorb(bytes + at + 16, other);
  }
  if (at + 16 < size) state = absorb(bytes + at, state);
  return HashPair(state, absorb(bytes + size - 16, other), seed);
}

}  // namespace bulkhead
