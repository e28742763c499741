#include "cache/split_loader.h"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <utility>

#include "cache/chunk_file.h"
#include "cache/parquet_decoder.h"

namespace bulkhead::cache {

SplitLoader::SplitLoader(TableScans& scans, const plan::Scan& scan, size_t split, Query& query)
    : scans_(scans),
      scan_(scan),
      table_(scans.tables_[scan.table]),
      split_(table_.splits[split]),
      query_(query),
      visit_{scans.group_, scans.reader_, table_.fill, table_.objects[split_.object].keep_until_ms},
      chunks_(scan.columns.size()) {
  keys_.reserve(scan.columns.size());
  for (const uint32_t column : scan.columns) keys_.push_back(table_.KeyOf(split_, column));
}

bool SplitLoader::complete() const { return std::ranges::find(chunks_, nullptr) == chunks_.end(); }

bool SplitLoader::TakeFromPool() {
  // Warm-up asks only for what the disk lacks, and must bring that even if it is in memory.
  if (table_.fill == Fill::kWarmUp) return complete();
  const auto held = [&] {
    std::pair<size_t, size_t> count_and_bytes;
    for (const ChunkPtr& chunk : chunks_) {
      if (chunk) count_and_bytes = {count_and_bytes.first + 1, count_and_bytes.second + chunk->memory_bytes};
    }
    return count_and_bytes;
  };
  const auto [count_before, bytes_before] = held();
  scans_.services_.pool->Find(keys_, visit_, chunks_);
  const auto [count, bytes] = held();
  scans_.memory_hits_.fetch_add(count - count_before, std::memory_order_relaxed);
  scans_.memory_hit_bytes_.fetch_add(bytes - bytes_before, std::memory_order_relaxed);
  return count == chunks_.size();
}

std::unique_ptr<Request> SplitLoader::Ask(bool unless_pooled) {
  unless_pooled = unless_pooled && table_.fill != Fill::kWarmUp;
  Want want{0, scan_.table, split_.object, split_.row_group, split_.rows, {}, was_let_down_};
  std::vector<uint32_t> positions;
  for (uint32_t position = 0; position < keys_.size(); ++position) {
    if (chunks_[position] || (unless_pooled && scans_.services_.pool->Contains(keys_[position]))) continue;
    want.chunks.push_back({scan_.columns[position], keys_[position]});
    positions.push_back(position);
  }
  if (positions.empty()) return nullptr;
  return std::make_unique<Request>(scans_, std::move(want), std::move(positions));
}

size_t SplitLoader::Take(Request& request) {
  const Supply supply = request.Await(query_);
  size_t fetched_bytes = 0;
  // Another query may have decoded the same bytes meanwhile.
  TakeFromPool();
  for (const EncodedSupply& encoded : supply.encoded) {
    if (const auto* bytes = std::get_if<Bytes>(&encoded.source)) fetched_bytes += bytes->size();
    const uint32_t position = request.positions.at(encoded.slot);
    if (!chunks_[position]) request.outcomes.push_back(TakeEncoded(encoded, position));
  }
  for (const ParquetSupply& parquet : supply.parquet) fetched_bytes += parquet.file.size();
  TakeParquet(supply.parquet, request);
  const bool all_supplied = std::ranges::all_of(request.positions, [&](uint32_t at) { return chunks_[at] != nullptr; });
  if (!all_supplied && std::exchange(was_let_down_, true)) {
    throw Error(ErrorKind::kInternal, "The cache did not supply a chunk from the store");
  }
  return fetched_bytes;
}

Outcome SplitLoader::TakeEncoded(const EncodedSupply& supply, uint32_t position) {
  const ChunkIdentity identity{keys_[position], TypeAt(position), split_.rows};
  try {
    if (const auto* path = std::get_if<std::string>(&supply.source)) {
      return Keep(supply.slot, position, ReadChunkFile(*path, identity, owner(), query_), false);
    }
    if (const auto* bytes = std::get_if<Bytes>(&supply.source)) {
      return Keep(supply.slot, position, ParseChunkFile(bytes->pieces, identity, owner(), query_), true);
    }
    return Keep(supply.slot, position, std::get<ChunkPtr>(supply.source), false);
  } catch (const std::system_error&) {
    return {supply.slot, Outcome::Kind::kUnreadable, 0, nullptr};
  } catch (const Error& error) {
    // If it is the query that has failed, the file is not to blame.
    query_.Checkpoint();
    if (error.kind() != ErrorKind::kBadData) throw;
    return {supply.slot, Outcome::Kind::kDamaged, 0, nullptr};
  }
}

void SplitLoader::TakeParquet(const std::vector<ParquetSupply>& supplies, Request& request) {
  if (supplies.empty()) return;
  std::mutex mutex;
  std::atomic<size_t> next = 0;
  query_.RunParallel(supplies.size(), [&] {
    for (size_t index = next++; index < supplies.size(); index = next++) {
      const ParquetSupply& supply = supplies[index];
      const auto is_taken = [&](uint32_t slot) { return chunks_[request.positions.at(slot)] != nullptr; };
      if (std::ranges::all_of(supply.slots, is_taken)) continue;
      std::vector<Type> types;
      for (const uint32_t slot : supply.slots) types.push_back(TypeAt(request.positions.at(slot)));
      auto chunks = DecodeParquet(supply, types, split_.rows, *scans_.services_.decoders, owner(), query_);
      const std::lock_guard lock(mutex);
      for (size_t i = 0; i < chunks.size(); ++i) {
        const uint32_t slot = supply.slots[i];
        if (!is_taken(slot))
          request.outcomes.push_back(Keep(slot, request.positions[slot], std::move(chunks[i]), true));
      }
    }
  });
}

Outcome SplitLoader::Keep(uint32_t slot, uint32_t position, ChunkPtr chunk, bool is_fresh) {
  scans_.services_.pool->Insert(keys_[position], chunk, visit_);
  chunks_[position] = chunk;
  const size_t file_bytes = ChunkFileBytes(keys_[position], *chunk);
  return {slot, Outcome::Kind::kLoaded, file_bytes,
          is_fresh && table_.fill != Fill::kNone ? std::move(chunk) : nullptr};
}

const MemoryAccountPtr& SplitLoader::owner() const {
  return table_.fill == Fill::kNone ? query_.memory() : scans_.services_.pool->account();
}

}  // namespace bulkhead::cache
