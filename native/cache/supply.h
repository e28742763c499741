#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "column/chunk.h"
#include "parquet/format.h"
#include "scheduler/work_context.h"

// How a scan asks for the chunks that the pool lacks. The supplier only finds bytes; the scan's own threads verify
// and decode them. So one query never waits for another's CPU, and is not hurt when another is cancelled.
namespace bulkhead::cache {

// Borrowed from the supplier for as long as `owner` lives.
struct Bytes {
  std::vector<std::span<const uint8_t>> pieces;
  std::shared_ptr<void> owner;

  [[nodiscard]] size_t size() const {
    size_t total = 0;
    for (const auto& piece : pieces) total += piece.size();
    return total;
  }
};

struct WantedChunk {
  // A position in the table's columns, or for the last, kDeletesColumn.
  uint32_t column = 0;
  std::string key;
};

struct Want {
  uint64_t id = 0;
  uint32_t table = 0;
  uint32_t object = 0;
  uint32_t row_group = 0;
  uint64_t rows = 0;
  std::vector<WantedChunk> chunks;
  // A cached copy has just let the scan down, so these must come from the store.
  bool from_store = false;
  // The most that may be fetched from the store, since memory is set aside for no more.
  size_t max_fetch_bytes = 0;
};

struct EncodedSupply {
  // A position in Want::chunks.
  uint32_t slot = 0;
  // The path of a cache file, the contents of one, or a chunk on its way to the disk.
  std::variant<std::string, Bytes, ChunkPtr> source;
};

// Where a column's pages lie in a file, if its values need no conversion.
struct StoredPages {
  size_t offset = 0;
  size_t length = 0;
  parquet::ChunkForm form;
};

// A BIGINT column that counts its rows.
struct Counting {
  int64_t first = 0;
};

// A way to a chunk that is quicker than through DuckDB.
using ShortCut = std::variant<std::monostate, StoredPages, Counting>;

// A Parquet file of one row group. It is empty when no expression reads a column.
struct ParquetSupply {
  std::vector<uint32_t> slots;
  // One for each slot, in DuckDB's SQL.
  std::vector<std::string> expressions;
  // Also one for each slot. A column that is Counting needs no expression.
  std::vector<ShortCut> short_cuts;
  Bytes file;
  // Says where the bytes came from, for messages.
  std::string description;
  // Throws Error(kBadData) if `file` does not match its checksums.
  std::function<void(const Bytes& file, WorkContext&)> verify = [](const Bytes&, WorkContext&) {};
};

// The deleted rows of the wanted split, or of one that the scan will soon reach.
struct DeletesSupply {
  std::string key;
  uint64_t rows = 0;
  // In one piece.
  Bytes set;
};

struct Supply {
  std::vector<EncodedSupply> encoded;
  std::vector<ParquetSupply> parquet;
  // What the other chunks need fetched, when that is more than the scan allowed. Otherwise 0.
  size_t unfetched_bytes = 0;
  std::vector<DeletesSupply> deletes = {};
};

// What came of one supplied chunk.
struct Outcome {
  enum class Kind : uint8_t { kLoaded, kUnreadable, kDamaged };
  uint32_t slot = 0;
  Kind kind = Kind::kLoaded;
  size_t file_bytes = 0;
  // Set when the chunk is new to this BE and should be stored.
  ChunkPtr fresh;
};

// Called from the queries' threads; it must not block. `reader` tells which TableScans calls.
class Supplier {
 public:
  virtual ~Supplier() = default;
  // To be answered through TableScans::Deliver or Refuse.
  virtual void Ask(uint64_t reader, Want want) = 0;
  // Follows every Ask, answered or not. A chunk that was not needed after all has no outcome.
  virtual void Finish(uint64_t reader, uint64_t want_id, std::vector<Outcome> outcomes) = 0;
};

}  // namespace bulkhead::cache
