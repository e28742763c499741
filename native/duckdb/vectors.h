#pragma once

#include <cstdint>
#include <vector>

#include "column/flat_column.h"
#include "column/type.h"
#include "duckdb/owned.h"

// Between our types and columns and DuckDB's.
namespace bulkhead::duck {

// Whether a column that DuckDB gives the type `actual` can be read as `type`.
bool Holds(duckdb_logical_type actual, Type type);

// At most kBatchRows rows of a result. It may outlive the result, but not the session.
class DataChunk {
 public:
  explicit DataChunk(OwnedChunk chunk);

  [[nodiscard]] uint32_t rows() const { return rows_; }
  // The result must hold `type` there. The column and its strings are valid while this chunk lives.
  FlatColumn Column(uint32_t index, Type type);
  [[nodiscard]] duckdb_vector Vector(uint32_t index) const { return duckdb_data_chunk_get_vector(chunk_.get(), index); }

 private:
  struct Scratch {
    std::vector<uint8_t> valid;
    std::vector<Int128> values;
  };

  OwnedChunk chunk_;
  uint32_t rows_;
  std::vector<Scratch> scratch_;
};

}  // namespace bulkhead::duck
