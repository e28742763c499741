#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>

#include "memory/query_memory.h"
#include "memory/resident_guard.h"

namespace bulkhead {

// Keeps each group within its cap and the BE within its limit. Safe from any thread, and a charge that fits takes no
// lock. For one that does not, the allocators are trimmed, then the block pool shrinks, and then queries are ended.
class Arbiter {
 public:
  // See MemoryLedger.
  Arbiter(size_t limit_bytes, size_t process_limit_bytes);
  void SetReclaimer(std::function<void(size_t wanted_bytes)> reclaimer);

  // Ends the group's largest queries if they hold more than the new cap.
  void SetLimits(GroupMemory& group, const GroupMemoryLimits& limits);

  // For QueryMemory.
  void Enrol(QueryMemory& query, MemoryOwner& owner);
  void Withdraw(QueryMemory& query);
  // Charges the query's group and the BE, or else ends the query and throws.
  void Charge(QueryMemory& query, size_t bytes, bool may_wait);
  void Release(GroupMemory& group, size_t bytes) noexcept;
  [[noreturn]] void Refuse(QueryMemory& query, Limit limit, const std::string& message);

  // For the block pool.
  void ChargePool(size_t bytes, bool insists);
  void ReleasePool(size_t bytes) noexcept;

  [[nodiscard]] size_t limit_bytes() const { return limit_bytes_; }
  [[nodiscard]] size_t used_bytes() const { return total_.used(); }
  [[nodiscard]] size_t pool_bytes() const { return pool_.used(); }
  [[nodiscard]] size_t free_bytes() const { return Room(UsableBytes(), total_.used()); }

 private:
  // A charge that does not fit in a group's cap or, when `group` is null, in the BE.
  struct Shortage {
    const GroupMemory* group;
    // Null unless a query asks.
    QueryMemory* asker;
    size_t bytes;
  };

  [[nodiscard]] size_t UsableBytes() const;
  [[nodiscard]] bool TryCharge(GroupMemory& group, size_t bytes, bool overdraws);
  // Makes room in the BE at no query's cost. False when trying again would be no use.
  [[nodiscard]] bool Recover(size_t bytes, bool& has_trimmed);
  [[nodiscard]] bool ShrinkPool(size_t bytes);
  // Ends queries until enough is being freed. False, having ended none, if it is the asker that has to go.
  [[nodiscard]] bool Evict(const Shortage& shortage);
  [[nodiscard]] std::string Describe(const Shortage& shortage, const QueryMemory* victim) const;

  const size_t limit_bytes_;
  const std::thread::id event_loop_ = std::this_thread::get_id();
  Tally total_;
  Tally pool_;
  ResidentGuard resident_;

  std::mutex reclaimer_mutex_;
  std::function<void(size_t)> reclaimer_;

  // Also held while victims are chosen, so that each choice sees the last.
  std::mutex owners_mutex_;
  std::unordered_map<QueryMemory*, MemoryOwner*> owners_;
};

}  // namespace bulkhead
