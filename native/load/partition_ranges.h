#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "column/flat_column.h"
#include "load/sink_spec.h"

namespace bulkhead::load {

class Run;

// False if there is no row that FindRange would fail to place.
bool RestrictsPartitions(const SinkSpec& spec);

// The range that holds a row, given in the table's types, or null. Throws Error(kInvalid) if an edge does not fit the
// columns.
const PartitionRange* FindRange(const SinkSpec& spec, std::span<const FlatColumn> columns, uint32_t row);
const PartitionRange* FindRange(const SinkSpec& spec, const Run& run, uint32_t row);

// Equal for the values of one piece, and in their order.
uint64_t PieceOf(int64_t value, TypeKind kind, const Cut& cut);

std::vector<plan::Literal> PartitionKeyOf(const SinkSpec& spec, const Run& run, uint32_t row);
// Equal only for rows that may share a file. The row must be in some range.
std::string PartitionIdOf(const SinkSpec& spec, const Run& run, uint32_t row);

}  // namespace bulkhead::load
