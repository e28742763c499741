#pragma once

#include <cstdint>
#include <span>

#include "column/chunk.h"
#include "parquet/format.h"
#include "scheduler/query.h"

namespace bulkhead::parquet {

// Decodes the pages of a column chunk whose values are already those of `type`, straight into blocks. It takes what
// FileWriter writes, which is also what most other writers do by default. It gives null for all else, and for
// anything malformed or out of range, and leaves it to a complete reader to decode that or say what is wrong.
ChunkPtr ReadChunk(std::span<const uint8_t> pages, const ChunkForm& form, Type type, uint64_t rows,
                   const MemoryAccountPtr& owner, Query& query);

}  // namespace bulkhead::parquet
