#pragma once

#include <cstdint>
#include <vector>

#include "column/flat_column.h"
#include "column/type.h"
#include "parquet/file_writer.h"
#include "scheduler/work_context.h"

namespace bulkhead::load {

// A Bloom filter of a column's values, as src/fe/planner/key-filter.ts reads it. Empty for FLOAT and DOUBLE.
std::vector<uint32_t> KeyFilterOf(Type type, FlatColumn column, uint32_t rows, parquet::Crc32 crc32,
                                  WorkContext& context);

}  // namespace bulkhead::load
