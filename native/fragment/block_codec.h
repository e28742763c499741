#pragma once

#include <memory>
#include <vector>

#include "exec/stream.h"
#include "fragment/row_encoder.h"

// The pieces that pass through an exchange: a serialized chunk for each column, one after another.
namespace bulkhead {

std::unique_ptr<RowEncoder> NewBlockEncoder(const std::vector<Type>& types, MemoryAccountPtr memory);

// Throws Error(kBadData) unless the piece is whole, and has exactly these columns.
RowGroup DecodeBlocks(const Piece& piece, const std::vector<Type>& types, const MemoryAccountPtr& memory);

}  // namespace bulkhead
