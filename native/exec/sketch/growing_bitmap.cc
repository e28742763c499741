#include "exec/sketch/growing_bitmap.h"

#include <algorithm>

#include "common/error.h"
#include "common/simd.h"
#include "exec/aggregate/arena_values.h"

namespace bulkhead::bitmap {
namespace {

constexpr size_t kFewChunks = 64;
constexpr size_t kMostSlots = size_t{1} << 31;

size_t WorkOf(const Chunk& chunk) { return chunk.is_bits ? kChunkWords / 8 : chunk.count; }

}  // namespace

Chunk Growing::Slot::chunk() const {
  const void* data = size <= kInlineValues ? few : size == kBits ? static_cast<const void*>(words) : listed;
  return {key, static_cast<uint32_t>(size), size == kBits, static_cast<const char*>(data)};
}

template <class Visit>
void Growing::ForEachChunk(Pacer& pacer, Visit visit) const {
  for (const Slot& slot : std::span(slots_, capacity_)) {
    if (slot.size == 0) continue;
    const Chunk chunk = slot.chunk();
    pacer.Step(WorkOf(chunk));
    visit(chunk);
  }
}

Growing::Slot& Growing::Insert(uint64_t key, StringArena& arena, Pacer& pacer) {
  Reserve(size_t{used_} + 1, arena, pacer);
  ++used_;
  Slot& slot = Find(key);
  slot.key = key;
  return slot;
}

void Growing::Reserve(size_t count, StringArena& arena, Pacer& pacer) {
  if (count * 4 <= size_t{capacity_} * 3) return;
  const size_t capacity = std::bit_ceil(count * 4 / 3 + 1);
  if (capacity > kMostSlots) throw Error(ErrorKind::kMemoryLimit, "One group of a GROUP BY has too many values");
  Growing grown = *this;
  grown.slots_ = AllocateIn<Slot>(arena, capacity);
  grown.capacity_ = static_cast<uint32_t>(capacity);
  for (Slot& slot : std::span(grown.slots_, capacity)) {
    slot = {};
    pacer.Step();
  }
  for (const Slot& slot : std::span(slots_, capacity_)) {
    if (slot.size != 0) grown.Find(slot.key) = slot;
    pacer.Step();
  }
  *this = grown;
}

void Growing::UseBits(Slot& slot, StringArena& arena) {
  auto* words = AllocateIn<uint64_t>(arena, kChunkWords);
  std::fill_n(words, kChunkWords, 0);
  slot.chunk().SetIn(words);
  slot.words = words;
  slot.size = kBits;
}

void Growing::AddListed(Slot& slot, uint16_t low, StringArena& arena) {
  const uint32_t size = slot.size;
  uint16_t* values = size <= kInlineValues ? slot.few : slot.listed;
  const auto note = [=](uint16_t found, uint16_t value) { return found | (value == low ? UINT16_MAX : 0); };
  if (Fold(size, uint16_t{0}, note, values) != 0) return;
  if (size == kMostSearched) {
    UseBits(slot, arena);
    slot.words[low / 64] |= uint64_t{1} << (low % 64);
    return;
  }
  if (size == kInlineValues || size == 4 * kInlineValues || size == 16 * kInlineValues) {
    auto* larger = AllocateIn<uint16_t>(arena, size_t{4} * size);
    std::copy_n(values, size, larger);
    slot.listed = values = larger;
  }
  values[size] = low;
  slot.size = size + 1;
}

void Growing::AddChunk(const Chunk& chunk, StringArena& arena, Pacer& pacer) {
  Slot& slot = Obtain(chunk.key, arena, pacer);
  if (slot.size != kBits && (chunk.is_bits || chunk.count > kMostSearched)) UseBits(slot, arena);
  for (size_t index = 0; slot.size != kBits; ++index) {
    if (index == chunk.count) return;
    AddListed(slot, chunk.Listed(index), arena);
  }
  chunk.SetIn(slot.words);
}

uint64_t Growing::AddStored(std::string_view bytes, StringArena& arena, Pacer& pacer) {
  Reader reader(bytes);
  uint64_t count = 0;
  for (Chunk chunk; reader.Next(chunk); count += chunk.count) {
    pacer.Step(WorkOf(chunk));
    AddChunk(chunk, arena, pacer);
  }
  return count;
}

void Growing::Merge(const Growing& other, StringArena& arena, Pacer& pacer) {
  // Chunks that arrive in the order of their slots would pile up in a table that is about to grow.
  Reserve(other.used_ > kFewChunks ? size_t{used_} + other.used_ : other.used_, arena, pacer);
  other.ForEachChunk(pacer, [&](const Chunk& chunk) { AddChunk(chunk, arena, pacer); });
}

// Each chunk is its key and size, and then its list or its bits.
void Growing::Save(StateWriter& out, Pacer& pacer) const {
  out.Put(used_);
  ForEachChunk(pacer, [&](Chunk chunk) {
    const uint32_t count = chunk.is_bits ? CountBits(chunk.data) : chunk.count;
    const bool stays_bits = count > kMostListed || count == 0;
    out.Put(chunk.key << 16 | (stays_bits ? kBits : count));
    if (stays_bits) return out.PutBytes(chunk.data, sizeof(Words));
    std::array<uint16_t, kMostListed> values;
    size_t size = 0;
    chunk.ForEach([&](uint16_t low) { values[size++] = low; });
    out.PutBytes(values.data(), size * sizeof(uint16_t));
  });
}

void Growing::Load(StateReader& in, StringArena& arena, Pacer& pacer) {
  auto count = in.Take<uint32_t>();
  Reserve(std::min<size_t>(count, in.size()), arena, pacer);
  for (; count > 0; --count) {
    const auto header = in.Take<uint64_t>();
    Chunk chunk{header >> 16, static_cast<uint16_t>(header)};
    if (chunk.count == 0) ThrowDamaged();
    chunk.is_bits = chunk.count == kBits;
    chunk.data = in.TakeBytes(chunk.is_bits ? sizeof(Words) : chunk.count * sizeof(uint16_t)).data();
    pacer.Step(WorkOf(chunk));
    AddChunk(chunk, arena, pacer);
  }
}

uint64_t Growing::Count(Pacer& pacer) const {
  uint64_t count = 0;
  ForEachChunk(pacer, [&](const Chunk& chunk) { count += chunk.is_bits ? CountBits(chunk.data) : chunk.count; });
  return count;
}

void Growing::WriteTo(Writer& out, Array<uint64_t>& keys, Pacer& pacer) const {
  keys.Resize(0);
  ForEachChunk(pacer, [&](const Chunk& chunk) { *keys.Extend(1) = chunk.key; });
  std::sort(keys.begin(), keys.end(), [&](uint64_t left, uint64_t right) {
    pacer.Step();
    return left < right;
  });
  for (const uint64_t key : keys) {
    const Chunk chunk = Find(key).chunk();
    pacer.Step(8 * WorkOf(chunk));
    if (chunk.is_bits) {
      out.AddBits(key, chunk.data);
      continue;
    }
    std::array<uint16_t, kMostSearched> values;
    std::memcpy(values.data(), chunk.data, chunk.count * sizeof(uint16_t));
    std::sort(values.begin(), values.begin() + chunk.count);
    out.AddListed(key, {values.data(), chunk.count});
  }
}

}  // namespace bulkhead::bitmap
