#pragma once

#include <cstdint>
#include <span>

#include "column/block.h"
#include "column/lanes.h"
#include "common/limits.h"
#include "memory/array.h"

// Lays the elements of a batch's arrays end to end, a batch of them at a time, for UNNEST and for lambdas.
namespace bulkhead {

// Elements of one row that lie side by side in a flat batch.
struct ElementRun {
  // Where it starts among the row's elements.
  uint64_t first;
  uint32_t row;
  uint32_t count;
};

// Cuts rows of any length into flat batches.
class Flattener {
 public:
  explicit Flattener(const MemoryAccountPtr& memory)
      : lengths_(memory, kBatchRows), runs_(memory, kBatchRows), owners_(memory, kBatchRows + kOwnersAtOnce) {}

  // The caller then fills in the number of elements of each row.
  std::span<uint64_t> Start(uint32_t rows) {
    rows_ = rows;
    row_ = 0;
    done_ = 0;
    return {lengths_.data(), rows};
  }
  // Moves to the next flat batch, and returns false at the end.
  bool Next();

  [[nodiscard]] uint64_t length(uint32_t row) const { return lengths_[row]; }
  [[nodiscard]] uint32_t count() const { return count_; }
  [[nodiscard]] std::span<const ElementRun> runs() const { return {runs_.data(), run_count_}; }
  // The row that each element is from.
  const uint16_t* Owners();

 private:
  static constexpr uint32_t kOwnersAtOnce = 8;

  Array<uint64_t> lengths_;
  Array<ElementRun> runs_;
  Array<uint16_t> owners_;
  uint32_t rows_ = 0;
  uint32_t row_ = 0;
  uint64_t done_ = 0;
  uint32_t count_ = 0;
  uint32_t run_count_ = 0;
  bool has_owners_ = false;
};

// Room for one column of a flat batch. A view is valid until the next call.
class FlatValues {
 public:
  explicit FlatValues(const MemoryAccountPtr& memory) : values_(memory, kBatchRows), valid_(memory, kBatchRows) {}

  // The elements of `arrays`, and NULL past an array's end. Strings point into the arrays.
  BlockView Elements(FlatColumn arrays, Type type, const Flattener& flat);
  // The value of each element's row.
  BlockView Repeated(const BlockView& rows, Flattener& flat);

  // For a caller that computes the values.
  [[nodiscard]] int64_t* integers() const { return reinterpret_cast<int64_t*>(values_.data()); }
  [[nodiscard]] uint8_t* valid() const { return valid_.data(); }

 private:
  Array<Int128> values_;
  Array<uint8_t> valid_;
};

// 0 for NULL. A list's header is a string's first four bytes, which lie in the column itself.
inline uint32_t ArrayLength(FlatColumn arrays, uint32_t row) {
  const auto header = static_cast<uint32_t>(ValuesOf<StringRef>(arrays)[row].word(0) >> 32);
  return arrays.valid == nullptr || arrays.valid[row] != 0 ? header >> 4 : 0;
}

}  // namespace bulkhead
