#include "exec/join/join_index.h"

#include <atomic>

#include "exec/parallel.h"

namespace bulkhead {

JoinIndex::JoinIndex(const KeySet& words, uint32_t rows, WorkContext& context)
    : words_(words), heads_(context.memory(), words.ones()), next_(context.memory(), words.has_repeats() ? rows : 0) {
  FillInSlices(context, heads_.data(), heads_.size(), kNoRow);
  ForEachRange(context, rows, [&](uint32_t first, uint32_t end) {
    words.ForEachPosition(first, end, [&](uint32_t row, uint64_t position) {
      uint32_t& head = heads_[words.Rank(position)];
      if (has_chains()) {
        next_[row] = std::atomic_ref(head).exchange(row, std::memory_order_relaxed);
      } else {
        head = row;
      }
    });
  });
}

void JoinIndex::FindChains(const int64_t* __restrict words, uint32_t count, uint32_t* __restrict rows) const {
  words_.WithPositions([&](auto position_of) {
    for (size_t row = 0; row < count; ++row) rows[row] = words_.Rank(position_of(words[row]));
  });
  const uint32_t* heads = heads_.data();
  for (size_t row = 0; row < count; ++row) rows[row] = heads[rows[row]];
}

}  // namespace bulkhead
