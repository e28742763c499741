#include "scheduler/dispatcher.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace bulkhead {

using State = Ticket::State;

namespace {

// Linux may keep an ordinary engine thread waiting for several of its peers' time slices, which is many times what a
// lookup takes. Queries that come in a flood do better to wait, and be run together.
bool DeservesPromptThread(const Group& group, const Task& task, Nanos now) {
  constexpr uint64_t kQuickTasks = 8;
  const bool is_sparse = group.running == 1 && now - group.last_end >= kSlice / 2;
  return is_sparse && group.quick_tasks >= kQuickTasks && task.worker == nullptr && task.query_cpu.load() == Nanos{} &&
         now >= group.outclassed_until.load();
}

}  // namespace

Dispatcher::Lock::Lock(Dispatcher& dispatcher, Worker* caller) : dispatcher_(dispatcher) {
  const Nanos clock = caller != nullptr ? caller->thread->CpuTime() : Nanos{};
  dispatcher_.mutex_.lock();
  dispatcher_.now_ = Now();
  if (caller != nullptr) dispatcher_.ChargeWorker(*caller, clock);
}

Dispatcher::Lock::~Lock() {
  const bool has_new_alarm = dispatcher_.ChooseAlarm();
  const auto unparked = std::exchange(dispatcher_.unparked_, {});
  dispatcher_.mutex_.unlock();
  for (const auto& worker : unparked) {
    dispatcher_.Move(*worker);
    worker->wakeup.Post();
  }
  if (has_new_alarm) dispatcher_.SetAlarm();
}

Dispatcher::Dispatcher() : monitor_([this] { RunMonitor(); }) {}

void Dispatcher::Stop() {
  if (stopping_) return;
  std::unique_lock lock(mutex_);
  drained_.wait(lock, [&] { return unfinished_tasks_ == 0; });
  stopping_ = true;
  for (const auto& worker : workers_) worker->wakeup.Post();
  alarm_at_ = Now();
  SetAlarm();
  drained_.wait(lock, [&] { return workers_.empty(); });
  lock.unlock();
  monitor_.join();
}

void Dispatcher::Configure(const CpuPlan& plan, const std::vector<std::shared_ptr<Group>>& groups) {
  std::optional<Lock> lock(std::in_place, *this);
  std::vector<GroupShare*> shares;
  for (size_t i = 0; i < groups.size(); ++i) {
    groups[i]->cgroup_threads_file = plan.groups[i].cgroup_threads_file;
    shares.push_back(groups[i].get());
  }
  // The kernel rewrites masks when a cpuset changes, so those we remember may be stale.
  for (const auto& worker : workers_) worker->cpus.reset();
  policy_.Configure(plan, shares, lock->now());
  planned_groups_ = groups;
  process_cpu_ = host::ProcessCpuTime();
  for (const auto& worker : workers_) Bind(*worker);
  const auto workers = workers_;
  lock.reset();
  for (const auto& worker : workers) Move(*worker);
}

GroupLoad Dispatcher::LoadOf(const Group& group) {
  const Lock lock(*this);
  return {group.usage, group.running, static_cast<uint32_t>(group.queue.size())};
}

uint32_t Dispatcher::SlotLimit(const Group& group) {
  const Lock lock(*this);
  return policy_.SlotLimit(group);
}

bool Dispatcher::Submit(Task& task) {
  const Lock lock(*this);
  if (stopping_) return false;
  ++unfinished_tasks_;
  policy_.Request(task, lock.now());
  if (task.query_failed && task.state == State::kWaiting) RunWithoutSlot(task);
  return true;
}

bool Dispatcher::Withdraw(Task& task) {
  const Lock lock(*this);
  if (task.worker != nullptr || task.state == State::kIdle) return false;
  --unfinished_tasks_;
  policy_.Release(task, lock.now());
  return true;
}

void Dispatcher::ReleaseFailed(Group& group) {
  const Lock lock(*this);
  for (Ticket* ticket : group.queue.Waiting()) {
    auto& task = static_cast<Task&>(*ticket);
    if (task.query_failed && task.state == State::kWaiting) RunWithoutSlot(task);
  }
}

void Dispatcher::Charge(Group& group, Nanos cpu) {
  // It counts as a long query's, so that it does not delay the group's short ones.
  std::atomic<Nanos> query_cpu{std::chrono::hours(1)};
  Ticket elsewhere(group, query_cpu);
  const Lock lock(*this);
  policy_.Charge(elsewhere, cpu, lock.now());
}

void Dispatcher::Offer() {
  EndBurst();
  Task& task = *current_task_;
  bool parked = false;
  {
    const Lock lock(*this, current_worker_);
    if (task.state == State::kIdle) {
      policy_.Request(task, lock.now());
    } else {
      policy_.Offer(task, lock.now());
    }
    parked = ParkUnlessRunning(task);
  }
  if (parked) current_worker_->wakeup.Wait();
  Move(*current_worker_);
  StartSlice(task);
}

void Dispatcher::GiveUpSlot() {
  EndBurst();
  Task& task = *current_task_;
  const Lock lock(*this, current_worker_);
  task.executing = false;
  std::erase(overruns_, &task);
  policy_.Release(task, lock.now());
}

void Dispatcher::Lend(const std::function<void()>& steps) {
  EndBurst();
  Task& task = *current_task_;
  Worker& lender = *current_worker_;
  {
    const Lock lock(*this, &lender);
    Worker& borrower = Hire(task);
    borrower.steps = &steps;
    borrower.lender = &lender;
    lender.parked = true;
    Unpark(borrower);
  }
  lender.wakeup.Wait();
}

void Dispatcher::OnGranted(Ticket& ticket) { Start(static_cast<Task&>(ticket)); }

void Dispatcher::Start(Task& task) {
  std::erase(overruns_, &task);
  task.executing = true;
  task.interrupted = false;
  Unpark(task.worker != nullptr ? *task.worker : Hire(task));
}

void Dispatcher::OnOusted(Ticket& ticket) {
  auto& task = static_cast<Task&>(ticket);
  task.interrupted = true;
  overruns_.push_back(&task);
}

Worker& Dispatcher::Hire(Task& task) {
  auto& group = static_cast<Group&>(task.group);
  const auto is_unfit = [&](const Worker& worker) {
    return IsSpent(worker) || worker.exclusive != (group.own_pool != nullptr);
  };
  const bool prompt = DeservesPromptThread(group, task, now_);
  Worker* hired = nullptr;
  for (size_t at = group.idle_workers.size(); at-- > 0 && hired == nullptr;) {
    Worker& worker = *group.idle_workers[at];
    if (is_unfit(worker)) {
      // Woken with no task, it ends.
      unparked_.push_back(worker.shared_from_this());
    } else if (worker.prompt == prompt) {
      hired = &worker;
    } else {
      continue;
    }
    group.idle_workers.erase(group.idle_workers.begin() + static_cast<ptrdiff_t>(at));
  }
  if (hired == nullptr) {
    hired = workers_.emplace_back(std::make_shared<Worker>(group.shared_from_this(), prompt)).get();
    unstarted_.push_back(workers_.back());
  }
  task.worker = hired;
  task.worker->task = &task;
  return *task.worker;
}

void Dispatcher::Unpark(Worker& worker) {
  Bind(worker);
  worker.progressed_at = now_;
  if (std::exchange(worker.parked, false)) unparked_.push_back(worker.shared_from_this());
}

bool Dispatcher::ParkUnlessRunning(Task& task) {
  if (task.state == State::kRunning) return false;
  if (task.query_failed) {
    RunWithoutSlot(task);
    return false;
  }
  std::erase(overruns_, &task);
  task.executing = false;
  task.worker->parked = true;
  return true;
}

// It stays out of the queue until the monitor sees it use CPU.
void Dispatcher::RunWithoutSlot(Task& task) {
  policy_.Release(task, now_);
  Start(task);
}

// Puts a worker on the CPUs of the slot it holds, or else on its group's own.
void Dispatcher::Bind(Worker& worker) {
  const bool holds_slot = worker.task != nullptr && worker.task->pool != nullptr;
  const std::vector<int>& cpus = (holds_slot ? *worker.task->pool : policy_.HomeOf(*worker.group)).cpus;
  if (!worker.thread || worker.cpus == cpus) return;
  worker.cpus = cpus;
  worker.misplaced = true;
  if (!worker.parked && &worker != current_worker_) astray_.push_back(worker.shared_from_this());
}

// Two threads may do this at once and finish in either order, so each checks afterwards that its mask still stands.
void Dispatcher::Move(Worker& worker) {
  if (!worker.misplaced) return;
  std::unique_lock lock(mutex_);
  for (bool again = worker.misplaced; again && worker.thread; worker.misplaced = again) {
    const host::ThreadHandle thread = *worker.thread;
    const std::optional<std::vector<int>> cpus = worker.cpus;
    lock.unlock();
    thread.Bind(cpus.value_or(std::vector<int>{}));
    lock.lock();
    again = worker.cpus != cpus;
  }
}

Nanos Dispatcher::ChargeWorker(Worker& worker, Nanos clock) {
  // The monitor may have read it since.
  const Nanos cpu = std::max(clock - worker.charged_cpu, Nanos{});
  worker.charged_cpu += cpu;
  if (cpu > Nanos{}) worker.progressed_at = now_;
  policy_.Charge(*worker.task, cpu, now_);
  return cpu;
}

void Dispatcher::Dismiss(Worker& worker) {
  worker.task = nullptr;
  worker.parked = true;
  worker.group->idle_workers.push_back(&worker);
}

// For whatever the monitor has to do first. False if that has not changed.
bool Dispatcher::ChooseAlarm() {
  if (next_tick_ == Nanos::max() && !policy_.idle()) {
    next_tick_ = now_ + kTick;
    // What the daemon used while the engine was idle has long been paid for.
    if (policy_.has_quota()) process_cpu_ = host::ProcessCpuTime();
  }
  Nanos due = next_tick_;
  if (!overruns_.empty()) due = std::min(due, overruns_.front()->since + kGrace);
  if (!unstarted_.empty() || !astray_.empty()) due = now_;
  if (due == alarm_at_.load() || due == Nanos::max() || stopping_) return false;
  alarm_at_ = due;
  return true;
}

// As in Move, two threads may finish in either order.
void Dispatcher::SetAlarm() {
  for (Nanos set = Nanos::max(), due = alarm_at_; due != set && due != Nanos::max(); due = alarm_at_) {
    alarm_.Set(due);
    set = due;
  }
}

}  // namespace bulkhead
