#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "exec/plan.h"

namespace bulkhead::parquet {

// As WrittenFile.ColumnStats in load.proto.
struct ColumnStats {
  plan::Literal min;
  plan::Literal max;
  uint64_t null_count = 0;
  std::string sketch;
  // False if a bound is a shortened string.
  bool is_exact = true;
  std::vector<uint32_t> filter = {};
};

struct RowGroupStats {
  uint64_t row_count = 0;
  std::vector<ColumnStats> columns;
};

// Gathers the bounds and the sketch of one column chunk.
class ColumnBounds {
 public:
  // Values that are not NULL: int32_t, int64_t, Int128, float, double or StringRef. Repeats may be left out.
  template <class T>
  void Add(std::span<const T> values);
  [[nodiscard]] ColumnStats Finish(uint64_t null_count) const;

 private:
  // Strings are cut one byte past the length of a bound, which shows that there was more.
  plan::Literal min_;
  plan::Literal max_;
  bool has_nan_ = false;
  // HyperLogLog registers. They are stored, so another hash would count old values as new ones.
  std::array<uint8_t, 64> ranks_{};
};

}  // namespace bulkhead::parquet
