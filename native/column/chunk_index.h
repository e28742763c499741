#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "column/chunk.h"
#include "column/range.h"
#include "column/string_ref.h"

namespace bulkhead {

// Values of one column: integers in these ranges, or these strings. Both are in order, and ranges do not overlap.
struct Sought {
  static Sought OfNumbers(std::vector<Int128> numbers);

  std::vector<Range> ranges;
  std::vector<StringRef> strings;
};

struct RowSpan {
  uint64_t first = 0;
  uint64_t end = 0;
};

// In order. None is empty or overlaps another.
using RowSpans = std::vector<RowSpan>;

uint64_t CountRows(const RowSpans& spans);

// What searches have learnt of one chunk: which blocks are sorted, and filters for the others that are often searched.
// Safe from any thread.
class ChunkIndex {
 public:
  // What one search may spend on making filters, and what it has spent.
  struct Allowance {
    MemoryAccountPtr account;
    uint32_t filters = 0;
    size_t spent_bytes = 0;
  };

  explicit ChunkIndex(const Chunk& chunk);
  ChunkIndex(const ChunkIndex&) = delete;
  ChunkIndex& operator=(const ChunkIndex&) = delete;
  ~ChunkIndex();

  // Takes out of `spans` rows that have no sought value, as far as that is quick. `chunk` is the one it was made for.
  void Narrow(const Chunk& chunk, const Sought& sought, RowSpans& spans, Allowance& allowance);

 private:
  class OfBlock;

  std::vector<OfBlock> blocks_;
};

}  // namespace bulkhead
