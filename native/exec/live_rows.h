#pragma once

#include <cstddef>

#include "exec/pipeline.h"

namespace bulkhead {

// True for the rows of a scan that have not been deleted. A morsel that has deleted rows has one slice more than the
// scan has columns: the bits of LiveBitsOf, from the bit of its first row.
Node* BuildLiveRows(Program& program, size_t scan_columns);

// Filters a table's morsels by that, in the same step as the conditions on them.
Flow WithoutDeletedRows(Flow scan);

}  // namespace bulkhead
