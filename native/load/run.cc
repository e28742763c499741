#include "load/run.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/limits.h"
#include "load/lanes.h"
#include "load/load_limits.h"

namespace bulkhead::load {
namespace {

size_t LongBytes(FlatColumn strings, uint32_t row) {
  const StringRef& text = ValuesOf<StringRef>(strings)[row];
  return (strings.valid != nullptr && strings.valid[row] == 0) || text.is_inline() ? 0 : text.size();
}

}  // namespace

Run::Run(std::span<const Type> types, MemoryAccountPtr memory) : memory_(std::move(memory)), strings_(memory_) {
  columns_.reserve(types.size());
  for (const Type type : types) {
    if (type.is_string()) string_columns_.push_back(static_cast<uint32_t>(columns_.size()));
    columns_.push_back({type, LaneBytes(LaneOf(type))});
    row_bytes_ += columns_.back().value_bytes + 1;
  }
}

size_t Run::CapacityFor(size_t rows) const {
  if (rows <= capacity_) return capacity_;
  return std::max(rows, std::min(2 * capacity_, kMaxRunBytes / row_bytes_ + kBatchRows));
}

size_t Run::growth_bytes() const { return (CapacityFor(rows_ + kBatchRows) - capacity_) * row_bytes_; }

void Run::Grow(size_t capacity) {
  const auto grow = [&](Buffer& buffer, size_t value_bytes) {
    Buffer larger(memory_, capacity * value_bytes);
    if (rows_ > 0) std::memcpy(larger.data(), buffer.data(), rows_ * value_bytes);
    buffer = std::move(larger);
  };
  for (Column& column : columns_) {
    grow(column.values, column.value_bytes);
    grow(column.valid, 1);
  }
  capacity_ = capacity;
}

size_t Run::CountFitting(std::span<const FlatColumn> columns, std::span<const uint32_t> rows, size_t max_bytes) const {
  size_t bytes = rows.size() * row_bytes_;
  for (const uint32_t column : string_columns_) {
    for (const uint32_t row : rows) bytes += LongBytes(columns[column], row);
  }
  if (bytes <= max_bytes) return rows.size();
  size_t count = 0;
  for (bytes = 0; count < rows.size() && bytes < max_bytes; ++count) {
    bytes += row_bytes_;
    for (const uint32_t column : string_columns_) bytes += LongBytes(columns[column], rows[count]);
  }
  return count;
}

size_t Run::Append(std::span<const FlatColumn> columns, std::span<const uint32_t> rows, size_t max_bytes) {
  rows = rows.first(CountFitting(columns, rows, max_bytes));
  if (rows.empty()) return 0;
  if (rows_ + rows.size() > capacity_) Grow(CapacityFor(rows_ + rows.size()));
  for (uint32_t column = 0; column < columns_.size(); ++column) {
    VisitLane(type(column), [&]<class T>(T) { Copy<T>(columns[column], rows, columns_[column]); });
  }
  rows_ += static_cast<uint32_t>(rows.size());
  return rows.size();
}

template <class T>
void Run::Copy(FlatColumn from, std::span<const uint32_t> rows, Column& to) {
  const T* given = ValuesOf<T>(from);
  T* values = to.values.as<T>() + rows_;
  uint8_t* valid = to.valid.data() + rows_;
  if (from.valid == nullptr) {
    for (size_t index = 0; index < rows.size(); ++index) values[index] = given[rows[index]];
    std::memset(valid, 1, rows.size());
  } else {
    for (size_t index = 0; index < rows.size(); ++index) {
      valid[index] = from.valid[rows[index]] != 0 ? 1 : 0;
      values[index] = valid[index] != 0 ? given[rows[index]] : T{};
    }
    to.has_nulls |= std::memchr(valid, 0, rows.size()) != nullptr;
  }
  if constexpr (std::is_same_v<T, StringRef>) OwnStrings({values, rows.size()});
}

void Run::OwnStrings(std::span<StringRef> strings) {
  size_t bytes = 0;
  uint32_t longest = 0;
  for (const StringRef& text : strings) {
    bytes += text.is_inline() ? 0 : text.size();
    longest = std::max(longest, text.size());
  }
  if (bytes == 0) return;
  string_bytes_ += bytes;
  longest_string_bytes_ = std::max<size_t>(longest_string_bytes_, longest);
  for (StringRef& text : strings) {
    if (text.is_inline()) continue;
    char* copy = strings_.Allocate(text.size());
    // Most are too short to repay a call of memcpy.
    if (text.size() >= 16 && text.size() <= 32) {
      std::memcpy(copy, text.data(), 16);
      std::memcpy(copy + text.size() - 16, text.data() + text.size() - 16, 16);
    } else {
      std::memcpy(copy, text.data(), text.size());
    }
    text.SetAddress(reinterpret_cast<uintptr_t>(copy));
  }
}

FlatColumn Run::Slice(uint32_t column, uint32_t first_row) const {
  const Column& held = columns_[column];
  return {held.values.data() + first_row * held.value_bytes, held.has_nulls ? held.valid.data() + first_row : nullptr};
}

FlatColumn Run::Gather(uint32_t column, std::span<const uint32_t> rows, void* values, uint8_t* valid) const {
  const auto pick = [rows]<class T>(const T* from, T* to) {
    constexpr size_t kFetchedAhead = 32;
    size_t index = 0;
    for (; index + kFetchedAhead < rows.size(); ++index) {
      __builtin_prefetch(from + rows[index + kFetchedAhead]);
      to[index] = from[rows[index]];
    }
    for (; index < rows.size(); ++index) to[index] = from[rows[index]];
  };
  const FlatColumn all = Slice(column, 0);
  VisitLane(type(column), [&]<class T>(T) { pick(ValuesOf<T>(all), static_cast<T*>(values)); });
  if (all.valid == nullptr) return {values};
  pick(all.valid, valid);
  return {values, valid};
}

void Run::Clear(bool keep_arrays) {
  for (Column& column : columns_) {
    column.has_nulls = false;
    if (keep_arrays) continue;
    column.values = {};
    column.valid = {};
  }
  if (!keep_arrays) capacity_ = 0;
  strings_.Clear();
  rows_ = 0;
  string_bytes_ = longest_string_bytes_ = 0;
}

}  // namespace bulkhead::load
