#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/thread_control.h"
#include "host/wakeups.h"
#include "memory/group_memory.h"
#include "scheduler/policy.h"

// The records that Dispatcher keeps. Its mutex guards every field that is neither const nor atomic, unless noted.
namespace bulkhead {

struct Task;
struct Worker;

struct Group : GroupShare, std::enable_shared_from_this<Group> {
  explicit Group(const std::string& name) : name(name), memory(std::make_shared<GroupMemory>(name)) {}

  const std::string name;
  const std::shared_ptr<GroupMemory> memory;
  std::string cgroup_threads_file;
  // The last has the warmest caches.
  std::vector<Worker*> idle_workers;
  // How many of its latest tasks, in a row, were of queries that took less than a slice, and when the last ended.
  uint64_t quick_tasks = 0;
  Nanos last_end{};
};

// One thread, which serves one group for life.
struct Worker : std::enable_shared_from_this<Worker> {
  Worker(const std::shared_ptr<Group>& group, bool prompt)
      : group(group), exclusive(group->own_pool != nullptr), prompt(prompt) {}

  const std::shared_ptr<Group> group;
  // Whether its group had exclusive slots when it was made, which fixed its priority.
  const bool exclusive;
  // Whether it takes a CPU as soon as it wakes. That is only for queries that are likely to be quick.
  bool prompt;
  // Posted once each time `parked` is cleared.
  host::Semaphore wakeup;
  bool parked = true;
  // Empty until the thread has started.
  std::optional<host::ThreadHandle> thread;

  // Null when it is idle.
  Task* task = nullptr;
  // While it runs steps for another worker's task: those, and the worker to hand the task back to.
  const std::function<void()>* steps = nullptr;
  Worker* lender = nullptr;

  // Its CPU clock when it was last charged, and when that last showed progress.
  Nanos charged_cpu{};
  Nanos progressed_at{};
  // Where it should run, and whether the kernel has yet to be told. Empty until that is first decided.
  std::optional<std::vector<int>> cpus;
  std::atomic<bool> misplaced = false;
  // Its own thread uses these without the mutex.
  std::atomic<bool> in_cgroup = false;
  std::atomic<bool> demoted = false;
  // Only its own thread's: the `finished` of the tasks of a burst, and when that ends.
  std::vector<std::function<void()>> unreported;
  Nanos burst_end{};
};

// One line of a query's work. It gets a worker with its first slot.
struct Task : Ticket {
  Task(Group& group, std::atomic<Nanos>& query_cpu, const std::atomic<bool>& query_failed)
      : Ticket(group, query_cpu), query_failed(query_failed) {}

  const std::atomic<bool>& query_failed;

  // Neither may throw. `finished` runs after the slot is given up, and may destroy the task.
  std::function<void()> body;
  std::function<void()> finished;

  Worker* worker = nullptr;
  // Whether its thread is, as far as we know, on a CPU or wanting one from the kernel.
  bool executing = false;
  // Sends its next checkpoint to the dispatcher.
  std::atomic<bool> interrupted = false;

  // The running thread's own: the slice's end, and how many checkpoints go by between looks at the clock.
  Nanos slice_end{};
  Nanos clock_read_at{};
  uint32_t stride = 1;
  uint32_t countdown = 1;
};

}  // namespace bulkhead
