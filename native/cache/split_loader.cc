#include "cache/split_loader.h"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <utility>

#include "cache/chunk_file.h"
#include "cache/derivation.h"
#include "cache/parquet_decoder.h"
#include "column/row_set.h"

namespace bulkhead::cache {
namespace {

// Most splits need less, and are fetched at once. For a larger one, the query is charged first.
constexpr size_t kUnchargedBytes = size_t{16} << 20;
// Nothing is pinned ahead of time, so an answer may fall short: a chunk has left the pool, a file is gone, the fetch
// is larger than allowed. Each can happen only so often.
constexpr int kMaxRounds = 8;

}  // namespace

SplitLoader::SplitLoader(TableScans& scans, const plan::Scan& scan, size_t split, Query& query)
    : scans_(scans),
      scan_(scan),
      table_(*scans.tables_[scan.table]),
      split_(table_.splits[split]),
      query_(query),
      visit_{scans.group_, scans.reader_, table_.fill, table_.objects[split_.object].keep_until_ms},
      chunks_(scan.columns.size()) {
  if (!split_.deletes_suffix.empty()) chunks_.emplace_back();
  width_ = static_cast<uint32_t>(chunks_.size());
  keys_.reserve(chunks_.size());
  for (uint32_t position = 0; position < chunks_.size(); ++position) {
    const uint32_t column = ColumnAt(position);
    keys_.push_back(table_.KeyOf(split_, column));
    if (column == kDeletesColumn || !table_.columns[column].is_row_id) continue;
    const uint64_t group = table_.objects[split_.object].first_group + split_.row_group;
    chunks_[position] = RowIdsFrom(static_cast<int64_t>(group << kRowPositionBits), split_.rows, query.memory());
  }
}

uint32_t SplitLoader::ColumnAt(uint32_t position) const {
  if (position < scan_.columns.size()) return scan_.columns[position];
  return position < width_ ? kDeletesColumn : std::ranges::find(sources_, position, &Source::position)->column;
}

bool SplitLoader::complete() const {
  return std::ranges::all_of(std::span(chunks_).first(width_), [](const ChunkPtr& chunk) { return chunk != nullptr; });
}

RowGroup SplitLoader::Finish() {
  chunks_.resize(width_);
  return {split_.rows, std::move(chunks_)};
}

void SplitLoader::FindSources() {
  if (!sources_.empty()) return;
  for (uint32_t position = 0; position < scan_.columns.size(); ++position) {
    const StoredColumn& column = table_.columns[scan_.columns[position]];
    if (!column.derivation) continue;
    auto source = std::ranges::find(sources_, column.source, &Source::column);
    if (source == sources_.end()) {
      std::string key = table_.KeyOf(split_, column.source);
      const auto own = static_cast<uint32_t>(std::ranges::find(keys_, key) - keys_.begin());
      if (own == keys_.size()) {
        keys_.push_back(std::move(key));
        chunks_.emplace_back();
      }
      source = sources_.insert(source, {column.source, own, {}});
    }
    source->derived.push_back(position);
  }
}

std::vector<uint32_t> SplitLoader::WithSources(const std::vector<uint32_t>& lacking) {
  FindSources();
  std::vector<uint32_t> positions;
  for (const Source& source : sources_) {
    if (source.position < width_ || chunks_[source.position]) continue;
    if (std::ranges::find_first_of(lacking, source.derived) == lacking.end()) continue;
    if (was_let_down_ || !scans_.services_.pool->Contains(keys_[source.position])) positions.push_back(source.position);
  }
  positions.insert(positions.end(), lacking.begin(), lacking.end());
  return positions;
}

bool SplitLoader::TakeFromPool() {
  // Warm-up asks only for what the disk lacks, and must bring that even if it is in memory.
  if (table_.fill == Fill::kWarmUp) return complete();
  const auto held = [&] {
    std::pair<size_t, size_t> count_and_bytes;
    for (const ChunkPtr& chunk : std::span(chunks_).first(scan_.columns.size())) {
      if (chunk) count_and_bytes = {count_and_bytes.first + 1, count_and_bytes.second + chunk->memory_bytes};
    }
    return count_and_bytes;
  };
  const auto [count_before, bytes_before] = held();
  scans_.services_.pool->Find(std::span(keys_).first(width_), visit_, std::span(chunks_).first(width_));
  const auto [count, bytes] = held();
  scans_.memory_hits_.fetch_add(count - count_before, std::memory_order_relaxed);
  scans_.memory_hit_bytes_.fetch_add(bytes - bytes_before, std::memory_order_relaxed);
  return complete();
}

std::unique_ptr<Request> SplitLoader::Ask() {
  std::vector<uint32_t> positions;
  for (uint32_t position = 0; position < width_; ++position) {
    if (!chunks_[position]) positions.push_back(position);
  }
  return AskFor(std::move(positions), std::max(kUnchargedBytes, fetched_ ? fetched_->used_bytes() : 0));
}

std::unique_ptr<Request> SplitLoader::AskAhead(size_t max_fetch_bytes) {
  std::vector<uint32_t> positions;
  for (uint32_t position = 0; position < width_; ++position) {
    if (!chunks_[position] && (table_.fill == Fill::kWarmUp || !scans_.services_.pool->Contains(keys_[position])))
      positions.push_back(position);
  }
  return AskFor(std::move(positions), max_fetch_bytes);
}

std::unique_ptr<Request> SplitLoader::AskFor(std::vector<uint32_t> positions, size_t max_fetch_bytes) {
  if (positions.empty()) return nullptr;
  positions = WithSources(positions);
  Want want{0, scan_.table, split_.object, split_.row_group, split_.rows, {}, was_let_down_, max_fetch_bytes};
  for (const uint32_t position : positions) want.chunks.push_back({ColumnAt(position), keys_[position]});
  return std::make_unique<Request>(scans_, std::move(want), std::move(positions));
}

size_t SplitLoader::Complete(std::unique_ptr<Request> request) {
  fetched_ = std::make_unique<LedgerAccount>("fetching", query_.memory());
  // Another loader may have made the request, ahead of time.
  FindSources();
  for (int round = 0; request; ++round) {
    if (round == kMaxRounds) throw Error(ErrorKind::kInternal, "The cache keeps failing to supply a chunk");
    Take(*request);
    // The supplier must hear what came of one question before it gets the next.
    request.reset();
    request = Ask();
  }
  return fetched_->used_bytes();
}

void SplitLoader::Take(Request& request) {
  const Supply supply = request.Await(query_);
  size_t bytes = supply.unfetched_bytes;
  for (const ParquetSupply& parquet : supply.parquet) bytes += parquet.file.size();
  for (const EncodedSupply& encoded : supply.encoded) {
    if (const auto* copy = std::get_if<Bytes>(&encoded.source)) bytes += copy->size();
  }
  fetched_->Reserve(bytes - std::min(bytes, fetched_->used_bytes()));
  // Another query may have decoded the same bytes meanwhile.
  TakeFromPool();
  for (const EncodedSupply& encoded : supply.encoded) {
    const uint32_t position = request.positions.at(encoded.slot);
    if (chunks_[position]) continue;
    request.outcomes.push_back(TakeEncoded(encoded, position));
    was_let_down_ = was_let_down_ || !chunks_[position];
  }
  TakeParquet(supply.parquet, request);
  TakeDerived(request);
  TakeDeletes(supply.deletes);
}

void SplitLoader::TakeDerived(Request& request) {
  for (const Source& source : sources_) {
    std::vector<uint32_t> slots;
    std::vector<plan::Expr> expressions;
    for (uint32_t slot = 0; slot < request.positions.size(); ++slot) {
      const uint32_t position = request.positions[slot];
      if (chunks_[position] || std::ranges::find(source.derived, position) == source.derived.end()) continue;
      slots.push_back(slot);
      expressions.push_back(*table_.columns[ColumnAt(position)].derivation);
    }
    if (slots.empty()) continue;
    ChunkPtr& stored = chunks_[source.position];
    if (!stored) scans_.services_.pool->Find({&keys_[source.position], 1}, visit_, {&stored, 1});
    if (!stored) continue;
    std::vector<ChunkPtr> chunks = Derive(stored, std::move(expressions), owner(), query_);
    for (size_t i = 0; i < slots.size(); ++i)
      request.outcomes.push_back(Keep(slots[i], request.positions[slots[i]], std::move(chunks[i]), true));
  }
}

void SplitLoader::TakeDeletes(const std::vector<DeletesSupply>& supplies) {
  // They are kept whatever the table's fill, since those of later splits have no other way to them.
  const Visit visit{visit_.group, visit_.reader};
  for (const DeletesSupply& supply : supplies) {
    query_.Checkpoint();
    const bool is_own = supply.key == keys_[width_ - 1];
    ChunkPtr bits = LiveBitsOf(supply.set.pieces.at(0), supply.rows, scans_.services_.pool->account());
    if (is_own) chunks_[width_ - 1] = bits;
    scans_.services_.pool->Insert(supply.key, std::move(bits), visit);
  }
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
      supply.verify(supply.file, query_);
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
  // A warm-up has made room only for what it names.
  const bool is_stored = table_.fill == Fill::kNormal || (table_.fill == Fill::kWarmUp && position < width_);
  return {slot, Outcome::Kind::kLoaded, file_bytes, is_fresh && is_stored ? std::move(chunk) : nullptr};
}

const MemoryAccountPtr& SplitLoader::owner() const {
  return table_.fill == Fill::kNone ? query_.memory() : scans_.services_.pool->account();
}

}  // namespace bulkhead::cache
