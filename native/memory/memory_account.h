#pragma once

#include <cstddef>
#include <memory>

namespace bulkhead {

// One line of the BE's memory ledger. Safe from any thread.
class MemoryAccount {
 public:
  virtual ~MemoryAccount() = default;

  // Throws Error(kMemoryLimit), having charged nothing, when there is no room.
  virtual void Reserve(size_t bytes) = 0;
  virtual void Release(size_t bytes) noexcept = 0;
};

using MemoryAccountPtr = std::shared_ptr<MemoryAccount>;

}  // namespace bulkhead
