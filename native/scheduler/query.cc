#include "scheduler/query.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <new>
#include <thread>
#include <utility>

#include "host/crashes.h"
#include "memory/arbiter.h"
#include "scheduler/dispatcher.h"

namespace bulkhead {
namespace {

// Reading the clock would be most of a checkpoint's cost, so a thread that comes often does it only now and then.
bool SliceHasEnded(Task& task) {
  constexpr uint32_t kLongestStride = 16;
  if (--task.countdown > 0) return false;
  const Nanos now = Now();
  const bool frequent = now - std::exchange(task.clock_read_at, now) < kSlice / 16;
  task.stride = frequent ? std::min(2 * task.stride, kLongestStride) : 1;
  task.countdown = task.stride;
  // Linux may still pick a demoted thread over one that has just woken, and then not look again until its next tick.
  if (task.worker->demoted.load(std::memory_order_relaxed)) std::this_thread::yield();
  return now >= task.slice_end;
}

// Has no CPU slot while it lives.
class WithoutSlot {
 public:
  explicit WithoutSlot(Dispatcher& dispatcher) : dispatcher_(dispatcher) { dispatcher_.GiveUpSlot(); }
  WithoutSlot(const WithoutSlot&) = delete;
  WithoutSlot& operator=(const WithoutSlot&) = delete;
  ~WithoutSlot() { dispatcher_.Offer(); }

 private:
  Dispatcher& dispatcher_;
};

// Counts the helpers that have yet to finish.
class Join {
 public:
  explicit Join(size_t count) : count_(count) {}

  void Arrive() {
    const std::lock_guard lock(mutex_);
    if (--count_ == 0) emptied_.notify_one();
  }

  void Wait(Dispatcher& dispatcher) {
    if (const std::lock_guard lock(mutex_); count_ == 0) return;
    const WithoutSlot waiting(dispatcher);
    std::unique_lock lock(mutex_);
    emptied_.wait(lock, [&] { return count_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  size_t count_;
};

uint32_t ThreadsFor(uint32_t group_slots, double cores) {
  return cores > 0 ? std::min(group_slots, static_cast<uint32_t>(std::ceil(cores))) : group_slots;
}

}  // namespace

// Charges a fragment's account, within the limit that it shares with its query's others.
class Query::LimitedAccount final : public MemoryAccount {
 public:
  LimitedAccount(std::shared_ptr<QueryMemory> own, std::shared_ptr<QueryTotals> totals, size_t limit_bytes,
                 std::shared_ptr<Arbiter> arbiter)
      : own_(std::move(own)), totals_(std::move(totals)), limit_bytes_(limit_bytes), arbiter_(std::move(arbiter)) {}
  ~LimitedAccount() override { totals_->memory.Subtract(own_->used_bytes()); }

  void Reserve(size_t bytes) override { Charge(bytes, &QueryMemory::Reserve); }
  void Absorb(size_t bytes) { Charge(bytes, &QueryMemory::Absorb); }

  void Release(size_t bytes) noexcept override {
    own_->Release(bytes);
    totals_->memory.Subtract(bytes);
  }

  [[nodiscard]] size_t room_bytes() const override {
    return std::min(own_->room_bytes(), Room(limit_bytes_, totals_->memory.used()));
  }

 private:
  void Charge(size_t bytes, void (QueryMemory::*charge)(size_t)) {
    if (!totals_->memory.TryAdd(bytes, limit_bytes_)) {
      arbiter_->Refuse(*own_, Limit::kQueryMemory,
                       DescribeShortage("the query", limit_bytes_, totals_->memory.used(), bytes));
    }
    try {
      (*own_.*charge)(bytes);
    } catch (...) {
      totals_->memory.Subtract(bytes);
      throw;
    }
  }

  const std::shared_ptr<QueryMemory> own_;
  const std::shared_ptr<QueryTotals> totals_;
  const size_t limit_bytes_;
  const std::shared_ptr<Arbiter> arbiter_;
};

Query::CancelHook::CancelHook(Query& query, std::function<void()> callback) : query_(query) {
  const std::lock_guard lock(query_.mutex_);
  if (query_.failed()) callback();
  position_ = query_.hooks_.insert(query_.hooks_.end(), std::move(callback));
}

Query::CancelHook::~CancelHook() {
  const std::lock_guard lock(query_.mutex_);
  query_.hooks_.erase(position_);
}

Query::Query(Dispatcher& dispatcher, std::shared_ptr<Group> group, const MemoryLedger& ledger,
             const QueryLimits& limits, std::shared_ptr<QueryTotals> totals)
    : dispatcher_(dispatcher),
      group_(std::move(group)),
      limits_(limits),
      totals_(std::move(totals)),
      parallelism_(ThreadsFor(dispatcher.SlotLimit(*group_), limits.cores)),
      may_spill_(ledger.spill_space() != nullptr),
      spill_file_(ledger.spill_space(), *this),
      account_(std::make_shared<QueryMemory>(ledger.arbiter(), group_->memory, limits, *this)),
      limited_(limits.memory_bytes >= ledger.arbiter()->limit_bytes()
                   ? nullptr
                   : std::make_shared<LimitedAccount>(account_, totals_, limits.memory_bytes, ledger.arbiter())),
      memory_(limited_ ? MemoryAccountPtr(limited_) : account_) {
  const std::lock_guard lock(totals_->mutex);
  totals_->pace.SetRate(limits.cores, Now());
}

void Query::Absorb(size_t bytes) { limited_ ? limited_->Absorb(bytes) : account_->Absorb(bytes); }

void Query::Run(std::function<void()> task, std::function<void(std::exception_ptr)> done) {
  const auto root = std::make_shared<Task>(*group_, cpu_time_, failed_);
  root->body = [this, task = std::move(task)] { Attempt(task); };
  root->finished = [root, self = shared_from_this(), done = std::move(done)] {
    self->ReportCpuTime();
    --self->unfinished_tasks_;
    done(self->failed() ? self->error_ : nullptr);
  };
  ++unfinished_tasks_;
  if (dispatcher_.Submit(*root)) return;
  Cancel(Error(ErrorKind::kUnavailable, "The backend is shutting down"));
  std::exchange(root->finished, nullptr)();
}

void Query::Fail(std::exception_ptr error, Limit limit) {
  {
    const std::lock_guard lock(mutex_);
    if (failed()) return;
    error_ = std::move(error);
    limit_hit_ = limit;
    failed_ = true;
    for (const auto& hook : hooks_) hook();
  }
  if (running()) dispatcher_.ReleaseFailed(*group_);
}

void Query::Attempt(const std::function<void()>& work) noexcept {
  const host::Suspect suspect(this);
  try {
    if (!failed()) work();
  } catch (const std::bad_alloc&) {
    Cancel(Error(ErrorKind::kMemoryLimit, "The backend's host is out of memory"));
  } catch (...) {
    Fail(std::current_exception());
  }
}

void Query::Checkpoint() {
  ThrowIfFailed();
  Task& task = *Dispatcher::current_task();
  if (task.interrupted.load(std::memory_order_relaxed) || SliceHasEnded(task)) {
    dispatcher_.Offer();
    EnforceCpuTime();
    ThrowIfFailed();
    if (limits_.cores > 0) KeepPace();
  }
}

Nanos Query::ReportCpuTime() {
  const std::lock_guard lock(totals_->mutex);
  const Nanos used = cpu_time_;
  const Nanos more = used - std::exchange(reported_cpu_time_, used);
  if (limits_.cores > 0) totals_->pace.Spend(more, Now());
  return totals_->cpu_time += more;
}

void Query::EnforceCpuTime() {
  const Nanos used = ReportCpuTime();
  if (used <= limits_.cpu_time) return;
  Exceed(Limit::kCpuSeconds,
         {ErrorKind::kLimitExceeded, "The query would exceed big query cpu limit: current is " +
                                         std::to_string(used.count()) + "ns but limit is " +
                                         std::to_string(limits_.cpu_time.count()) + "ns (big_query_cpu_second_limit)"});
}

size_t Query::Allowance(size_t held_bytes) const {
  if (!may_spill_) return kNoMemoryLimit;
  const size_t allowance = account_->Allowance(held_bytes);
  if (!limited_ || limits_.spill != Spill::kAsNeeded) return allowance;
  return std::min(allowance, held_bytes / 2 + limited_->room_bytes() / 2);
}

void Query::CountScannedRows(uint64_t rows) {
  scanned_rows_.fetch_add(rows, std::memory_order_relaxed);
  const uint64_t total = totals_->scanned_rows.fetch_add(rows, std::memory_order_relaxed) + rows;
  if (total <= limits_.scanned_rows) return;
  Exceed(Limit::kScanRows,
         {ErrorKind::kLimitExceeded, "The query would exceed big query scan_rows limit: current is " +
                                         std::to_string(total) + " but limit is " +
                                         std::to_string(limits_.scanned_rows) + " (big_query_scan_rows_limit)"});
  ThrowIfFailed();
}

void Query::KeepPace() {
  const auto has_credit = [&] {
    ReportCpuTime();
    const std::lock_guard lock(totals_->mutex);
    return totals_->pace.HasCredit(Now());
  };
  // Waking costs CPU time too, so a query with a tiny share sleeps for longer.
  const auto pause = std::clamp<Nanos>(std::chrono::duration_cast<Nanos>(kSlice / limits_.cores), kTick, kCarryOver);
  while (!has_credit()) Sleep(std::chrono::duration_cast<std::chrono::microseconds>(pause));
}

void Query::RunParallel(uint32_t max_threads, const std::function<void()>& work) {
  const uint32_t helper_count = std::clamp(max_threads, 1U, parallelism_) - 1;
  Join join(helper_count);
  std::deque<Task> helpers;
  for (uint32_t i = 0; i < helper_count; ++i) {
    Task& helper = helpers.emplace_back(*group_, cpu_time_, failed_);
    helper.body = [this, &work] { Attempt(work); };
    helper.finished = [&join] { join.Arrive(); };
  }
  for (Task& helper : helpers) dispatcher_.Submit(helper);
  Attempt(work);
  for (Task& helper : helpers) {
    if (dispatcher_.Withdraw(helper)) join.Arrive();
  }
  join.Wait(dispatcher_);
  ThrowIfFailed();
}

void Query::RunSteps(const std::function<bool()>& step) {
  bool more = true;
  std::exception_ptr error;
  const std::function<void()> steps = [&] {
    const host::Suspect suspect(this);
    try {
      do {
        Checkpoint();
        more = step();
      } while (more && !Dispatcher::IsDemoted());
    } catch (...) {
      error = std::current_exception();
    }
  };
  while (more && !error) dispatcher_.Lend(steps);
  if (error) std::rethrow_exception(error);
}

void Query::Sleep(std::chrono::microseconds duration) {
  {
    const WithoutSlot waiting(dispatcher_);
    std::this_thread::sleep_for(duration);
  }
  ThrowIfFailed();
}

void Query::Wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed,
                 const std::function<bool()>& ready) {
  // Whoever cancels cannot take the caller's mutex, so on rare occasions its notification is missed.
  constexpr auto kRecheckEvery = std::chrono::milliseconds(250);
  ThrowIfFailed();
  while (!ready()) {
    lock.unlock();
    {
      const WithoutSlot waiting(dispatcher_);
      const CancelHook hook = OnCancel([&] { changed.notify_all(); });
      std::unique_lock relocked(*lock.mutex());
      while (!failed() && !ready()) changed.wait_for(relocked, kRecheckEvery);
    }
    lock.lock();
    ThrowIfFailed();
  }
}

}  // namespace bulkhead
