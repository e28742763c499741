#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "column/flat_column.h"
#include "column/type.h"
#include "memory/buffer.h"

namespace bulkhead {

struct Block;
class BlockEncoder;

// One column of one row group, as consecutive encoded blocks. Immutable, so any thread may read it.
struct Chunk {
  Type type;
  uint64_t rows = 0;
  // What its blocks have charged to their account.
  size_t memory_bytes = 0;
  std::vector<std::shared_ptr<const Block>> blocks;

  void Add(std::shared_ptr<const Block> block);
};

using ChunkPtr = std::shared_ptr<const Chunk>;

// Encodes values, copying what it needs. One thread at a time.
class ChunkBuilder {
 public:
  // Working memory is charged to `scratch`, and the finished blocks to `owner`.
  ChunkBuilder(Type type, MemoryAccountPtr scratch, MemoryAccountPtr owner);
  ~ChunkBuilder();

  // Throws Error(kOutOfRange), here or in Finish, for a value that the type cannot hold.
  void Append(FlatColumn column, uint32_t rows);
  // Roughly the encoded size of what has been appended.
  [[nodiscard]] size_t bytes() const;
  // Leaves the builder empty and ready for another chunk.
  ChunkPtr Finish();

 private:
  MemoryAccountPtr scratch_;
  MemoryAccountPtr owner_;
  std::unique_ptr<BlockEncoder> encoder_;
  Chunk chunk_;
};

// The versioned, checksummed form of a chunk, for the disk cache and for exchanges.
size_t SerializedBytes(const Chunk& chunk);
// Passes the serialized form to `write` in pieces, which are valid only during the call.
// It can be read back only under the same `seed`, which ties it to its key.
void SerializeChunk(const Chunk& chunk, const std::function<void(std::span<const uint8_t>)>& write, uint64_t seed = 0);
// `read` fills its argument with the next bytes or throws; `available_bytes` is how many there are at most.
// Throws Error(kBadData) for anything damaged, of another format or of another type.
ChunkPtr DeserializeChunk(Type type, size_t available_bytes, const std::function<void(std::span<uint8_t>)>& read,
                          const MemoryAccountPtr& owner, uint64_t seed = 0);

}  // namespace bulkhead
