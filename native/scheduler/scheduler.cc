#include "scheduler/scheduler.h"

#include <algorithm>

#include "memory/arbiter.h"

namespace bulkhead {

Scheduler::Scheduler(MemoryLedger& ledger, uint32_t slots) : ledger_(ledger) {
  CpuPlan plan;
  plan.shared_slots = slots;
  Configure(plan);
}

void Scheduler::Stop() {
  {
    const std::lock_guard lock(mutex_);
    const Error error(ErrorKind::kUnavailable, "The backend is shutting down");
    for (const auto& [name, entry] : groups_) {
      for (const auto& query : RunningQueries(entry)) query->Cancel(error);
    }
  }
  dispatcher_.Stop();
}

void Scheduler::Configure(const CpuPlan& plan) {
  const auto is_valid = [](const GroupPlan& group) {
    return group.weight > 0 && group.floor_cores >= 0 && group.cap_cores >= 0;
  };
  if (plan.shared_slots == 0 || !std::all_of(plan.groups.begin(), plan.groups.end(), is_valid)) {
    throw Error(ErrorKind::kInvalid, "A CPU plan needs a shared slot, and a weight above 0 for each group");
  }

  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Group>> planned;
  planned.reserve(plan.groups.size());
  for (const GroupPlan& group : plan.groups) planned.push_back(EntryOf(group.name).group);
  dispatcher_.Configure(plan, planned);
  std::erase_if(groups_, [&](const auto& item) {
    const Entry& entry = EntryOf(item.first);
    return entry.queries.empty() && std::find(planned.begin(), planned.end(), entry.group) == planned.end();
  });
}

void Scheduler::LimitMemory(const std::string& group, const GroupMemoryLimits& limits) {
  const std::lock_guard lock(mutex_);
  ledger_.arbiter()->SetLimits(*EntryOf(group).group->memory, limits);
}

std::shared_ptr<Query> Scheduler::StartQuery(const std::string& group, const QueryLimits& limits,
                                             const std::string& query_id) {
  const std::lock_guard lock(mutex_);
  Entry& entry = EntryOf(group);
  auto query = std::make_shared<Query>(dispatcher_, entry.group, ledger_, limits, TotalsOf(query_id));
  entry.queries.push_back(query);
  return query;
}

void Scheduler::ChargeCpu(const std::string& group, Nanos cpu) {
  const std::lock_guard lock(mutex_);
  dispatcher_.Charge(*EntryOf(group).group, cpu);
}

std::vector<GroupStats> Scheduler::Stats() {
  const std::lock_guard lock(mutex_);
  std::vector<GroupStats> stats;
  for (const auto& [name, entry] : groups_) {
    const auto queries = static_cast<uint32_t>(RunningQueries(entry).size());
    stats.push_back({name, dispatcher_.LoadOf(*entry.group), entry.group->memory->tally.used(), queries});
  }
  return stats;
}

std::vector<std::shared_ptr<Query>> Scheduler::RunningQueries(const Entry& entry) {
  std::vector<std::shared_ptr<Query>> running;
  for (const auto& weak : entry.queries) {
    if (auto query = weak.lock(); query && query->running()) running.push_back(std::move(query));
  }
  return running;
}

std::shared_ptr<QueryTotals> Scheduler::TotalsOf(const std::string& query_id) {
  if (query_id.empty()) return std::make_shared<QueryTotals>();
  std::erase_if(totals_, [](const auto& item) { return item.second.expired(); });
  std::weak_ptr<QueryTotals>& known = totals_[query_id];
  std::shared_ptr<QueryTotals> totals = known.lock();
  if (!totals) known = totals = std::make_shared<QueryTotals>();
  return totals;
}

Scheduler::Entry& Scheduler::EntryOf(const std::string& group) {
  Entry& entry = groups_[group];
  if (!entry.group) entry.group = std::make_shared<Group>(group);
  std::erase_if(entry.queries, [](const auto& query) { return query.expired(); });
  return entry;
}

}  // namespace bulkhead
