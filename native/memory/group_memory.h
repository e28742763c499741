#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <utility>

#include "memory/tally.h"

namespace bulkhead {

struct GroupMemoryLimits {
  // The group's queries never hold more.
  size_t cap_bytes = kNoMemoryLimit;
  // When the BE runs short, the group furthest above its share loses queries first.
  size_t share_bytes = 0;
  // A group within its floor loses them last.
  size_t floor_bytes = 0;
};

// What one workload group's queries hold on this BE. Safe from any thread.
struct GroupMemory {
  explicit GroupMemory(std::string name) : name(std::move(name)) {}

  const std::string name;
  Tally tally;
  // As in GroupMemoryLimits. Arbiter::SetLimits writes them.
  std::atomic<size_t> cap_bytes = kNoMemoryLimit;
  std::atomic<size_t> share_bytes = 0;
  std::atomic<size_t> floor_bytes = 0;
};

}  // namespace bulkhead
