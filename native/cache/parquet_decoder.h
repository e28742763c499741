#pragma once

#include <cstdint>
#include <vector>

#include "cache/supply.h"
#include "column/chunk.h"
#include "duckdb/instance_pool.h"
#include "scheduler/query.h"

namespace bulkhead::cache {

// One chunk of `rows` rows for each slot, whose types are `types`. The instances of `decoders` must be allowed
// to read /proc/self/fd. Throws Error(kBadData) when the file is damaged.
std::vector<ChunkPtr> DecodeParquet(const ParquetSupply& supply, const std::vector<Type>& types, uint64_t rows,
                                    duck::InstancePool& decoders, const MemoryAccountPtr& owner, Query& query);

}  // namespace bulkhead::cache
