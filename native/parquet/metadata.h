#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "parquet/chunk_writer.h"
#include "parquet/shredder.h"
#include "parquet/thrift_writer.h"

// The parts of a footer that describe columns. The numbers in the source are the field ids of parquet.thrift.
namespace bulkhead::parquet {

struct Column {
  uint32_t field_id = 0;
  std::string name;
  Type type;
  // Null for a scalar.
  std::shared_ptr<const NestedType> nested;
};

// The field of FileMetaData. Every column is optional.
void WriteSchema(ThriftWriter& footer, std::span<const Column> columns);
// One ColumnChunk, of `count` values and NULLs, that starts at `offset` in the file.
void WriteChunkMetadata(ThriftWriter& out, const Leaf& leaf, const WrittenChunk& chunk, uint64_t count,
                        uint64_t offset);

}  // namespace bulkhead::parquet
