#include "cache/scan_source.h"

#include <algorithm>
#include <utility>

#include "cache/split_loader.h"
#include "column/row_set.h"

namespace bulkhead::cache {
namespace {

// The window grows by this many splits for each cold one that the query has got through.
constexpr size_t kWindowGrowth = 4;
// Either is enough to keep a distant store busy.
constexpr size_t kMaxWindowSplits = 32;
constexpr size_t kMaxWindowBytes = size_t{64} << 20;
// Until a fetch has shown better.
constexpr double kGuessedValueBytes = 2;
// A split that needs twice the guess and this much more is left until it is reached.
constexpr size_t kGuessErrorBytes = size_t{1} << 20;
// Each takes about a millisecond, so the cost of a column's filters is spread over many queries.
constexpr int kFiltersPerScan = 2;
// So few rows are quicker to test than to search.
constexpr uint64_t kTestedRows = 128;

}  // namespace

ScanSource::ScanSource(TableScans& scans, plan::Scan scan, Query& query)
    : scans_(scans),
      scan_(std::move(scan)),
      table_(*scans.tables_[scan_.table]),
      split_count_(table_.splits.size()),
      query_(query),
      filters_left_(table_.fill == Fill::kNormal ? kFiltersPerScan : 0),
      row_bytes_(kGuessedValueBytes * static_cast<double>(scan_.columns.size())) {}

std::optional<RowGroup> ScanSource::Next() {
  const size_t split = next_split_++;
  if (split >= split_count_) return std::nullopt;
  return WithoutRecentDeletes(Load(split), split, {{0, table_.splits[split].rows}});
}

void ScanSource::Add(Seek seek) { seeks_.push_back(std::move(seek)); }

uint64_t ScanSource::MostRows(uint64_t few) {
  uint64_t rows = 0;
  for (size_t split = 0; split < split_count_; ++split) {
    if (rows <= few) {
      if (split == found_.size()) found_.push_back({{{0, table_.splits[split].rows}}});
      Narrow(split, found_[split], nullptr);
    }
    rows += split < found_.size() ? CountRows(found_[split].spans) : table_.splits[split].rows;
  }
  return rows;
}

std::optional<RowGroup> ScanSource::NextSought(RowSpans& spans) {
  for (size_t split = next_split_++; split < split_count_; split = next_split_++) {
    Found found = split < found_.size() ? std::move(found_[split]) : Found{{{0, table_.splits[split].rows}}};
    Narrow(split, found, nullptr);
    if (found.spans.empty()) {
      if (cold_splits_ > 0) TakeRequestFor(split);
      // One that is loaded counts its chunks itself.
      ++scans_.memory_hits_;
      continue;
    }
    RowGroup group = Load(split);
    Narrow(split, found, &group);
    spans = std::move(found.spans);
    if (!spans.empty()) return WithoutRecentDeletes(std::move(group), split, spans);
  }
  return std::nullopt;
}

void ScanSource::Narrow(size_t split, Found& found, const RowGroup* loaded) {
  BlockPool& pool = *scans_.services_.pool;
  const Split& own = table_.splits[split];
  const Visit visit{scans_.group_, scans_.reader_, table_.fill, table_.objects[own.object].keep_until_ms};
  for (; found.seeks < seeks_.size(); ++found.seeks) {
    if (found.spans.empty() || (found.seeks > 0 && CountRows(found.spans) <= kTestedRows)) return;
    query_.Checkpoint();
    const Seek& seek = seeks_[found.seeks];
    const std::string key = table_.KeyOf(own, scan_.columns[seek.column]);
    auto [chunk, index] = pool.FindIndexed(key, visit);
    if (!chunk && loaded == nullptr) return;
    if (!chunk) {
      chunk = loaded->columns[seek.column];
      index = std::make_shared<ChunkIndex>(*chunk);
    }
    // The scan reports it.
    if (chunk->rows != own.rows) continue;
    ChunkIndex::Allowance allowance{pool.account(), filters_left_ > 0 ? 1U : 0U};
    index->Narrow(*chunk, seek.values, found.spans, allowance);
    if (allowance.spent_bytes == 0) continue;
    --filters_left_;
    pool.Grow(key, allowance.spent_bytes);
  }
}

RowGroup ScanSource::WithoutRecentDeletes(RowGroup group, size_t split, const RowSpans& wanted) const {
  const std::vector<uint32_t>& recent = table_.splits[split].recent_deletes;
  const auto holds_one = [&](RowSpan span) {
    const auto next = std::ranges::lower_bound(recent, span.first);
    return next != recent.end() && *next < span.end;
  };
  if (recent.empty() || std::ranges::none_of(wanted, holds_one)) return group;
  group.columns.resize(scan_.columns.size() + 1);
  group.columns.back() = LiveBitsWithout(group.columns.back().get(), recent, group.rows, query_.memory());
  return group;
}

RowGroup ScanSource::Load(size_t split) {
  SplitLoader loader(scans_, scan_, split, query_);
  const bool is_warm = loader.TakeFromPool();
  if (is_warm && cold_splits_ == 0) return loader.Finish();

  std::unique_ptr<Request> request = TakeRequestFor(split);
  if (!request) request = loader.Ask();
  ReadAhead();
  if (is_warm) return loader.Finish();
  const size_t fetched_bytes = loader.Complete(std::move(request));
  RowGroup group = loader.Finish();
  const std::lock_guard lock(mutex_);
  ++cold_splits_;
  row_bytes_ = std::max(row_bytes_ * 0.9, static_cast<double>(fetched_bytes) / static_cast<double>(group.rows));
  return group;
}

std::unique_ptr<Request> ScanSource::TakeRequestFor(size_t split) {
  const std::lock_guard lock(mutex_);
  auto found = ahead_.extract(split);
  return found ? std::move(found.mapped()) : nullptr;
}

void ScanSource::ReadAhead() {
  const std::lock_guard lock(mutex_);
  const LedgerAccountPtr& allowance = scans_.services_.pool->read_ahead();
  // One scan leaves at least half of the BE's allowance to the others.
  const size_t max_bytes = std::min(kMaxWindowBytes, allowance->limit_bytes() / 2);
  size_t window_bytes = 0;
  for (const auto& [split, request] : ahead_) window_bytes += request->read_ahead_charge->used_bytes();

  const size_t first = next_split_;
  const size_t end = std::min(split_count_, first + std::min(kMaxWindowSplits, kWindowGrowth * cold_splits_));
  for (horizon_ = std::max(horizon_, first); horizon_ < end; ++horizon_) {
    const uint64_t rows = table_.splits[horizon_].rows;
    const auto bytes = static_cast<size_t>(row_bytes_ * static_cast<double>(rows));
    if (window_bytes + bytes > max_bytes) return;
    auto charge = std::make_unique<LedgerAccount>("read-ahead", allowance);
    try {
      charge->Reserve(bytes);
    } catch (const Error&) {
      return;
    }
    auto request = SplitLoader(scans_, scan_, horizon_, query_).AskAhead(2 * bytes + kGuessErrorBytes);
    if (!request) continue;
    request->read_ahead_charge = std::move(charge);
    window_bytes += bytes;
    ahead_.emplace(horizon_, std::move(request));
  }
}

}  // namespace bulkhead::cache
