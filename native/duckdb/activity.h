#pragma once

#include <atomic>

namespace bulkhead::duck {

// Tells whether DuckDB's own code has run for a session, so that one which waits is not measured. Safe from any thread.
class Activity {
 public:
  // While it lives, this thread is inside DuckDB.
  class Scope {
   public:
    explicit Scope(Activity& activity) : activity_(activity) { activity_.Add(1); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { activity_.Add(-1); }

   private:
    Activity& activity_;
  };

  // Whether a thread has been inside since the last call.
  bool Take() {
    return moved_.exchange(false, std::memory_order_relaxed) || threads_.load(std::memory_order_relaxed) > 0;
  }

 private:
  void Add(int change) {
    moved_.store(true, std::memory_order_relaxed);
    threads_.fetch_add(change, std::memory_order_relaxed);
  }

  std::atomic<int> threads_ = 0;
  std::atomic<bool> moved_ = false;
};

}  // namespace bulkhead::duck
