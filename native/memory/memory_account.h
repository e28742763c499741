#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace bulkhead {

// One line of the BE's memory ledger. Safe from any thread.
class MemoryAccount {
 public:
  virtual ~MemoryAccount() = default;

  // Throws Error(kMemoryLimit), having charged nothing, when there is no room.
  virtual void Reserve(size_t bytes) = 0;
  virtual void Release(size_t bytes) noexcept = 0;
  // How much more could be reserved now at no other query's cost. For work that can make do with less.
  [[nodiscard]] virtual size_t room_bytes() const { return SIZE_MAX; }
};

using MemoryAccountPtr = std::shared_ptr<MemoryAccount>;

}  // namespace bulkhead
