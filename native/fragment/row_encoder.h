#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "column/flat_column.h"
#include "column/type.h"
#include "fragment/piece.h"

namespace bulkhead {

// Collects rows into pieces. One thread at a time.
class RowEncoder {
 public:
  virtual ~RowEncoder() = default;

  // Takes rows from `first` up to `end`, or fewer if that fills the piece. Returns the first row not taken.
  virtual uint32_t Append(std::span<const FlatColumn> columns, uint32_t first, uint32_t end) = 0;
  [[nodiscard]] virtual bool full() const = 0;
  // The rows taken since the last call.
  virtual Piece Finish() = 0;
};

// Measures the strings of single rows.
class StringSizer {
 public:
  explicit StringSizer(const std::vector<Type>& types);
  // Throws Error(kLimitExceeded) if they pass kMaxRowBytes.
  [[nodiscard]] size_t RowBytes(std::span<const FlatColumn> columns, uint32_t row) const;

 private:
  std::vector<uint32_t> string_columns_;
};

}  // namespace bulkhead
