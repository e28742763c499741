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
