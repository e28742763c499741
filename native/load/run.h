#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "column/flat_column.h"
#include "column/string_arena.h"
#include "column/type.h"
#include "memory/buffer.h"

namespace bulkhead::load {

// Rows waiting in memory to be sorted and written, as an array for each column. A NULL's value is zero or empty.
class Run {
 public:
  Run(std::span<const Type> types, MemoryAccountPtr memory);

  // Copies leading `rows` until they pass `max_bytes`. Returns how many.
  size_t Append(std::span<const FlatColumn> columns, std::span<const uint32_t> rows, size_t max_bytes);
  // With `keep_arrays`, the next run reuses this one's memory.
  void Clear(bool keep_arrays);

  [[nodiscard]] uint32_t rows() const { return rows_; }
  [[nodiscard]] size_t bytes() const { return rows_ * row_bytes_ + string_bytes_; }
  [[nodiscard]] size_t columns() const { return columns_.size(); }
  // Without the bytes of long strings.
  [[nodiscard]] size_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] size_t string_bytes() const { return string_bytes_; }
  [[nodiscard]] size_t longest_string_bytes() const { return longest_string_bytes_; }
  // What the arrays may grow by to take one more batch.
  [[nodiscard]] size_t growth_bytes() const;
  [[nodiscard]] Type type(uint32_t column) const { return columns_[column].type; }
  [[nodiscard]] bool has_nulls(uint32_t column) const { return columns_[column].has_nulls; }

  [[nodiscard]] bool IsValid(uint32_t column, uint32_t row) const { return columns_[column].valid.data()[row] != 0; }
  template <class T>
  [[nodiscard]] T Get(uint32_t column, uint32_t row) const {
    return columns_[column].values.as<T>()[row];
  }
  void Prefetch(uint32_t column, uint32_t row) const {
    __builtin_prefetch(columns_[column].values.data() + row * columns_[column].value_bytes);
  }

  // Both borrow strings from the run. This one gives the rows from `first_row` on, in place.
  [[nodiscard]] FlatColumn Slice(uint32_t column, uint32_t first_row) const;
  // This one fills arrays with room for `rows`. `valid` is left alone if the column has no NULLs.
  FlatColumn Gather(uint32_t column, std::span<const uint32_t> rows, void* values, uint8_t* valid) const;

 private:
  struct Column {
    Type type;
    size_t value_bytes;
    Buffer values;
    Buffer valid;
    bool has_nulls = false;
  };

  [[nodiscard]] size_t CapacityFor(size_t rows) const;
  void Grow(size_t capacity);
  [[nodiscard]] size_t CountFitting(std::span<const FlatColumn> columns, std::span<const uint32_t> rows,
                                    size_t max_bytes) const;
  template <class T>
  void Copy(FlatColumn from, std::span<const uint32_t> rows, Column& to);
  void OwnStrings(std::span<StringRef> strings);

  MemoryAccountPtr memory_;
  std::vector<Column> columns_;
  std::vector<uint32_t> string_columns_;
  size_t row_bytes_ = 0;
  StringArena strings_;
  size_t capacity_ = 0;
  uint32_t rows_ = 0;
  size_t string_bytes_ = 0;
  size_t longest_string_bytes_ = 0;
};

}  // namespace bulkhead::load
