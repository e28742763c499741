#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>

#include "memory/tally.h"

namespace bulkhead {

// Measures what the process holds beyond the ledger's count and the daemon's allowance: memory that allocators keep
// after it is freed, and what libraries take without telling. Safe from any thread.
class ResidentGuard {
 public:
  // With kNoMemoryLimit as the allowance, there is never a surplus.
  ResidentGuard(const Tally& charged, size_t allowance_bytes) : charged_(charged), allowance_bytes_(allowance_bytes) {}

  // Call it with each charge. It measures once enough has been charged to matter.
  void Notice(size_t bytes);
  // Has the allocators hand back what is free, and measures again. What is left counts up to `most_bytes`.
  void Trim(size_t most_bytes);
  // Whether trimming now would keep it to a small part of one core.
  [[nodiscard]] bool is_rested() const { return Clock::now() >= rested_at_.load(); }
  [[nodiscard]] size_t surplus_bytes() const { return surplus_bytes_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] size_t Measure() const;

  const Tally& charged_;
  const size_t allowance_bytes_;
  std::atomic<size_t> surplus_bytes_ = 0;
  std::atomic<size_t> noticed_bytes_ = 0;
  std::atomic<Clock::time_point> rested_at_{};
  std::mutex trimming_;
};

}  // namespace bulkhead
