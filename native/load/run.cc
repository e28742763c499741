#include "load/run.h"

#include <utility>

#include "load/lanes.h"

namespace bulkhead::load {

Run::Run(const std::vector<SinkColumn>& columns, MemoryAccountPtr memory)
    : memory_(std::move(memory)), row_bytes_(columns.size()), strings_(memory_) {
  for (const SinkColumn& column : columns) {
    if (column.type.is_string()) string_columns_.push_back(static_cast<uint32_t>(fields_.size()));
    fields_.push_back({column.type, row_bytes_});
    row_bytes_ += LaneBytes(LaneOf(column.type));
  }
}

size_t Run::BytesOf(std::span<const FlatColumn> columns, uint32_t row) const {
  size_t bytes = row_bytes_;
  for (const uint32_t column : string_columns_) {
    const FlatColumn strings = columns[column];
    if (strings.valid != nullptr && strings.valid[row] == 0) continue;
    const StringRef& text = static_cast<const StringRef*>(strings.values)[row];
    bytes += text.is_inline() ? 0 : text.size();
  }
  return bytes;
}

size_t Run::Append(std::span<const FlatColumn> columns, std::span<const uint32_t> rows, size_t max_bytes) {
  size_t count = 0;
  for (const size_t limit = bytes_ + max_bytes; count < rows.size() && bytes_ < limit; ++count) {
    bytes_ += BytesOf(columns, rows[count]);
  }
  while (pages_.size() * kPageRows < rows_ + count) pages_.emplace_back(memory_, kPageRows * row_bytes_);
  for (uint32_t column = 0; column < fields_.size(); ++column) {
    VisitLane(type(column), [&]<class T>(T) { Scatter<T>(column, columns[column], rows.first(count)); });
  }
  rows_ += static_cast<uint32_t>(count);
  return count;
}

template <class T>
void Run::Scatter(uint32_t column, FlatColumn from, std::span<const uint32_t> rows) {
  const size_t offset = fields_[column].offset;
  fields_[column].has_nulls |= from.valid != nullptr;
  uint32_t next = rows_;
  for (const uint32_t row : rows) {
    const bool valid = from.valid == nullptr || from.valid[row] != 0;
    T value = valid ? static_cast<const T*>(from.values)[row] : T{};
    if constexpr (std::is_same_v<T, StringRef>) value = strings_.Copy(value);
    uint8_t* stored = RowAt(next++);
    stored[column] = valid ? 1 : 0;
    std::memcpy(stored + offset, &value, sizeof value);
  }
}

void Run::Locate(std::span<const uint32_t> rows, std::vector<const uint8_t*>& places) const {
  places.resize(rows.size());
  for (size_t index = 0; index < rows.size(); ++index) {
    places[index] = RowAt(rows[index]);
    __builtin_prefetch(places[index]);
    __builtin_prefetch(places[index] + row_bytes_ - 1);
  }
}

FlatColumn Run::Gather(uint32_t column, std::span<const uint8_t* const> places, void* values, uint8_t* valid) const {
  const size_t offset = fields_[column].offset;
  const bool all_valid = VisitLane(type(column), [=]<class T>(T) {
    uint8_t all = 1;
    for (size_t index = 0; index < places.size(); ++index) {
      T value;
      std::memcpy(&value, places[index] + offset, sizeof value);
      if constexpr (std::is_same_v<T, StringRef>) __builtin_prefetch(value.data());
      static_cast<T*>(values)[index] = value;
      all &= valid[index] = places[index][column];
    }
    return all != 0;
  });
  return {values, all_valid ? nullptr : valid};
}

void Run::Clear(bool keep_pages) {
  if (!keep_pages) pages_.clear();
  strings_.Clear();
  rows_ = 0;
  bytes_ = 0;
}

}  // namespace bulkhead::load
