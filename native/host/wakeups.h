#pragma once

#include <semaphore.h>

#include <chrono>

namespace bulkhead::host {

// Unlike libstdc++'s, it neither spins nor yields before it sleeps.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() { sem_destroy(&semaphore_); }

  void Post() { sem_post(&semaphore_); }
  void Wait();
  // False if it gave up, which a signal may make it do early.
  [[nodiscard]] bool WaitFor(std::chrono::nanoseconds timeout);

 private:
  sem_t semaphore_{};
};

// A deadline that other threads can move without waking the thread that waits for it.
class Alarm {
 public:
  Alarm();
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  // An instant on the monotonic clock. It replaces the previous one.
  void Set(std::chrono::nanoseconds instant) const;
  // May return early.
  void Wait() const;

 private:
  int descriptor_;
};

}  // namespace bulkhead::host
