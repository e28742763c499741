#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>

#include "scheduler/work_context.h"

namespace bulkhead {

// Like std::call_once, but those who wait give up their CPU slots, and all of them see a failure.
class Once {
 public:
  explicit Once(WorkContext& context) : context_(context) {}

  template <class Work>
  void Run(Work work) {
    if (!done_) RunOrWait(work);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  template <class Work>
  void RunOrWait(Work& work) {
    std::unique_lock lock(mutex_);
    if (std::exchange(started_, true)) return context_.Wait(lock, finished_, [&] { return done_.load(); });
    lock.unlock();
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
    }
    lock.lock();
    done_ = true;
    finished_.notify_all();
  }

  WorkContext& context_;
  std::mutex mutex_;
  std::condition_variable finished_;
  bool started_ = false;
  std::atomic<bool> done_ = false;
  std::exception_ptr failure_;
};

}  // namespace bulkhead
