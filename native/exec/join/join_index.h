#pragma once

#include <cstdint>

#include "exec/join/key_set.h"

namespace bulkhead {

// Finds build rows by their key word: the count of ones before its position in a KeySet leads to a chain of rows.
// Immutable once built.
class JoinIndex {
 public:
  static constexpr uint32_t kNoRow = ~0U;

  // `words` is the set of a column with this many rows, and must outlive the index.
  JoinIndex(const KeySet& words, uint32_t rows, WorkContext& context);

  [[nodiscard]] bool has_chains() const { return next_.size() > 0; }
  // The first row of each word's chain, for words that the set may hold.
  void FindChains(const int64_t* words, uint32_t count, uint32_t* rows) const;
  [[nodiscard]] uint32_t Next(uint32_t row) const { return has_chains() ? next_[row] : kNoRow; }
  // A hashed chain also has rows of other words.
  [[nodiscard]] bool Matches(uint32_t row, int64_t word) const {
    return words_.is_direct() || words_.WordOf(row) == word;
  }

 private:
  const KeySet& words_;
  Array<uint32_t> heads_;
  Array<uint32_t> next_;
};

}  // namespace bulkhead
