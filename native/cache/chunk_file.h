#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "column/chunk.h"
#include "scheduler/work_context.h"

// One file of the disk cache; docs/cache.md describes it. It holds its whole key, which also seeds its checksum.
namespace bulkhead::cache {

// What a file must hold to be accepted.
struct ChunkIdentity {
  const std::string& key;
  Type type;
  uint64_t rows = 0;
};

size_t ChunkFileBytes(const std::string& key, const Chunk& chunk);

// The file appears whole or not at all, but is not synced: after a power cut its checksum decides.
// Throws std::system_error, leaving nothing behind.
void WriteChunkFile(const std::string& path, const std::string& key, const Chunk& chunk, WorkContext& context);

// Both throw Error(kBadData) for anything damaged, of another format or of another key.
// This one throws std::system_error when the file cannot be read.
ChunkPtr ReadChunkFile(const std::string& path, const ChunkIdentity& identity, const MemoryAccountPtr& owner,
                       WorkContext& context);
ChunkPtr ParseChunkFile(std::span<const std::span<const uint8_t>> pieces, const ChunkIdentity& identity,
                        const MemoryAccountPtr& owner, WorkContext& context);

}  // namespace bulkhead::cache
