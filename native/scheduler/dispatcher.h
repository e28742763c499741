#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "host/wakeups.h"
#include "scheduler/policy.h"
#include "scheduler/task.h"

namespace bulkhead {

struct GroupLoad {
  CpuUsage usage;
  uint32_t running_threads = 0;
  uint32_t waiting_threads = 0;
};

// Carries out Policy's decisions with real threads. Safe from any thread.
//
// A monitor thread, which sleeps while nothing runs, deals with threads that do not reach their checkpoints. It also
// starts every worker, since a thread inherits its creator's priority and cannot raise its own.
class Dispatcher : private Policy::Listener {
 public:
  Dispatcher();
  ~Dispatcher() override { Stop(); }

  // Waits for every task to finish, and ends the threads. Only one thread may call it.
  void Stop();

  void Configure(const CpuPlan& plan, const std::vector<std::shared_ptr<Group>>& groups);
  [[nodiscard]] GroupLoad LoadOf(const Group& group);
  [[nodiscard]] uint32_t SlotLimit(const Group& group);

  // The task must live until its `finished` is called or it is withdrawn. False once stopped, which cannot be while
  // any task runs.
  bool Submit(Task& task);
  // False if it has a thread already, and so will run.
  [[nodiscard]] bool Withdraw(Task& task);
  // Lets the waiting tasks of failed queries unwind without a slot, so that a capped or outweighed group gives their
  // memory back at once. They are still charged.
  void ReleaseFailed(Group& group);
  // Counts CPU time that was spent elsewhere on a group's behalf.
  void Charge(Group& group, Nanos cpu);

  // The rest are for the calling thread's task, which is null outside a task's body.
  [[nodiscard]] static Task* current_task() { return current_task_; }
  // Returns when the task holds a slot, which it may first have had to give up, or its query has failed.
  void Offer();
  // Goes before a wait, and Offer after it.
  void GiveUpSlot();
  // Runs `steps`, which must not throw, on another thread that can be demoted. The task and its slot go with it.
  void Lend(const std::function<void()>& steps);
  // Whether the calling thread, running lent steps, should return from them.
  [[nodiscard]] static bool IsDemoted() { return IsSpent(*current_worker_); }

 private:
  // Holds the mutex, and afterwards sets the alarm, and moves and wakes the workers that were unparked. A worker makes
  // no system call under it: there the kernel takes the CPU from one of low priority, for whom all would then wait.
  class Lock {
   public:
    // `caller`, the calling thread's worker, is charged for the time that it has used.
    explicit Lock(Dispatcher& dispatcher, Worker* caller = nullptr);
    ~Lock();
    [[nodiscard]] Nanos now() const { return dispatcher_.now_; }

   private:
    Dispatcher& dispatcher_;
  };

  void OnGranted(Ticket& ticket) override;
  void OnOusted(Ticket& ticket) override;

  // A demotion cannot be undone, so a thread is of no further use once the reason for it has passed.
  [[nodiscard]] static bool IsSpent(const Worker& worker) {
    return worker.demoted && Now() >= worker.group->outclassed_until.load();
  }

  // Tells the kernel what Bind decided. It must not hold the mutex, since it may wait.
  void Move(Worker& worker);
  // The same for ChooseAlarm.
  void SetAlarm();

  // These need the mutex.
  void Start(Task& task);
  Worker& Hire(Task& task);
  void Unpark(Worker& worker);
  [[nodiscard]] bool ParkUnlessRunning(Task& task);
  void RunWithoutSlot(Task& task);
  void Bind(Worker& worker);
  Nanos ChargeWorker(Worker& worker, Nanos clock);
  void Dismiss(Worker& worker);
  [[nodiscard]] bool ChooseAlarm();

  // In worker_thread.cc.
  void RunWorker(const std::shared_ptr<Worker>& worker);
  [[nodiscard]] bool AwaitTask(Worker& worker);
  void RunTask(Worker& worker);
  void RunLentSteps(Worker& worker);
  static void StartSlice(Task& task);
  // Reports the tasks that the calling thread has finished. It must not hold the mutex.
  static void EndBurst();

  // In monitor_thread.cc.
  void RunMonitor();
  void Tick();
  void Watch(Worker& worker);
  void MoveAsideOverruns();
  void DemoteOutclassed();
  void StartThreads(const std::vector<std::shared_ptr<Worker>>& workers);

  static inline thread_local Worker* current_worker_ = nullptr;
  static inline thread_local Task* current_task_ = nullptr;

  std::mutex mutex_;
  // When the mutex was last taken.
  Nanos now_{};
  Policy policy_{*this};
  // Kept alive for the policy's sake.
  std::vector<std::shared_ptr<Group>> planned_groups_;
  size_t unfinished_tasks_ = 0;
  std::vector<std::shared_ptr<Worker>> workers_;
  // Those of them that have no thread yet, and that are due a post.
  std::vector<std::shared_ptr<Worker>> unstarted_;
  std::vector<std::shared_ptr<Worker>> unparked_;
  // Those that must move while they run. The monitor moves them, so that no other group's thread waits for it.
  std::vector<std::shared_ptr<Worker>> astray_;
  // Ousted tasks whose threads have not been moved aside.
  std::vector<Task*> overruns_;

  host::Alarm alarm_;
  std::atomic<Nanos> alarm_at_ = Nanos::max();
  Nanos next_tick_ = Nanos::max();
  Nanos process_cpu_{};
  std::atomic<bool> stopping_ = false;
  std::condition_variable drained_;
  std::thread monitor_;
};

}  // namespace bulkhead
