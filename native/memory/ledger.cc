#include "memory/ledger.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "common/error.h"

namespace bulkhead {
namespace {

std::string Megabytes(size_t bytes) {
  constexpr size_t kMegabyte = size_t{1} << 20;
  return std::to_string(bytes / kMegabyte + (bytes % kMegabyte != 0 ? 1 : 0)) + " MB";
}

size_t Room(size_t limit, size_t used) { return limit - std::min(limit, used); }

}  // namespace

LedgerAccount::LedgerAccount(std::string name, MemoryAccountPtr parent, size_t limit_bytes)
    : name_(std::move(name)), parent_(std::move(parent)), limit_bytes_(limit_bytes) {}

LedgerAccount::~LedgerAccount() {
  if (parent_) parent_->Release(used_bytes_);
}

void LedgerAccount::Reserve(size_t bytes) {
  const size_t limit = limit_bytes_;
  size_t used = used_bytes_;
  // The parent goes first, so that a charge it refuses never shows here and fails a neighbour.
  const bool charges_parent = parent_ && bytes <= Room(limit, used);
  if (charges_parent) parent_->Reserve(bytes);
  do {
    if (bytes > Room(limit, used)) {
      if (charges_parent) parent_->Release(bytes);
      throw Error(ErrorKind::kMemoryLimit, "The memory limit of " + name_ + " is " + Megabytes(limit) + ": " +
                                               Megabytes(used) + " in use, " + Megabytes(bytes) + " more wanted");
    }
  } while (!used_bytes_.compare_exchange_weak(used, used + bytes));

  size_t peak = peak_bytes_;
  while (peak < used + bytes && !peak_bytes_.compare_exchange_weak(peak, used + bytes)) {
  }
}

void LedgerAccount::Release(size_t bytes) noexcept {
  used_bytes_ -= bytes;
  if (parent_) parent_->Release(bytes);
}

size_t LedgerAccount::room_bytes() const {
  return std::min(Room(limit_bytes_, used_bytes_), parent_ ? parent_->room_bytes() : kNoLimit);
}

// Stands between the groups and the total, and makes room there.
class MemoryLedger::Reclaiming : public MemoryAccount {
 public:
  Reclaiming(LedgerAccountPtr total, LedgerAccountPtr pool) : total_(std::move(total)), pool_(std::move(pool)) {}

  void Reserve(size_t bytes) override {
    for (bool may_retry = true;;) {
      try {
        total_->Reserve(bytes);
        return;
      } catch (const Error&) {
        if (!may_retry) throw;
      }
      may_retry = Reclaim(bytes);
    }
  }

  void Release(size_t bytes) noexcept override { total_->Release(bytes); }
  [[nodiscard]] size_t room_bytes() const override { return total_->room_bytes() + pool_->used_bytes(); }

  void SetReclaimer(Reclaimer reclaimer) {
    const std::lock_guard lock(mutex_);
    reclaimer_ = std::move(reclaimer);
  }

 private:
  // False when asking again would be no use.
  bool Reclaim(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const size_t room = Room(total_->limit_bytes(), total_->used_bytes());
    if (bytes <= room) return true;
    const size_t pooled = pool_->used_bytes();
    // A hopeless request must not empty the pool for everyone else.
    if (!reclaimer_ || bytes - room > pooled) return false;
    reclaimer_(bytes - room);
    return pool_->used_bytes() != pooled;
  }

  const LedgerAccountPtr total_;
  const LedgerAccountPtr pool_;
  std::mutex mutex_;
  Reclaimer reclaimer_;
};

MemoryLedger::MemoryLedger(size_t limit_bytes)
    : total_(std::make_shared<LedgerAccount>("the backend (--mem-limit)", nullptr, limit_bytes)),
      pool_(std::make_shared<LedgerAccount>("the block pool", total_)),
      queries_(std::make_shared<Reclaiming>(total_, pool_)) {}

void MemoryLedger::SetReclaimer(Reclaimer reclaimer) { queries_->SetReclaimer(std::move(reclaimer)); }

LedgerAccountPtr MemoryLedger::OpenGroupAccount(const std::string& group) const {
  return std::make_shared<LedgerAccount>("workload group " + group, queries_);
}

}  // namespace bulkhead
