#pragma once

#include <memory>
#include <span>

#include "column/block.h"
#include "column/flat_column.h"
#include "column/string_ref.h"

namespace bulkhead {

// Gathers the values of one block after another. One thread at a time.
class BlockEncoder {
 public:
  virtual ~BlockEncoder() = default;

  // Takes the leading rows of `column`, which is in `lane`, and returns how many: at least one unless full.
  virtual uint32_t Append(FlatColumn column, Lane lane, uint32_t rows) = 0;
  [[nodiscard]] virtual uint32_t rows() const = 0;
  // An upper bound on the size of the block so far.
  [[nodiscard]] virtual size_t bytes() const = 0;
  // Needs at least one row. Leaves the encoder empty.
  virtual std::shared_ptr<const Block> Finish(const MemoryAccountPtr& owner) = 0;
};

class StringBlockEncoder : public BlockEncoder {
 public:
  // As Append, for rows that are positions in `strings`, which must be the same in every call. A NULL's is not read.
  virtual uint32_t AppendCoded(std::span<const StringRef> strings, const uint32_t* positions, const uint8_t* valid,
                               uint32_t rows) = 0;
};

// Integers become offsets from their minimum where 31 bits suffice; wider ones and floating point stay plain.
std::unique_ptr<BlockEncoder> NewNumberEncoder(Type type, uint32_t max_rows, const MemoryAccountPtr& scratch);

// Strings always become a dictionary, in order of first appearance.
std::unique_ptr<StringBlockEncoder> NewStringEncoder(Type type, uint32_t max_rows, size_t max_bytes,
                                                     const MemoryAccountPtr& scratch);

}  // namespace bulkhead
