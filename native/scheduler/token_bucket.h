#pragma once

#include <algorithm>

#include "scheduler/timing.h"

namespace bulkhead {

// CPU time that accrues at a rate of so many cores. It can be overdrawn, and saves no more than kCarryOver's worth.
class TokenBucket {
 public:
  [[nodiscard]] double cores() const { return cores_; }

  void SetRate(double cores, Nanos now) {
    if (cores == cores_) return;
    cores_ = cores;
    balance_ = cores * static_cast<double>(kSlice.count());
    updated_ = now;
  }

  void Spend(Nanos cpu, Nanos now) {
    balance_ = Balance(now) - static_cast<double>(cpu.count());
    updated_ = now;
  }

  [[nodiscard]] bool HasCredit(Nanos now) const { return Balance(now) > 0; }

  // Whether its debt is no more than threads run up by finishing their turns.
  [[nodiscard]] bool MayOverdraw(Nanos now) const {
    return cores_ > 0 && Balance(now) > -std::max(cores_, 1.0) * static_cast<double>(kCarryOver.count());
  }

 private:
  [[nodiscard]] double Balance(Nanos now) const {
    return std::min(balance_ + cores_ * static_cast<double>((now - updated_).count()),
                    cores_ * static_cast<double>(kCarryOver.count()));
  }

  double cores_ = 0;
  double balance_ = 0;
  Nanos updated_{};
};

}  // namespace bulkhead
