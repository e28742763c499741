// The part of Dispatcher that is the life of a worker's thread.
#include <utility>

#include "scheduler/dispatcher.h"

namespace bulkhead {
namespace {

// Long enough that a steady trickle of queries never waits for a thread to start.
constexpr Nanos kIdleLifetime = std::chrono::seconds(10);

}  // namespace

void Dispatcher::RunWorker(const std::shared_ptr<Worker>& worker) {
  current_worker_ = worker.get();
  host::NameThisThread("wg:" + worker->group->name);
  std::string cgroup_threads_file;
  {
    const Lock lock(*this);
    worker->thread.emplace();
    cgroup_threads_file = worker->group->cgroup_threads_file;
    Bind(*worker);
  }
  Move(*worker);
  // The daemon's other threads have the shared cores to go to.
  host::MakeThisThreadYield(/*nice=*/!worker->exclusive);
  worker->in_cgroup = !cgroup_threads_file.empty() && host::JoinCgroup(cgroup_threads_file);

  while (AwaitTask(*worker)) {
    if (worker->steps == nullptr) {
      RunTask(*worker);
    } else {
      RunLentSteps(*worker);
    }
  }

  const std::lock_guard lock(mutex_);
  worker->thread.reset();
  std::erase(workers_, worker);
  drained_.notify_all();
}

// False when the thread should end instead.
bool Dispatcher::AwaitTask(Worker& worker) {
  for (;;) {
    const bool posted = worker.wakeup.WaitFor(kIdleLifetime);
    if (posted && worker.task != nullptr) return true;
    const Lock lock(*this);
    if (worker.task != nullptr) continue;
    std::erase(worker.group->idle_workers, &worker);
    return false;
  }
}

void Dispatcher::RunTask(Worker& worker) {
  Task& task = *worker.task;
  current_task_ = &task;
  StartSlice(task);
  std::exchange(task.body, nullptr)();
  current_task_ = nullptr;

  const std::function<void()> finished = std::exchange(task.finished, nullptr);
  {
    const Lock lock(*this, &worker);
    std::erase(overruns_, &task);
    Dismiss(worker);
    policy_.Release(task, lock.now());
    if (--unfinished_tasks_ == 0) drained_.notify_all();
  }
  finished();
}

void Dispatcher::RunLentSteps(Worker& worker) {
  Task& task = *worker.task;
  current_task_ = &task;
  (*worker.steps)();
  current_task_ = nullptr;

  const Lock lock(*this, &worker);
  worker.steps = nullptr;
  task.worker = std::exchange(worker.lender, nullptr);
  Dismiss(worker);
  Unpark(*task.worker);
}

void Dispatcher::StartSlice(Task& task) {
  task.clock_read_at = Now();
  task.slice_end = task.clock_read_at + kSlice;
}

}  // namespace bulkhead
