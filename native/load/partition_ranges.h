#pragma once

#include <cstdint>
#include <span>

#include "column/flat_column.h"
#include "load/sink_spec.h"

namespace bulkhead::load {

// Whether the table takes a row, given in its own types. Throws Error(kInvalid) if an edge does not fit the columns.
bool IsInSomePartition(const SinkSpec& spec, std::span<const FlatColumn> columns, uint32_t row);

}  // namespace bulkhead::load
