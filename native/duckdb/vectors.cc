#include "duckdb/vectors.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace bulkhead::duck {
namespace {

duckdb_type TypeId(Type type) {
  // In the order of TypeKind, and as duckdbTypeName in src/common/types.ts.
  constexpr std::array kIds = {DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BOOLEAN, DUCKDB_TYPE_TINYINT, DUCKDB_TYPE_SMALLINT,
                               DUCKDB_TYPE_INTEGER, DUCKDB_TYPE_BIGINT,  DUCKDB_TYPE_HUGEINT, DUCKDB_TYPE_DECIMAL,
                               DUCKDB_TYPE_FLOAT,   DUCKDB_TYPE_DOUBLE,  DUCKDB_TYPE_DATE,    DUCKDB_TYPE_TIMESTAMP,
                               DUCKDB_TYPE_BIGINT,  DUCKDB_TYPE_VARCHAR, DUCKDB_TYPE_BLOB};
  return kIds.at(static_cast<size_t>(type.kind));
}

}  // namespace

bool Holds(duckdb_logical_type actual, Type type) {
  const duckdb_type id = duckdb_get_type_id(actual);
  if (id == DUCKDB_TYPE_SQLNULL) return type.kind == TypeKind::kNull;
  if (id != TypeId(type)) return false;
  return id != DUCKDB_TYPE_DECIMAL ||
         (duckdb_decimal_width(actual) == type.precision && duckdb_decimal_scale(actual) == type.scale);
}

DataChunk::DataChunk(OwnedChunk chunk)
    : chunk_(std::move(chunk)),
      rows_(duckdb_data_chunk_get_size(chunk_.get())),
      scratch_(duckdb_data_chunk_get_column_count(chunk_.get())) {}

FlatColumn DataChunk::Column(uint32_t index, Type type) {
  Scratch& scratch = scratch_.at(index);
  duckdb_vector vector = duckdb_data_chunk_get_vector(chunk_.get(), index);
  FlatColumn column{duckdb_vector_get_data(vector), nullptr};

  // DuckDB aligns its 128-bit integers to only 8 bytes.
  if (LaneOf(type) == Lane::kI128 && reinterpret_cast<uintptr_t>(column.values) % alignof(Int128) != 0) {
    scratch.values.resize(rows_);
    column.values = std::memcpy(scratch.values.data(), column.values, rows_ * sizeof(Int128));
  }
  if (const uint64_t* words = duckdb_vector_get_validity(vector)) {
    scratch.valid.resize(rows_);
    uint8_t all_valid = 1;
    for (uint32_t row = 0; row < rows_; ++row) all_valid &= scratch.valid[row] = (words[row / 64] >> (row % 64)) & 1;
    if (all_valid == 0) column.valid = scratch.valid.data();
  }
  return column;
}

}  // namespace bulkhead::duck
