#pragma once

#include <cstdint>
#include <span>

#include "column/flat_column.h"
#include "parquet/column_stats.h"
#include "parquet/dictionary.h"
#include "parquet/page_writer.h"

namespace bulkhead::parquet {

// Where a leaf's values stand in their rows. In a flat column, a row's level is whether it has a value.
class Levels {
 public:
  // Of a nested column: one for each of `count`, none of them above `most`.
  struct Kind {
    const uint8_t* levels = nullptr;
    uint8_t most = 0;
  };

  Levels(const uint8_t* valid, size_t count) : Levels(valid, count, {valid, 1}, {nullptr, 0}) {}
  Levels(const uint8_t* valid, size_t count, Kind definitions, Kind repetitions)
      : valid_(valid), count_(count), definitions_(definitions), repetitions_(repetitions) {}

  [[nodiscard]] size_t size() const { return count_; }
  [[nodiscard]] bool all_have_values() const { return valid_ == nullptr; }
  [[nodiscard]] bool HasValue(size_t index) const { return valid_ == nullptr || valid_[index] != 0; }
  [[nodiscard]] size_t CountValues(size_t first, size_t count) const;
  // The first level from `index` on that starts a row, or else size().
  [[nodiscard]] size_t RowStartFrom(size_t index) const;
  // As they start a page of data.
  void AppendTo(Array<uint8_t>& page, size_t first, size_t count) const;

 private:
  const uint8_t* valid_;
  size_t count_;
  Kind definitions_;
  Kind repetitions_;
};

struct WrittenChunk {
  ChunkLayout layout;
  ColumnStats stats;
};

// Writes one column chunk after another, each in the encoding that suits its values.
class ChunkWriter {
 public:
  ChunkWriter(WriteBytes write, WorkContext& context);

  // `values` has an element for each level, in the lane of `type`.
  WrittenChunk Write(Type type, const void* values, const Levels& levels);

 private:
  template <class Stored, class Given>
  WrittenChunk WriteAs(Type type, const Given* given, const Levels& levels);
  template <class T>
  Encoding ChooseEncoding(Type type, std::span<const T> values);
  template <class T>
  WrittenChunk WritePages(Type type, std::span<const T> values, const Levels& levels);

  PageWriter pages_;
  Dictionary dictionary_;
  // The values that are not NULL.
  Array<uint8_t> present_;
};

}  // namespace bulkhead::parquet
