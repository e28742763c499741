#include "exec/expr/mask.h"

#include <array>

#include "common/hash.h"
#include "common/limits.h"
#include "common/simd.h"

namespace bulkhead {
namespace {

using EightPositions = uint16_t __attribute__((vector_size(16)));

// For each byte, where its bits are set.
constexpr auto kPositionsOfBits = [] {
  std::array<std::array<uint16_t, 8>, 256> table{};
  for (uint32_t bits = 0; bits < table.size(); ++bits) {
    uint32_t found = 0;
    for (uint16_t bit = 0; bit < 8; ++bit) {
      if (((bits >> bit) & 1U) != 0) table[bits][found++] = bit;
    }
  }
  return table;
}();

// Multiplying eight mask bytes by these leaves, in the top byte, their bits and their sum.
constexpr uint64_t kPackBytes = 0x0102040810204080;
constexpr uint64_t kSumBytes = 0x0101010101010101;

}  // namespace

const uint8_t* UniformMask(bool value) {
  static constexpr auto kMasks = [] {
    std::array<std::array<uint8_t, kBatchRows>, 2> masks{};
    masks[1].fill(1);
    return masks;
  }();
  return kMasks[value ? 1 : 0].data();
}

const uint8_t* IntersectMasks(const uint8_t* left, const uint8_t* right, uint32_t count, uint8_t* out) {
  if (left == nullptr || right == nullptr) return left == nullptr ? right : left;
  Map(
      count, out, [](uint8_t a, uint8_t b) { return a & b; }, left, right);
  return out;
}

uint32_t CountMask(const uint8_t* mask, uint32_t count) {
  return Vectorized([=] {
    // Each of these counters sees too few rows to overflow.
    constexpr uint32_t kCounters = 64;
    static_assert(kBatchRows / kCounters < 256);
    std::array<uint8_t, kCounters> counters{};
    size_t row = 0;
    for (; row + kCounters <= count; row += kCounters) {
      for (size_t i = 0; i < kCounters; ++i) counters[i] += mask[row + i];
    }
    uint16_t total = 0;
    for (const uint8_t counter : counters) total += counter;
    for (; row < count; ++row) total += mask[row];
    return total;
  });
}

uint32_t MaskToPositions(const uint8_t* mask, uint32_t count, uint16_t* positions) {
  constexpr uint32_t kStride = 64;
  uint16_t* out = positions;
  uint32_t row = 0;
  for (; row + kStride <= count; row += kStride) {
    const auto words = LoadUnaligned<std::array<uint64_t, kStride / 8>>(mask + row);
    uint64_t any = 0;
    for (const uint64_t word : words) any |= word;
    if (any == 0) continue;
    EightPositions base = EightPositions{} + static_cast<uint16_t>(row);
#pragma GCC unroll 8
    for (const uint64_t word : words) {
      StoreUnaligned(out, LoadUnaligned<EightPositions>(&kPositionsOfBits[(word * kPackBytes) >> 56]) + base);
      out += (word * kSumBytes) >> 56;
      base += 8;
    }
  }
  for (; row < count; ++row) {
    *out = static_cast<uint16_t>(row);
    out += mask[row];
  }
  return static_cast<uint32_t>(out - positions);
}

}  // namespace bulkhead
