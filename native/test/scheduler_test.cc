#include "scheduler/scheduler.h"

#include <doctest/doctest.h>
#include <sched.h>
#include <sys/resource.h>

#include <future>
#include <random>
#include <thread>

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

std::future<void> Start(Query& query, std::function<void()> task) {
  auto promise = std::make_shared<std::promise<void>>();
  query.Run(std::move(task), [promise](const std::exception_ptr& error) {
    if (error) {
      promise->set_exception(error);
    } else {
      promise->set_value();
    }
  });
  return promise->get_future();
}

void Await(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::sleep_for(1ms);
}

void SpinUntil(const std::atomic<bool>& done) {
  while (!done) {
  }
}

std::vector<int> CpusOf(pid_t thread) {
  cpu_set_t mask;
  sched_getaffinity(thread, sizeof mask, &mask);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

GroupPlan Named(const std::string& name, double weight) {
  GroupPlan group;
  group.name = name;
  group.weight = weight;
  return group;
}

struct OneSlot {
  MemoryLedger ledger{size_t{1} << 20};
  Scheduler scheduler{ledger, 1};
  std::shared_ptr<Query> query = scheduler.StartQuery("a");
  std::shared_ptr<Query> other = scheduler.StartQuery("b");
  std::mutex mutex;
  std::condition_variable changed;
};

TEST_CASE_FIXTURE(OneSlot, "the fragments of one query share its limits") {
  const QueryLimits limits{.memory_bytes = 1000, .scanned_rows = 100};
  const auto start = [&](const char* query_id) { return scheduler.StartQuery("a", limits, query_id); };
  const auto first = start("q");
  const auto stranger = start("r");
  for (const auto& each : {first, stranger}) {
    each->memory()->Reserve(600);
    each->CountScannedRows(60);
  }
  CHECK(start("q")->memory()->room_bytes() == 400);
  CHECK_THROWS_WITH(start("q")->memory()->Reserve(600), doctest::Contains("limit of the query"));
  CHECK_THROWS_WITH(start("q")->CountScannedRows(60), doctest::Contains("current is 120 but limit is 100"));
  first->memory()->Release(600);
  start("q")->memory()->Reserve(600);
  CHECK(first->memory()->room_bytes() == 1000);
}

TEST_CASE_FIXTURE(OneSlot, "a wait gives its slot to the task it waits for") {
  bool ready = false;
  auto waiter = Start(*query, [&] {
    std::unique_lock lock(mutex);
    query->Wait(lock, changed, [&] { return ready; });
  });
  Start(*query, [&] {
    const std::lock_guard lock(mutex);
    ready = true;
    changed.notify_all();
  }).get();
  CHECK_NOTHROW(waiter.get());
  CHECK(query->cpu_time() > 0ns);
}

TEST_CASE_FIXTURE(OneSlot, "a short task is reported while the one queued behind it goes on") {
  for (int round = 0; round < 20; ++round) {
    std::atomic<bool> both_queued = false;
    std::atomic<bool> reported = false;
    const auto short_query = scheduler.StartQuery("a");
    const auto long_query = scheduler.StartQuery("a");
    auto first = Start(*short_query, [&] { SpinUntil(both_queued); });
    auto second = Start(*long_query, [&] {
      while (!reported) long_query->Checkpoint();
    });
    both_queued = true;
    CHECK_NOTHROW(first.get());
    reported = true;
    CHECK_NOTHROW(second.get());
  }
}

TEST_CASE_FIXTURE(OneSlot, "a thread that blocks without saying so loses its slot") {
  std::promise<void> signal;
  auto blocked = Start(*query, [&] { signal.get_future().wait(); });
  Start(*query, [&] { signal.set_value(); }).get();
  CHECK_NOTHROW(blocked.get());
}

TEST_CASE_FIXTURE(OneSlot, "cancelling ends waits, loops and queued tasks with the first error") {
  std::atomic<int> started = 0;
  int hook_calls = 0;
  const auto hook = query->OnCancel([&] { ++hook_calls; });
  auto waiting = Start(*query, [&] {
    ++started;
    std::unique_lock lock(mutex);
    query->Wait(lock, changed, [] { return false; });
  });
  auto stepping = Start(*query, [&] {
    ++started;
    query->RunSteps([] { return true; });
  });
  Await([&] { return started == 2; });
  query->Cancel(Error(ErrorKind::kCancelled, "first"));
  query->Cancel(Error(ErrorKind::kCancelled, "second"));
  CHECK_THROWS_WITH(waiting.get(), "first");
  CHECK_THROWS_WITH(stepping.get(), "first");
  CHECK_THROWS_WITH(Start(*query, [&] { ++started; }).get(), "first");
  CHECK(started == 2);
  CHECK(hook_calls == 1);
  CHECK_NOTHROW(Start(*other, [] {}).get());
}

TEST_CASE_FIXTURE(OneSlot, "a cancelled query does not wait out its group's debt") {
  CpuPlan plan;
  plan.groups = {Named("a", 10)};
  plan.groups[0].cap_cores = 0.5;
  scheduler.Configure(plan);
  std::atomic<bool> started = false;
  auto parked = Start(*query, [&] {
    for (started = true;;) query->Checkpoint();
  });
  Await([&] { return started.load(); });
  scheduler.ChargeCpu("a", 1h);
  Await([&] { return scheduler.Stats()[0].load.running_threads == 0; });
  auto queued = Start(*query, [] {});
  query->Cancel(Error(ErrorKind::kCancelled, "killed"));
  CHECK_THROWS_WITH(parked.get(), "killed");
  CHECK_THROWS_WITH(queued.get(), "killed");
}

TEST_CASE_FIXTURE(OneSlot, "stopping cancels what runs, and refuses more") {
  auto endless = Start(*query, [&] {
    for (;;) query->Checkpoint();
  });
  scheduler.Stop();
  CHECK_THROWS_WITH(endless.get(), "The backend is shutting down");
  CHECK_THROWS_WITH(Start(*other, [] {}).get(), "The backend is shutting down");
}

TEST_CASE_FIXTURE(OneSlot, "a step that overruns is demoted, and its thread replaced") {
  std::atomic<pid_t> first_thread = 0;
  std::atomic<bool> served = false;
  int next_policy = -1;
  auto batch = Start(*query, [&] {
    query->RunSteps([&] {
      if (first_thread != 0) {
        next_policy = sched_getscheduler(0);
        return false;
      }
      first_thread = gettid();
      while (!served) std::this_thread::sleep_for(100us);
      return true;
    });
  });
  Await([&] { return first_thread != 0; });
  Start(*other, [&] {
    while (sched_getscheduler(first_thread) != SCHED_IDLE) other->Checkpoint();
    served = true;
  }).get();
  batch.get();
  CHECK(next_policy == SCHED_OTHER);
}

TEST_CASE_FIXTURE(OneSlot, "sparse quick queries keep the daemon's priority, and one that proves long loses it") {
  const int own = getpriority(PRIO_PROCESS, 0);
  const auto run_quick = [&] {
    std::this_thread::sleep_for(2ms);
    int nice = 0;
    Start(*scheduler.StartQuery("a"), [&] { nice = getpriority(PRIO_PROCESS, 0); }).get();
    return nice;
  };
  CHECK(run_quick() == std::min(own + 10, PRIO_MAX - 1));
  Await([&] { return run_quick() == own; });

  std::this_thread::sleep_for(2ms);
  Start(*query, [&] {
    while (getpriority(PRIO_PROCESS, 0) != std::min(own + 10, PRIO_MAX - 1)) query->Checkpoint();
  }).get();
  CHECK(run_quick() == std::min(own + 10, PRIO_MAX - 1));
}

TEST_CASE_FIXTURE(OneSlot, "a far lighter group is demoted only while the heavier one is about") {
  CpuPlan plan;
  plan.groups = {Named("a", 1), Named("b", 100)};
  scheduler.Configure(plan);
  const auto policy_of_a_task = [](Query& runner) {
    int policy = -1;
    Start(runner, [&] { policy = sched_getscheduler(0); }).get();
    return policy;
  };
  auto batch = Start(*query, [&] {
    while (sched_getscheduler(0) != SCHED_IDLE) query->Checkpoint();
  });
  while (batch.wait_for(5ms) != std::future_status::ready) CHECK(policy_of_a_task(*other) == SCHED_OTHER);
  Await([&] { return policy_of_a_task(*query) == SCHED_OTHER; });
}

TEST_CASE("an owner takes its core back from a borrower that never yields" * doctest::skip(CpusOf(0).size() < 2)) {
  const std::vector<int> cpus = CpusOf(0);
  MemoryLedger ledger(1);
  Scheduler scheduler(ledger, 2);
  CpuPlan plan;
  plan.shared_cpus = {cpus[0]};
  plan.groups = {Named("service", 10), Named("batch", 10)};
  plan.groups[0].exclusive_slots = 1;
  plan.groups[0].cpus = {cpus[1]};
  scheduler.Configure(plan);

  const auto batch = scheduler.StartQuery("batch");
  std::atomic<bool> done = false;
  std::atomic<pid_t> borrower = 0;
  auto running = Start(*batch, [&] {
    batch->RunParallel(2, [&] {
      if (CpusOf(0) == std::vector{cpus[1]}) borrower = gettid();
      SpinUntil(done);
    });
  });
  Await([&] { return borrower != 0; });

  const auto service = scheduler.StartQuery("service");
  std::vector<int> service_cpus;
  Start(*service, [&] {
    service_cpus = CpusOf(0);
    while (CpusOf(borrower) != std::vector{cpus[0]}) service->Checkpoint();
  }).get();
  done = true;
  running.get();
  CHECK(service_cpus == std::vector{cpus[1]});
}

TEST_CASE("a helper's exception fails the query and stops the other threads") {
  MemoryLedger ledger(1);
  Scheduler scheduler(ledger, 4);
  const auto query = scheduler.StartQuery("a");
  std::atomic<int> entered = 0;
  auto result = Start(*query, [&] {
    query->RunParallel(3, [&] {
      if (++entered == 3) throw Error(ErrorKind::kBadData, "bad row");
      for (;;) query->Checkpoint();
    });
  });
  CHECK_THROWS_WITH(result.get(), "bad row");
  CHECK(entered == 3);
}

TEST_CASE("all work is done once while groups come, change and go") {
  constexpr int kItems = 60;
  std::mt19937 random(11);
  MemoryLedger ledger(1);
  Scheduler scheduler(ledger, 3);
  std::atomic<int> done = 0;
  std::vector<std::future<void>> results;
  for (int round = 0; round < 60; ++round) {
    const auto query = scheduler.StartQuery(std::to_string(random() % 4));
    results.push_back(Start(*query, [query, &done] {
      std::atomic<int> next = 0;
      query->RunParallel(3, [&] {
        query->RunSteps([&] {
          const int item = next++;
          if (item >= kItems) return false;
          if (item % 20 == 0) query->Sleep(200us);
          query->RunParallel(2, [&] { query->Checkpoint(); });
          ++done;
          return true;
        });
      });
    }));
    const auto doomed = scheduler.StartQuery(std::to_string(random() % 4));
    auto cancelled = Start(*doomed, [&] { doomed->RunParallel(3, [&] { doomed->RunSteps([] { return true; }); }); });
    CpuPlan plan;
    plan.shared_slots = 1 + random() % 3;
    plan.borrowing = random() % 2 == 0;
    plan.groups = {Named(std::to_string(random() % 4), static_cast<double>(1 + random() % 100))};
    plan.groups[0].exclusive_slots = random() % 2;
    scheduler.Configure(plan);
    std::this_thread::sleep_for(500us);
    doomed->Cancel(Error(ErrorKind::kCancelled, "killed"));
    CHECK_THROWS_WITH(cancelled.get(), "killed");
  }
  for (auto& result : results) result.get();
  CHECK(done == 60 * kItems);
  for (const GroupStats& group : scheduler.Stats()) CHECK(group.load.running_threads + group.load.waiting_threads == 0);
}

}  // namespace
}  // namespace bulkhead
