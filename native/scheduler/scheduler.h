#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "memory/ledger.h"
#include "scheduler/cpu_plan.h"
#include "scheduler/dispatcher.h"
#include "scheduler/query.h"

namespace bulkhead {

struct GroupStats {
  std::string name;
  GroupLoad load;
  size_t memory_bytes = 0;
  uint32_t running_queries = 0;
};

// One BE's workload groups and the threads that run their queries. Safe from any thread but its own.
class Scheduler {
 public:
  // Until it is configured, all `slots` are shared. The ledger must outlive it.
  Scheduler(MemoryLedger& ledger, uint32_t slots);
  ~Scheduler() { Stop(); }

  // Cancels the queries that remain, waits for their tasks and ends the threads. Later tasks fail at once.
  void Stop();

  // Takes effect on running queries too. Those of a group that the plan lacks finish on the shared slots.
  void Configure(const CpuPlan& plan);

  // Ends the largest queries of a group that holds more than its new cap.
  void LimitMemory(const std::string& group, const GroupMemoryLimits& limits);

  // A group that the plan lacks, having just been created or dropped, gets the default weight.
  // Those of one `query_id` that overlap in time share their limits.
  [[nodiscard]] std::shared_ptr<Query> StartQuery(const std::string& group, const QueryLimits& limits = {},
                                                  const std::string& query_id = {});

  // Counts CPU time that a thread outside the engine spent for a group.
  void ChargeCpu(const std::string& group, Nanos cpu);

  [[nodiscard]] std::vector<GroupStats> Stats();

 private:
  struct Entry {
    std::shared_ptr<Group> group;
    std::vector<std::weak_ptr<Query>> queries;
  };

  static std::vector<std::shared_ptr<Query>> RunningQueries(const Entry& entry);
  // Needs the mutex. Creates the entry if need be, and forgets its queries that are gone.
  Entry& EntryOf(const std::string& group);

  // Needs the mutex.
  std::shared_ptr<QueryTotals> TotalsOf(const std::string& query_id);

  MemoryLedger& ledger_;
  std::mutex mutex_;
  std::map<std::string, Entry> groups_;
  std::map<std::string, std::weak_ptr<QueryTotals>> totals_;
  Dispatcher dispatcher_;
};

}  // namespace bulkhead
