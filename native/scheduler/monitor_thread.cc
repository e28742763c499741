// The part of Dispatcher that is the life of the monitor's thread.
#include <algorithm>
#include <limits>
#include <system_error>
#include <utility>

#include "scheduler/dispatcher.h"

namespace bulkhead {
namespace {

using State = Ticket::State;

// A thread that uses no CPU for this long is in a wait that we were not told of: on a disk, or on a lock of DuckDB's
// whose holder may need this very slot.
constexpr Nanos kBlockedAfter = 4 * kTick;

// A group is outclassed for this long after one that has exclusive cores, or so many times its weight, has run.
constexpr Nanos kOutclassedFor = std::chrono::seconds(1);
constexpr double kOutclassingRatio = 10;

void Demote(Worker& worker) {
  // Between cgroups the kernel's weights decide, whatever a thread's own priority.
  if (!worker.thread || worker.in_cgroup || worker.demoted) return;
  worker.demoted = true;
  worker.prompt = false;
  worker.thread->Demote();
}

bool IsExecuting(const Worker& worker) {
  return worker.thread && worker.task != nullptr && worker.task->worker == &worker && worker.task->executing;
}

}  // namespace

void Dispatcher::RunMonitor() {
  host::NameThisThread("scheduler");
  while (!stopping_) {
    alarm_.Wait();
    std::vector<std::shared_ptr<Worker>> unstarted;
    std::vector<std::shared_ptr<Worker>> astray;
    {
      const Lock lock(*this);
      alarm_at_ = Nanos::max();
      if (lock.now() >= next_tick_) Tick();
      MoveAsideOverruns();
      unstarted.swap(unstarted_);
      astray.swap(astray_);
    }
    StartThreads(unstarted);
    for (const auto& worker : astray) Move(*worker);
  }
}

void Dispatcher::Tick() {
  if (policy_.has_quota()) {
    const Nanos total = host::ProcessCpuTime();
    policy_.ChargeQuota(total - std::exchange(process_cpu_, total), now_);
  }
  // By index, since a slot that is freed here may hire a new worker.
  for (size_t i = 0; i < workers_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    if (IsExecuting(*workers_[i])) Watch(*workers_[i]);
  }
  policy_.Tick(now_);
  DemoteOutclassed();
  const bool executing = std::any_of(workers_.begin(), workers_.end(), [](const auto& w) { return IsExecuting(*w); });
  next_tick_ = executing || !policy_.idle() ? now_ + kTick : Nanos::max();
}

// Keeps the books of a thread that has missed the end of its slice. One whose query proves long is no longer prompt.
void Dispatcher::Watch(Worker& worker) {
  Task& task = *worker.task;
  if (task.query_cpu.load() >= kSlice && std::exchange(worker.prompt, false)) worker.thread->Yield(!worker.exclusive);
  if (task.state == State::kRunning && now_ - task.offered_at < 2 * kSlice) return;
  task.interrupted = true;
  const bool progressed = ChargeWorker(worker, worker.thread->CpuTime()) > Nanos{};
  if (task.state == State::kIdle) {
    if (progressed) policy_.Request(task, now_, /*already_running=*/true);
  } else if (now_ - worker.progressed_at >= kBlockedAfter) {
    std::erase(overruns_, &task);
    policy_.Release(task, now_);
    Bind(worker);
  }
  // Another group may have started since this one was ousted by its own.
  if (task.state == State::kOusted && !worker.demoted && std::count(overruns_.begin(), overruns_.end(), &task) == 0) {
    overruns_.insert(overruns_.begin(), &task);
  }
}

// A thread cannot be stopped from outside, but it can be sent off a borrowed core and made to run last.
void Dispatcher::MoveAsideOverruns() {
  while (!overruns_.empty() && now_ >= overruns_.front()->since + kGrace) {
    Worker& worker = *overruns_.front()->worker;
    overruns_.erase(overruns_.begin());
    if (!worker.thread) continue;
    const auto is_rival = [&](const auto& other) { return other->group != worker.group && IsExecuting(*other); };
    if (worker.steps != nullptr && std::any_of(workers_.begin(), workers_.end(), is_rival)) Demote(worker);
    Bind(worker);
  }
}

// A favoured group's queries also pass through the event loop, which the kernel may keep waiting behind a merely nice
// thread for a whole timer tick. Only the lightest groups are demoted, so that the rest still outrank their overruns.
void Dispatcher::DemoteOutclassed() {
  constexpr double kExclusive = std::numeric_limits<double>::infinity();
  double lightest = kExclusive;
  double heaviest = 0;
  for (const auto& worker : workers_) {
    if (now_ - worker->progressed_at > kOutclassedFor) continue;
    const double weight = worker->group->own_pool != nullptr ? kExclusive : worker->group->weight;
    lightest = std::min(lightest, weight);
    heaviest = std::max(heaviest, weight);
  }
  for (const auto& worker : workers_) {
    Group& group = *worker->group;
    if (!IsExecuting(*worker) || group.own_pool != nullptr || group.floor.cores() > 0) continue;
    if (group.weight * kOutclassingRatio > heaviest || group.weight >= lightest * kOutclassingRatio) continue;
    group.outclassed_until = now_ + kOutclassedFor;
    Demote(*worker);
  }
}

void Dispatcher::StartThreads(const std::vector<std::shared_ptr<Worker>>& workers) {
  for (auto next = workers.begin(); next != workers.end(); ++next) {
    try {
      std::thread([this, worker = *next] { RunWorker(worker); }).detach();
    } catch (const std::system_error&) {
      // The process is at its limit of threads. Others will end.
      std::this_thread::sleep_for(kTick);
      const Lock lock(*this);
      unstarted_.insert(unstarted_.end(), next, workers.end());
      return;
    }
  }
}

}  // namespace bulkhead
