#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fragment/mysql_cells.h"
#include "fragment/row_encoder.h"

namespace bulkhead::mysql {

// Makes a packet of each row, or several of a row of 16 MB or more. Their sequence ids are left for NumberPackets.
std::unique_ptr<RowEncoder> NewEncoder(const std::vector<Type>& types, Protocol protocol, MemoryAccountPtr memory);

// Gives the piece's packets consecutive sequence ids, and sets its `next_sequence_id`.
void NumberPackets(Piece& piece, uint8_t first_sequence_id);

}  // namespace bulkhead::mysql
