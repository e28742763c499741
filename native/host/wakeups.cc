#include "host/wakeups.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

namespace bulkhead::host {
namespace {

timespec ToTimespec(std::chrono::nanoseconds time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {.tv_sec = seconds.count(), .tv_nsec = (time - seconds).count()};
}

}  // namespace

void Semaphore::Wait() {
  while (sem_wait(&semaphore_) != 0) {
  }
}

bool Semaphore::WaitFor(std::chrono::nanoseconds timeout) {
  const timespec deadline = ToTimespec(std::chrono::system_clock::now().time_since_epoch() + timeout);
  return sem_timedwait(&semaphore_, &deadline) == 0;
}

Alarm::Alarm() : descriptor_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "timerfd_create");
}

Alarm::~Alarm() { close(descriptor_); }

void Alarm::Set(std::chrono::nanoseconds instant) const {
  const itimerspec once{.it_interval = {}, .it_value = ToTimespec(instant)};
  timerfd_settime(descriptor_, TFD_TIMER_ABSTIME, &once, nullptr);
}

void Alarm::Wait() const {
  uint64_t expirations = 0;
  [[maybe_unused]] const ssize_t bytes = read(descriptor_, &expirations, sizeof expirations);
}

}  // namespace bulkhead::host
