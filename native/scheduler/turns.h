#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>

#include "scheduler/work_context.h"

namespace bulkhead {

// A lock for one query's threads that may be held across waits. Waiting for it gives up the CPU slot.
class Turns {
 public:
  class Turn {
   public:
    explicit Turn(Turns& turns) : turns_(turns) {
      std::unique_lock lock(turns.mutex_);
      turns.context_.Wait(lock, turns.freed_, [&] { return !turns.taken_; });
      turns.taken_ = true;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    // After an exception, what the turn guards may be half changed. The others wait until the query's failure wakes
    // them.
    ~Turn() {
      const std::lock_guard lock(turns_.mutex_);
      turns_.taken_ = std::uncaught_exceptions() > 0;
      turns_.freed_.notify_one();
    }

   private:
    Turns& turns_;
  };

  explicit Turns(WorkContext& context) : context_(context) {}

 private:
  WorkContext& context_;
  std::mutex mutex_;
  std::condition_variable freed_;
  bool taken_ = false;
};

}  // namespace bulkhead
