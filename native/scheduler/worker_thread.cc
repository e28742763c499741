// The part of Dispatcher that is the life of a worker's thread.
#include <utility>

#include "scheduler/dispatcher.h"

namespace bulkhead {
namespace {

// Long enough that a steady trickle of queries never waits for a thread to start.
constexpr Nanos kIdleLifetime = std::chrono::seconds(10);
// Short queries that are queued are reported together for up to this long, since waking the event loop for one, and
// the message that it then sends, cost more than the query.
constexpr Nanos kBurst = std::chrono::microseconds(300);

}  // namespace

void Dispatcher::RunWorker(const std::shared_ptr<Worker>& worker) {
  current_worker_ = worker.get();
  host::NameThisThread("wg:" + worker->group->name);
  // Until it has a `thread`, nothing changes `prompt`. Beside exclusive cores, the daemon's other threads have the
  // shared cores to go to.
  if (worker->prompt) {
    host::MakeThreadPrompt(0, 0);
  } else {
    host::MakeThisThreadYield(/*nice=*/!worker->exclusive);
  }
  std::string cgroup_threads_file;
  {
    const Lock lock(*this);
    worker->thread.emplace();
    cgroup_threads_file = worker->group->cgroup_threads_file;
    Bind(*worker);
  }
  Move(*worker);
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

  worker.unreported.push_back(std::exchange(task.finished, nullptr));
  bool burst_goes_on = false;
  {
    const Lock lock(*this, &worker);
    std::erase(overruns_, &task);
    Dismiss(worker);
    worker.group->quick_tasks = task.query_cpu.load() < kSlice ? worker.group->quick_tasks + 1 : 0;
    worker.group->last_end = lock.now();
    policy_.Release(task, lock.now());
    if (--unfinished_tasks_ == 0) drained_.notify_all();
    if (worker.unreported.size() == 1) worker.burst_end = lock.now() + kBurst;
    const bool next_is_new = worker.task != nullptr && worker.task->query_cpu.load() == Nanos{};
    burst_goes_on = next_is_new && task.query_cpu.load() < kBurst && lock.now() < worker.burst_end;
  }
  if (!burst_goes_on) EndBurst();
}

void Dispatcher::EndBurst() {
  for (const auto& finished : current_worker_->unreported) finished();
  current_worker_->unreported.clear();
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
  task.slice_end = current_worker_->unreported.empty() ? task.clock_read_at + kSlice : current_worker_->burst_end;
}

}  // namespace bulkhead
