#include "parquet/encoders.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

#include "common/hash.h"
#include "common/simd.h"
#include "parquet/varint.h"

namespace bulkhead::parquet {
namespace {

constexpr size_t kGroupValues = 8;
constexpr size_t kMiniblocks = 4;
constexpr size_t kMiniblockValues = 64;
constexpr size_t kBlockValues = kMiniblocks * kMiniblockValues;
constexpr size_t kSampledBlocks = 32;

// Packs the values, then zeros up to `padded_count`, a multiple of 8. It may touch 8 bytes past the end that it
// returns.
template <class T>
uint8_t* Pack(std::span<const T> values, size_t padded_count, uint32_t width, uint8_t* out) {
  uint8_t* const end = out + padded_count / 8 * width;
  uint64_t pending = 0;
  uint32_t pending_bits = 0;
  const auto put = [&](uint64_t value, uint32_t bits) {
    pending |= value << pending_bits;
    pending_bits += bits;
    StoreUnaligned(out, pending);
    out += pending_bits / 8;
    pending >>= pending_bits & ~7U;
    pending_bits &= 7;
  };
  size_t at = 0;
  // Each put waits for the last, so narrow values go several at a time.
  for (; width <= 14 && at + 4 <= values.size(); at += 4) {
    const uint64_t high = values[at + 2] | uint64_t{values[at + 3]} << width;
    put(values[at] | uint64_t{values[at + 1]} << width | high << 2 * width, 4 * width);
  }
  for (; width <= 28 && at + 2 <= values.size(); at += 2)
    put(values[at] | uint64_t{values[at + 1]} << width, 2 * width);
  for (; width <= 56 && at < values.size(); ++at) put(values[at], width);
  for (; at < values.size(); ++at) {
    put(static_cast<uint32_t>(values[at]), 32);
    put(uint64_t{values[at]} >> 32, width - 32);
  }
  if (pending_bits > 0) ++out;
  std::fill(out, end, 0);
  return end;
}

// The differences between at most kBlockValues + 1 values, less the least of them. They wrap, as the format allows.
template <class T>
struct DeltaBlock {
  using Bits = std::make_unsigned_t<T>;

  DeltaBlock(std::span<const T> values, size_t first) : count(std::min(kBlockValues, values.size() - first - 1)) {
    const auto difference = [](T from, T to) { return static_cast<Bits>(to) - static_cast<Bits>(from); };
    Map(count, offsets.data(), difference, &values[first], &values[first + 1]);
    const auto lesser = [](T low, Bits delta) { return std::min(low, static_cast<T>(delta)); };
    least = Fold(count, std::numeric_limits<T>::max(), lesser, offsets.data());
    const auto above_least = [low = static_cast<Bits>(least)](Bits delta) { return delta - low; };
    Map(count, offsets.data(), above_least, offsets.data());
    for (size_t index = 0; index * kMiniblockValues < count; ++index) {
      const std::span<const Bits> part = Miniblock(index);
      const auto either = [](Bits seen, Bits offset) { return seen | offset; };
      widths[index] = std::bit_width(Fold(part.size(), Bits{0}, either, part.data()));
    }
  }

  [[nodiscard]] std::span<const Bits> Miniblock(size_t index) const {
    const size_t start = index * kMiniblockValues;
    return {&offsets[start], std::min(kMiniblockValues, count - start)};
  }

  size_t count;
  T least = 0;
  std::array<Bits, kBlockValues> offsets;
  std::array<uint8_t, kMiniblocks> widths{};
};

}  // namespace

template <class T>
void AppendHybrid(std::span<const T> values, uint32_t width, Array<uint8_t>& out) {
  const size_t value_bytes = (width + 7) / 8;
  // A shorter repeat would not pay for its header and that of the next run.
  const size_t least_repeat = std::max<size_t>(kGroupValues, 64 / width);
  uint8_t* next = out.Extend((values.size() / kGroupValues + 1) * (width + 2) + 4 * kMaxVarintBytes);
  size_t packed_from = 0;
  const auto pack_until = [&](size_t end) {
    if (end == packed_from) return;
    const size_t groups = (end - packed_from + kGroupValues - 1) / kGroupValues;
    next = WriteVarint(next, groups << 1 | 1);
    next = Pack(values.subspan(packed_from, end - packed_from), groups * kGroupValues, width, next);
  };
  for (size_t at = 0; at + least_repeat <= values.size();) {
    const T value = values[at];
    T differing = values[at + least_repeat - 1] ^ value;
    for (size_t index = 1; index < kGroupValues; ++index) differing |= values[at + index] ^ value;
    size_t end = at + kGroupValues;
    while (differing == 0 && end < values.size() && values[end] == value) ++end;
    if (differing != 0 || end - at < least_repeat) {
      at += kGroupValues;
      continue;
    }
    pack_until(at);
    next = WriteVarint(next, (end - at) << 1);
    StoreUnaligned(next, uint32_t{value});
    next += value_bytes;
    packed_from = at = end;
  }
  pack_until(values.size());
  out.Resize(next - out.data());
}

void AppendRepeat(uint8_t level, size_t count, Array<uint8_t>& out) {
  uint8_t* next = WriteVarint(out.Extend(kMaxVarintBytes + 1), count << 1);
  *next++ = level;
  out.Resize(next - out.data());
}

template <class T>
void AppendDeltas(std::span<const T> values, Array<uint8_t>& out) {
  constexpr size_t kBlockBytes = kMaxVarintBytes + kMiniblocks + kBlockValues * sizeof(T);
  uint8_t* next = out.Extend((values.size() / kBlockValues + 1) * kBlockBytes + 5 * kMaxVarintBytes);
  for (const uint64_t number : {kBlockValues, kMiniblocks, values.size(), ToZigzag(values.empty() ? 0 : values[0])}) {
    next = WriteVarint(next, number);
  }
  for (size_t first = 0; first + 1 < values.size(); first += kBlockValues) {
    const DeltaBlock<T> block(values, first);
    next = std::ranges::copy(block.widths, WriteVarint(next, ToZigzag(block.least))).out;
    for (size_t index = 0; index < kMiniblocks; ++index) {
      if (block.widths[index] > 0) next = Pack(block.Miniblock(index), kMiniblockValues, block.widths[index], next);
    }
  }
  out.Resize(next - out.data());
}

template <class T>
double EstimateDeltaBits(std::span<const T> values) {
  size_t bits = 0;
  size_t count = 0;
  const size_t stride = std::max(kBlockValues, values.size() / kSampledBlocks);
  for (size_t first = 0; first + 1 < values.size(); first += stride) {
    const DeltaBlock<T> block(values, first);
    for (const uint8_t width : block.widths) bits += width * kMiniblockValues;
    count += block.count;
  }
  return static_cast<double>(bits) / static_cast<double>(count);
}

template void AppendHybrid(std::span<const uint8_t>, uint32_t, Array<uint8_t>&);
template void AppendHybrid(std::span<const uint32_t>, uint32_t, Array<uint8_t>&);
template void AppendDeltas(std::span<const int32_t>, Array<uint8_t>&);
template void AppendDeltas(std::span<const int64_t>, Array<uint8_t>&);
template double EstimateDeltaBits(std::span<const int32_t>);
template double EstimateDeltaBits(std::span<const int64_t>);

}  // namespace bulkhead::parquet
