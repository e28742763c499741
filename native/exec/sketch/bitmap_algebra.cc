#include "exec/sketch/bitmap_algebra.h"

#include "common/simd.h"

namespace bulkhead::bitmap {
namespace {

// For up to so many values in two chunks, walking both is quicker than going through bits.
constexpr uint32_t kMostWalked = 256;

// Of the values that are only on the left, only on the right, or on both sides.
struct Keeps {
  explicit Keeps(Operation operation)
      : left(operation != Operation::kAnd),
        right(operation == Operation::kOr || operation == Operation::kXor),
        both(operation == Operation::kAnd || operation == Operation::kOr) {}

  bool left;
  bool right;
  bool both;
};

// Gives `visit` each key's two chunks, of which one may be null.
template <class Visit>
void Pair(std::string_view left_bytes, std::string_view right_bytes, Pacer& pacer, Visit visit) {
  Reader lefts(left_bytes);
  Reader rights(right_bytes);
  Chunk left;
  Chunk right;
  bool has_left = lefts.Next(left);
  bool has_right = rights.Next(right);
  while (has_left || has_right) {
    const bool takes_left = has_left && (!has_right || left.key <= right.key);
    const bool takes_right = has_right && (!has_left || right.key <= left.key);
    pacer.Step(1 + std::min(left.count + right.count, kMostListed) / 8);
    visit(takes_left ? &left : nullptr, takes_right ? &right : nullptr);
    if (takes_left) has_left = lefts.Next(left);
    if (takes_right) has_right = rights.Next(right);
  }
}

bool AreFew(const Chunk& left, const Chunk& right) {
  return !left.is_bits && !right.is_bits && left.count + right.count <= kMostWalked;
}

// Returns how many values it wrote.
size_t Walk(Keeps keeps, const Chunk& left, const Chunk& right, uint16_t* out) {
  constexpr uint32_t kPastAll = 1 << 16;
  size_t size = 0;
  for (size_t at_left = 0, at_right = 0; at_left < left.count || at_right < right.count;) {
    const uint32_t one = at_left < left.count ? left.Listed(at_left) : kPastAll;
    const uint32_t other = at_right < right.count ? right.Listed(at_right) : kPastAll;
    out[size] = static_cast<uint16_t>(std::min(one, other));
    size += (one == other ? keeps.both : one < other ? keeps.left : keeps.right) ? 1 : 0;
    at_left += one <= other ? 1 : 0;
    at_right += other <= one ? 1 : 0;
  }
  return size;
}

Chunk AsBits(const Chunk& chunk, Words& room) {
  if (chunk.is_bits) return chunk;
  room.fill(0);
  chunk.SetIn(room.data());
  return {chunk.key, chunk.count, true, reinterpret_cast<const char*>(room.data())};
}

void CombineBits(Keeps keeps, Chunk left, Chunk right, uint64_t* out) {
  const auto mask = [](bool is_kept) { return is_kept ? ~uint64_t{0} : 0; };
  Vectorized([=, only_left = mask(keeps.left), only_right = mask(keeps.right), both = mask(keeps.both)] {
    BULKHEAD_INDEPENDENT_ITERATIONS
    for (size_t index = 0; index < kChunkWords; ++index) {
      const uint64_t one = left.Word(index);
      const uint64_t other = right.Word(index);
      out[index] = (one & ~other & only_left) | (~one & other & only_right) | (one & other & both);
    }
  });
}

uint32_t CountCommon(const Chunk& left, const Chunk& right) {
  const Keeps common(Operation::kAnd);
  if (AreFew(left, right)) {
    std::array<uint16_t, kMostWalked> values;
    return Walk(common, left, right, values.data());
  }
  Words words;
  if (left.is_bits && right.is_bits) {
    CombineBits(common, left, right, words.data());
    return CountBits(words.data());
  }
  const Chunk bits = AsBits(left.is_bits ? left : right, words);
  uint32_t count = 0;
  (left.is_bits ? right : left).ForEach([&](uint16_t low) { count += bits.Word(low / 64) >> (low % 64) & 1; });
  return count;
}

}  // namespace

void Combine(Operation operation, std::string_view left_bytes, std::string_view right_bytes, Writer& out,
             Pacer& pacer) {
  const Keeps keeps(operation);
  Pair(left_bytes, right_bytes, pacer, [&](const Chunk* left, const Chunk* right) {
    if (right == nullptr) {
      if (keeps.left) out.Add(*left);
    } else if (left == nullptr) {
      if (keeps.right) out.Add(*right);
    } else if (AreFew(*left, *right)) {
      std::array<uint16_t, kMostWalked> values;
      out.AddListed(left->key, {values.data(), Walk(keeps, *left, *right, values.data())});
    } else {
      std::array<Words, 3> words;
      CombineBits(keeps, AsBits(*left, words[0]), AsBits(*right, words[1]), words[2].data());
      out.AddBits(left->key, words[2].data());
    }
  });
}

uint64_t Count(std::string_view bytes, Pacer& pacer) {
  Reader reader(bytes);
  uint64_t count = 0;
  for (Chunk chunk; reader.Next(chunk); pacer.Step()) count += chunk.count;
  return count;
}

uint64_t CountCombined(Operation operation, std::string_view left_bytes, std::string_view right_bytes, Pacer& pacer) {
  const Keeps keeps(operation);
  uint64_t count = 0;
  Pair(left_bytes, right_bytes, pacer, [&](const Chunk* left, const Chunk* right) {
    const uint32_t common = left != nullptr && right != nullptr ? CountCommon(*left, *right) : 0;
    if (keeps.both) count += common;
    if (keeps.left && left != nullptr) count += left->count - common;
    if (keeps.right && right != nullptr) count += right->count - common;
  });
  return count;
}

}  // namespace bulkhead::bitmap
