#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/cpu_plan.h"
#include "scheduler/run_queue.h"
#include "scheduler/ticket.h"
#include "scheduler/token_bucket.h"

namespace bulkhead {

// Interchangeable CPU slots: the shared ones, or one group's exclusive ones.
struct SlotPool {
  GroupShare* owner = nullptr;
  std::string owner_name;
  uint32_t slots = 0;
  std::vector<int> cpus;
  std::vector<Ticket*> holders;
};

struct CpuUsage {
  Nanos cpu{};
  // The part of `cpu` spent on other groups' exclusive slots.
  Nanos borrowed{};
  // The same by the name of the owner, for as long as it has such slots.
  std::map<std::string, Nanos> borrowed_from;
  // Summed over threads.
  Nanos queue_wait{};
};

// What Policy knows of one workload group. It must outlive its tickets, and any plan that names it.
struct GroupShare {
  double weight = GroupPlan{}.weight;
  TokenBucket floor;
  TokenBucket cap;
  // Null unless it has exclusive slots.
  SlotPool* own_pool = nullptr;
  // CPU time used, divided by weight.
  double pass = 0;
  uint32_t running = 0;
  RunQueue queue;
  CpuUsage usage;
  // Dispatcher's: until then the group's threads are all demoted, and are kept rather than replaced.
  std::atomic<Nanos> outclassed_until{};
};

// Decides which tickets hold the CPU slots. It has no threads, locks or clock: its caller supplies all three.
//
// A slot goes to its owner, then to groups below their floor, then to the group with the least CPU time per weight.
// It is taken from its holder at once, without waiting for the thread to stop; what the thread uses meanwhile is
// charged like any other time, and so repaid.
class Policy {
 public:
  // Called in the middle of a change, so it must not call back.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnGranted(Ticket& ticket) = 0;
    virtual void OnOusted(Ticket& ticket) = 0;
  };

  explicit Policy(Listener& listener);

  // `groups` match `plan.groups`. Any other group keeps its weight and cap, and loses its exclusive slots.
  void Configure(const CpuPlan& plan, const std::vector<GroupShare*>& groups, Nanos now);

  // An idle ticket wants a slot. `already_running` when its thread will not stop to wait for one.
  void Request(Ticket& ticket, Nanos now, bool already_running = false);
  // Makes a ticket idle, from any state.
  void Release(Ticket& ticket, Nanos now);
  // A running or ousted ticket is at a checkpoint. It is left running or waiting.
  void Offer(Ticket& ticket, Nanos now);
  void Charge(Ticket& ticket, Nanos cpu, Nanos now);
  // Counts CPU time of the whole process against the quota.
  void ChargeQuota(Nanos cpu, Nanos now) { quota_.Spend(cpu, now); }
  // Call every kTick while any ticket is not idle.
  void Tick(Nanos now);

  // The slots that a group runs on when it is not borrowing.
  [[nodiscard]] const SlotPool& HomeOf(const GroupShare& group) const;
  // The most slots that a group can hold.
  [[nodiscard]] uint32_t SlotLimit(const GroupShare& group) const;
  [[nodiscard]] bool has_quota() const { return quota_.cores() > 0; }
  // Whether every ticket is idle.
  [[nodiscard]] bool idle() const;

 private:
  // Lower runs first: whether the group has had its floor, then its pass once its slots have run a slice.
  using Rank = std::pair<bool, double>;

  [[nodiscard]] Rank RankOf(const GroupShare& group, uint32_t slots, const GroupShare& rival, Nanos now) const;
  // Whether one more slot for `group` comes before `rival` has so many.
  [[nodiscard]] bool GoesBefore(const GroupShare& group, const GroupShare& rival, uint32_t rival_slots,
                                Nanos now) const;
  [[nodiscard]] double PassOf(const GroupShare& group) const;
  [[nodiscard]] bool IsThrottled(const GroupShare& group, Nanos now) const;
  [[nodiscard]] bool MayUse(const GroupShare& group, const SlotPool& pool) const;
  [[nodiscard]] bool MayGrow(const GroupShare& group, Nanos now) const;
  [[nodiscard]] bool Outranks(const GroupShare& group, const Ticket& holder, Nanos now) const;
  [[nodiscard]] GroupShare* BestWaiter(const SlotPool& pool, Nanos now) const;
  [[nodiscard]] GroupShare* Challenger(const Ticket& holder, Nanos now) const;
  Ticket* Victim(GroupShare& group, Nanos now);

  void AdvancePass(const Ticket& ticket, Nanos cpu, Nanos now);
  void FillFreeSlots(Nanos now);
  // Gives `holder`'s slot to the head of `group`, and queues `holder` in the state `left`.
  void Replace(Ticket& holder, Ticket::State left, GroupShare& group, Nanos now);
  void Grant(Ticket& ticket, SlotPool& pool, Nanos now);
  void Enqueue(Ticket& ticket, Ticket::State state, Nanos now);
  void Detach(Ticket& ticket, Nanos now);

  Listener& listener_;
  // The first is the shared one.
  std::vector<std::unique_ptr<SlotPool>> pools_;
  uint32_t total_slots_ = 0;
  bool borrowing_ = true;
  TokenBucket quota_;
  // The groups whose queues are not empty.
  std::vector<GroupShare*> backlogged_;
  // The pass of a group that has had exactly its share. No group counts as more than kCarryOver behind it.
  double clock_ = 0;
};

}  // namespace bulkhead
