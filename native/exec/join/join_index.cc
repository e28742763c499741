#include "exec/join/join_index.h"

#include <algorithm>
#include <atomic>

#include "exec/parallel.h"

namespace bulkhead {
namespace {

// A direct bitmap may have this many bits a row, or this many in all, which is still within the L2 cache.
constexpr uint64_t kDirectBitsPerRow = 256;
constexpr uint64_t kCachedBits = uint64_t{1} << 23;
// Lets through one in about as many of the words that it does not hold.
constexpr uint64_t kHashedBitsPerRow = 16;

}  // namespace

template <class Visit>
void JoinIndex::WithPositions(Visit visit) const {
  const uint64_t positions = positions_;
  if (direct_) {
    visit([=, least = static_cast<uint64_t>(range_.min)](int64_t word) {
      return std::min(static_cast<uint64_t>(word) - least, positions);
    });
  } else {
    visit([=](int64_t word) {
      return static_cast<uint64_t>((UInt128{HashWord(word, kHashSeed) * kHashMultiplier} * positions) >> 64);
    });
  }
}

JoinIndex::JoinIndex(const BlockView& words, uint32_t rows, WorkContext& context)
    : words_(static_cast<const int64_t*>(words.data)),
      range_(words.range),
      direct_(range_.width() < std::max(rows * kDirectBitsPerRow, kCachedBits)),
      positions_(direct_ ? static_cast<uint64_t>(range_.width()) + 1 : rows * kHashedBitsPerRow),
      bits_(context.memory()),
      ranks_(context.memory(), positions_ / 64 + 1),
      heads_(context.memory()),
      next_(context.memory()) {
  bits_.Assign(ranks_.size(), 0);
  ForEachRange(context, rows, [&](uint32_t first, uint32_t end) { SetBits(words.valid, first, end); });
  uint32_t ones = 0;
  for (size_t index = 0; index < bits_.size(); ++index) {
    if (index % kBlockRows == 0) context.Checkpoint();
    ranks_[index] = std::exchange(ones, ones + std::popcount(bits_[index]));
  }
  const auto nulls = words.valid == nullptr ? 0 : std::count(words.valid, words.valid + rows, 0);
  if (ones + nulls < rows) {
    heads_.Assign(ones, kNoRow);
    next_.Resize(rows);
  } else {
    heads_.Resize(ones);
  }
  ForEachRange(context, rows, [&](uint32_t first, uint32_t end) { Link(words.valid, first, end); });
}

void JoinIndex::SetBits(const uint8_t* valid, uint32_t first, uint32_t end) {
  WithPositions([&](auto position_of) {
    // Keys often ascend, so their bits are gathered before paying for an atomic operation.
    uint64_t index = 0;
    uint64_t pending = 0;
    const auto flush = [&] {
      std::atomic_ref(bits_[index]).fetch_or(std::exchange(pending, 0), std::memory_order_relaxed);
    };
    for (uint32_t row = first; row < end; ++row) {
      if (valid != nullptr && valid[row] == 0) continue;
      const uint64_t position = position_of(words_[row]);
      if (position / 64 != index) flush();
      index = position / 64;
      pending |= uint64_t{1} << position % 64;
    }
    flush();
  });
}

void JoinIndex::Link(const uint8_t* valid, uint32_t first, uint32_t end) {
  WithPositions([&](auto position_of) {
    for (uint32_t row = first; row < end; ++row) {
      if (valid != nullptr && valid[row] == 0) continue;
      uint32_t& head = heads_[Rank(position_of(words_[row]))];
      if (has_chains()) {
        next_[row] = std::atomic_ref(head).exchange(row, std::memory_order_relaxed);
      } else {
        head = row;
      }
    }
  });
}

bool JoinIndex::MayHoldAnyOf(Range words) const {
  const Range common = words.Intersect(range_);
  if (common.empty() || heads_.size() == 0) return false;
  return !direct_ || Rank(common.min - range_.min) < Rank(common.max - range_.min + 1);
}

template <class Word>
void JoinIndex::MayHold(const Word* __restrict words, uint32_t count, uint8_t* __restrict out) const {
  WithPositions([=, bits = bits_.data()](auto position_of) {
#pragma GCC unroll 4
    for (size_t row = 0; row < count; ++row) {
      const uint64_t position = position_of(words[row]);
      out[row] = (bits[position / 64] >> position % 64) & 1U;
    }
  });
}

void JoinIndex::FindChains(const int64_t* __restrict words, uint32_t count, uint32_t* __restrict rows) const {
  WithPositions([&](auto position_of) {
    for (size_t row = 0; row < count; ++row) rows[row] = Rank(position_of(words[row]));
  });
  const uint32_t* heads = heads_.data();
  for (size_t row = 0; row < count; ++row) rows[row] = heads[rows[row]];
}

template void JoinIndex::MayHold(const int32_t*, uint32_t, uint8_t*) const;
template void JoinIndex::MayHold(const int64_t*, uint32_t, uint8_t*) const;

}  // namespace bulkhead
