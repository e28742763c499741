#pragma once

#include <cstdint>

#include "scheduler/work_context.h"

namespace bulkhead::packed {

// Passes checkpoints within a value of many elements.
class Pacer {
 public:
  // With no context, it does nothing.
  explicit Pacer(WorkContext* context) : context_(context) {}

  void Step() {
    if (++steps_ % kStepsPerCheckpoint == 0 && context_ != nullptr) [[unlikely]]
      context_->Checkpoint();
  }

 private:
  static constexpr uint32_t kStepsPerCheckpoint = 4096;

  WorkContext* context_;
  uint32_t steps_ = 0;
};

}  // namespace bulkhead::packed
