#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/hash.h"
#include "memory/array.h"

// A BITMAP's bytes, as docs/bitmaps.md gives them. They are stored, so a change needs a new first byte.
namespace bulkhead::bitmap {

enum Form : uint8_t { kEmpty, kOneNarrow, kNarrow, kOneWide, kWide };

inline constexpr size_t kMaxBitmapBytes = size_t{64} << 20;
inline constexpr uint32_t kChunkWords = 1024;
// A chunk with more values is kept as bits.
inline constexpr uint32_t kMostListed = 4096;

using Words = std::array<uint64_t, kChunkWords>;

[[noreturn]] void ThrowDamaged();

// The values that share all but their last 16 bits.
struct Chunk {
  uint64_t key = 0;
  uint32_t count = 0;
  bool is_bits = false;
  const char* data = nullptr;

  [[nodiscard]] uint16_t Listed(size_t index) const { return LoadUnaligned<uint16_t>(data + 2 * index); }
  [[nodiscard]] uint64_t Word(size_t index) const { return LoadUnaligned<uint64_t>(data + 8 * index); }
  [[nodiscard]] bool Contains(uint16_t low) const;
  void SetIn(uint64_t* words) const;

  // Gives `visit` the last 16 bits of each value, in order.
  template <class Visit>
  void ForEach(Visit visit) const {
    for (size_t index = 0; index < (is_bits ? 0 : count); ++index) visit(Listed(index));
    for (size_t index = 0; index < (is_bits ? kChunkWords : 0); ++index) {
      for (uint64_t word = Word(index); word != 0; word &= word - 1)
        visit(static_cast<uint16_t>(index * 64 + std::countr_zero(word)));
    }
  }
};

uint32_t CountBits(const void* words);

// Gives chunks in order. It reads nothing outside the bytes, whatever they are, and throws Error(kBadData) unless their
// structure is sound. It does not look into a chunk, so those who do must not rely on its order or count for safety.
class Reader {
 public:
  explicit Reader(std::string_view bytes);

  // The chunk lasts until the next call.
  bool Next(Chunk& chunk);

 private:
  const char* Take(size_t size);
  void StartPart();
  void ExpandRuns();

  std::string_view rest_;
  Form form_;
  // A part is one 32-bit Roaring bitmap.
  uint64_t parts_left_ = 0;
  uint64_t part_key_ = 0;
  const char* headers_ = nullptr;
  const char* run_flags_ = nullptr;
  uint32_t index_ = 0;
  uint32_t count_ = 0;
  uint64_t least_key_ = 0;
  Words expanded_;
};

// Needs at most kMostSingleBytes at `out`.
inline constexpr size_t kMostSingleBytes = 9;
inline std::string_view WriteSingle(uint64_t value, char* out) {
  const bool is_wide = value > UINT32_MAX;
  out[0] = static_cast<char>(is_wide ? kOneWide : kOneNarrow);
  StoreUnaligned(out + 1, value);
  return {out, is_wide ? kMostSingleBytes : 1 + sizeof(uint32_t)};
}

// Makes one bitmap after another from chunks in order. Equal sets get equal bytes. Throws Error(kLimitExceeded) past
// kMaxBitmapBytes.
class Writer {
 public:
  explicit Writer(const MemoryAccountPtr& memory) : entries_(memory), contents_(memory) {}

  // In order, and at most kMostListed. Both take a chunk with no values.
  void AddListed(uint64_t key, std::span<const uint16_t> values);
  void AddBits(uint64_t key, const void* words);
  void Add(const Chunk& chunk);

  // Into the memory of a Call or a StringArena. Leaves it empty.
  template <class Arena>
  std::string_view Finish(Arena& arena) {
    return WriteTo(arena.Allocate(MostBytes()));
  }

 private:
  struct Entry {
    uint64_t key;
    uint32_t count;
  };

  char* StartChunk(uint64_t key, uint32_t count);
  [[nodiscard]] size_t MostBytes() const;
  std::string_view WriteTo(char* start);

  Array<Entry> entries_;
  Array<char> contents_;
  size_t parts_ = 0;
};

}  // namespace bulkhead::bitmap
