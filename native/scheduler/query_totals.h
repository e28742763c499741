#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "memory/tally.h"
#include "scheduler/timing.h"
#include "scheduler/token_bucket.h"

namespace bulkhead {

// What all of one query's fragments have used of this BE, which is what its limits apply to. Safe from any thread.
struct QueryTotals {
  Tally memory;
  std::atomic<uint64_t> scanned_rows = 0;

  std::mutex mutex;
  // These two are guarded by the mutex.
  Nanos cpu_time{};
  TokenBucket pace;
};

}  // namespace bulkhead
