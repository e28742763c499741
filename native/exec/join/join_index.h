#pragma once

#include <bit>
#include <cstdint>

#include "column/block.h"
#include "common/hash.h"
#include "memory/array.h"
#include "scheduler/work_context.h"

namespace bulkhead {

// Finds build rows by their key word. Each word has a position in a bitmap: its offset from the least word if the words
// are dense enough, else its hash. The bitmap is small and turns away most probes; the count of ones before a position
// leads to a chain of rows. Immutable once built.
class JoinIndex {
 public:
  static constexpr uint32_t kNoRow = ~0U;

  // `words` is a plain column of 64-bit integers, and must outlive the index.
  JoinIndex(const BlockView& words, uint32_t rows, WorkContext& context);

  // Whether a set bit proves a match.
  [[nodiscard]] bool is_direct() const { return direct_; }
  [[nodiscard]] bool has_chains() const { return next_.size() > 0; }
  [[nodiscard]] bool MayHoldAnyOf(Range words) const;

  template <class Word>
  void MayHold(const Word* words, uint32_t count, uint8_t* out) const;
  // The first row of each word's chain, for words that MayHold has passed.
  void FindChains(const int64_t* words, uint32_t count, uint32_t* rows) const;
  [[nodiscard]] uint32_t Next(uint32_t row) const { return has_chains() ? next_[row] : kNoRow; }
  // A hashed chain also has rows of other words.
  [[nodiscard]] bool Matches(uint32_t row, int64_t word) const { return direct_ || words_[row] == word; }

 private:
  // Calls `visit` with the function from a word to its position. Words out of range get one that is never set.
  template <class Visit>
  void WithPositions(Visit visit) const;
  [[nodiscard]] uint32_t Rank(uint64_t position) const {
    return ranks_[position / 64] + std::popcount(bits_[position / 64] & ((uint64_t{1} << position % 64) - 1));
  }
  void SetBits(const uint8_t* valid, uint32_t first, uint32_t end);
  void Link(const uint8_t* valid, uint32_t first, uint32_t end);

  const int64_t* words_;
  Range range_;
  bool direct_;
  uint64_t positions_;
  Array<uint64_t> bits_;
  Array<uint32_t> ranks_;
  Array<uint32_t> heads_;
  Array<uint32_t> next_;
};

}  // namespace bulkhead
