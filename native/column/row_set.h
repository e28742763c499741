#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "column/chunk.h"

// Positions within one row group, as src/fe/sql/row-set.ts has them: little-endian 32-bit words, of which the first is
// the count, and the rest are either that many positions in order or, if it is shorter, a bitmap.
namespace bulkhead {

// A row's id is the number that the FE gave its row group, shifted by this, plus its position.
inline constexpr uint32_t kRowPositionBits = 17;

std::string EncodeRowSet(std::span<const uint32_t> bitmap);

// One block of plain words, with a bit set for each row that is not in the set, and 16 spare bytes after them.
// Throws Error(kBadData) if it is not a set of that many rows.
ChunkPtr LiveBitsOf(std::span<const uint8_t> deleted, uint64_t rows, const MemoryAccountPtr& owner);

// From bare little-endian words. Throws Error(kBadData) unless they are in order and below `rows`.
std::vector<uint32_t> PositionsIn(std::span<const uint8_t> bytes, uint64_t rows);

// A copy of what LiveBitsOf gave, or of all rows' if that is null, without these positions.
ChunkPtr LiveBitsWithout(const Chunk* live, std::span<const uint32_t> positions, uint64_t rows,
                         const MemoryAccountPtr& owner);

// BIGINTs that count up from `first`. All such chunks share their codes.
ChunkPtr RowIdsFrom(int64_t first, uint64_t rows, const MemoryAccountPtr& owner);

}  // namespace bulkhead
