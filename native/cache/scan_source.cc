#include "cache/scan_source.h"

#include <algorithm>
#include <utility>

#include "cache/split_loader.h"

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

}  // namespace

ScanSource::ScanSource(TableScans& scans, plan::Scan scan, Query& query)
    : scans_(scans),
      scan_(std::move(scan)),
      split_count_(scans.tables_[scan_.table].splits.size()),
      query_(query),
      row_bytes_(kGuessedValueBytes * static_cast<double>(scan_.columns.size())) {}

std::optional<RowGroup> ScanSource::Next() {
  const size_t split = next_split_++;
  if (split >= split_count_) return std::nullopt;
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
    const uint64_t rows = scans_.tables_[scan_.table].splits[horizon_].rows;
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
