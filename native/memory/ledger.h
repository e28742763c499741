#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <string>

#include "memory/memory_account.h"

namespace bulkhead {

// An account whose charges also count against its parent. Safe from any thread.
class LedgerAccount : public MemoryAccount {
 public:
  static constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

  // `name` completes "The memory limit of ...". Only the root has no parent.
  LedgerAccount(std::string name, MemoryAccountPtr parent, size_t limit_bytes = kNoLimit);
  ~LedgerAccount() override;

  void Reserve(size_t bytes) override;
  void Release(size_t bytes) noexcept override;
  [[nodiscard]] size_t room_bytes() const override;

  // Affects later charges only.
  void SetLimit(size_t bytes) { limit_bytes_ = bytes; }
  [[nodiscard]] size_t limit_bytes() const { return limit_bytes_; }
  [[nodiscard]] size_t used_bytes() const { return used_bytes_; }
  [[nodiscard]] size_t peak_bytes() const { return peak_bytes_; }

 private:
  const std::string name_;
  const MemoryAccountPtr parent_;
  std::atomic<size_t> limit_bytes_;
  std::atomic<size_t> used_bytes_ = 0;
  std::atomic<size_t> peak_bytes_ = 0;
};

using LedgerAccountPtr = std::shared_ptr<LedgerAccount>;

// All the memory of one BE: the block pool's, and under each workload group its queries'.
// Safe from any thread. Accounts may outlive it.
class MemoryLedger {
 public:
  // Frees at least `wanted_bytes` of the pool if it can. It runs on the thread of a query that is short of memory, so
  // never charge a query while holding a lock that this takes.
  using Reclaimer = std::function<void(size_t wanted_bytes)>;

  explicit MemoryLedger(size_t limit_bytes);

  // Takes only what is free: its Reserve fails without reclaiming.
  [[nodiscard]] MemoryAccountPtr pool() const { return pool_; }
  // Once this returns, the previous reclaimer is not running and is never called again. Null removes it.
  void SetReclaimer(Reclaimer reclaimer);

  // The parent of one group's query accounts. Charges to it shrink the pool before they fail.
  [[nodiscard]] LedgerAccountPtr OpenGroupAccount(const std::string& group) const;

  [[nodiscard]] size_t limit_bytes() const { return total_->limit_bytes(); }
  [[nodiscard]] size_t used_bytes() const { return total_->used_bytes(); }
  [[nodiscard]] size_t pool_bytes() const { return pool_->used_bytes(); }

 private:
  class Reclaiming;

  const LedgerAccountPtr total_;
  const LedgerAccountPtr pool_;
  const std::shared_ptr<Reclaiming> queries_;
};

}  // namespace bulkhead
