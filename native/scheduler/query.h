#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "common/error.h"
#include "common/query_limits.h"
#include "memory/ledger.h"
#include "memory/query_memory.h"
#include "scheduler/query_totals.h"
#include "scheduler/timing.h"
#include "scheduler/work_context.h"

namespace bulkhead {

class Dispatcher;
struct Group;

// The work of one of a query's fragments on this BE: its threads, its memory account and its first error. Made by
// Scheduler::StartQuery. Apart from WorkContext's, its methods are safe from any thread. It may outlive the scheduler,
// but not run then.
class Query final : public WorkContext, public MemoryOwner, public std::enable_shared_from_this<Query> {
 public:
  // Removes its callback when destroyed; after that the callback is not running and never will be.
  class CancelHook {
   public:
    CancelHook(Query& query, std::function<void()> callback);
    CancelHook(const CancelHook&) = delete;
    CancelHook& operator=(const CancelHook&) = delete;
    ~CancelHook();

   private:
    Query& query_;
    std::list<std::function<void()>>::iterator position_;
  };

  Query(Dispatcher& dispatcher, std::shared_ptr<Group> group, const MemoryLedger& ledger, const QueryLimits& limits,
        std::shared_ptr<QueryTotals> totals);
  ~Query() override { account_->Disown(); }

  // Runs `task` on one of the group's threads once it has a slot, unless the query has failed by then. An exception
  // fails the query. Then calls `done`, which must not throw or block, with the query's error or null.
  // A query may run any number of tasks.
  void Run(std::function<void()> task, std::function<void(std::exception_ptr)> done);

  // Fails the query, unless it has failed already. Its threads throw `error` at their next checkpoint or wait.
  void Cancel(const Error& error) { Fail(std::make_exception_ptr(error)); }
  void Fail(std::exception_ptr error, Limit limit = Limit::kNone);
  void Exceed(Limit limit, const Error& error) override { Fail(std::make_exception_ptr(error), limit); }
  // Fails the query if it has used too much CPU time. Checkpoints do too, but DuckDB can go long without one.
  void EnforceCpuTime();
  // Calls `callback` when the query fails, or at once if it has. It must be quick, and must not call the query.
  [[nodiscard]] CancelHook OnCancel(std::function<void()> callback) { return {*this, std::move(callback)}; }
  [[nodiscard]] bool failed() const override { return failed_.load(std::memory_order_acquire); }
  void ThrowIfFailed() const {
    if (failed()) std::rethrow_exception(error_);
  }

  // Whether any task is unfinished.
  [[nodiscard]] bool running() const override { return unfinished_tasks_ > 0; }
  // Up to each running thread's last slice.
  [[nodiscard]] Nanos cpu_time() const { return cpu_time_; }
  [[nodiscard]] size_t peak_memory_bytes() const { return account_->peak_bytes(); }
  [[nodiscard]] uint64_t scanned_rows() const { return scanned_rows_; }
  // The most that it has had on disk at once.
  [[nodiscard]] size_t spilled_bytes() const { return spill_file_.peak_bytes(); }
  // The limit that it failed for, if any.
  [[nodiscard]] Limit limit_hit() const { return failed() ? limit_hit_ : Limit::kNone; }
  [[nodiscard]] const QueryLimits& limits() const { return limits_; }
  // Like Reserve on `memory()`, for memory that is in use already.
  void Absorb(size_t bytes);

  void Checkpoint() override;
  void RunParallel(uint32_t max_threads, const std::function<void()>& work) override;
  void Wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed,
            const std::function<bool()>& ready) override;
  [[nodiscard]] uint32_t parallelism() const override { return parallelism_; }
  [[nodiscard]] const MemoryAccountPtr& memory() const override { return memory_; }
  [[nodiscard]] size_t Allowance(size_t held_bytes) const override;
  SpilledBytes TakeSpillSpace(size_t bytes) override { return spill_file_.Take(bytes); }
  void CountScannedRows(uint64_t rows) override;

  // These two are for the query's threads as well.
  // For code that may run long without a checkpoint, as DuckDB does. Calls `step` until it returns false, with a
  // checkpoint between calls. Calls never overlap, but may be made on different threads: one that overruns while
  // another group waits is demoted for good, and replaced after that step. Rethrows what `step` throws.
  void RunSteps(const std::function<bool()>& step);
  // Passes a short time without a CPU slot, for code that can only poll.
  void Sleep(std::chrono::microseconds duration);

 private:
  class LimitedAccount;

  // Skips `work` if the query has failed, and fails the query if `work` throws.
  void Attempt(const std::function<void()>& work) noexcept;
  // Adds the latest CPU time to the totals, and gives theirs.
  Nanos ReportCpuTime();
  // Sleeps for as long as the query is ahead of the cores that it may use.
  void KeepPace();

  Dispatcher& dispatcher_;
  const std::shared_ptr<Group> group_;
  const QueryLimits limits_;
  const std::shared_ptr<QueryTotals> totals_;
  // Fixed, since operators size their state by it.
  const uint32_t parallelism_;

  // `error_` and `limit_hit_` are written once, before `failed_`.
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  Limit limit_hit_ = Limit::kNone;
  // Guards those writes, and the hooks.
  std::mutex mutex_;
  std::list<std::function<void()>> hooks_;
  // Guarded by the mutex of the totals.
  Nanos reported_cpu_time_{};

  // Written often, so kept off the cache line that every checkpoint reads.
  alignas(64) std::atomic<Nanos> cpu_time_{};
  std::atomic<uint64_t> scanned_rows_ = 0;
  std::atomic<uint32_t> unfinished_tasks_ = 0;
  const bool may_spill_;
  SpillFile spill_file_;

  // Last, since other threads may look at the query from the moment that it has an account.
  alignas(64) const std::shared_ptr<QueryMemory> account_;
  // Null if the query has no memory limit of its own.
  const std::shared_ptr<LimitedAccount> limited_;
  const MemoryAccountPtr memory_;
};

}  // namespace bulkhead
