#include "scheduler/policy.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace bulkhead {
namespace {

using State = Ticket::State;

double PerWeight(Nanos cpu, const GroupShare& group) { return static_cast<double>(cpu.count()) / group.weight; }

bool HasRoom(const SlotPool& pool) { return pool.holders.size() < pool.slots; }

bool IsBorrowing(const Ticket& ticket) {
  return ticket.pool != nullptr && ticket.pool->owner != nullptr && ticket.pool->owner != &ticket.group;
}

bool HasOwnSlots(const CpuPlan& plan, const std::string& name) {
  return std::ranges::any_of(plan.groups,
                             [&](const GroupPlan& it) { return it.exclusive_slots > 0 && it.name == name; });
}

}  // namespace

Policy::Policy(Listener& listener) : listener_(listener) { Configure({}, {}, Nanos{}); }

void Policy::Configure(const CpuPlan& plan, const std::vector<GroupShare*>& groups, Nanos now) {
  for (const auto& pool : pools_) {
    while (!pool->holders.empty()) Enqueue(*pool->holders.back(), State::kOusted, now);
    if (pool->owner != nullptr) pool->owner->own_pool = nullptr;
  }
  pools_.clear();
  pools_.push_back(std::make_unique<SlotPool>(SlotPool{nullptr, {}, plan.shared_slots, plan.shared_cpus, {}}));
  total_slots_ = plan.shared_slots;
  borrowing_ = plan.borrowing;
  quota_.SetRate(plan.quota_cores, now);

  for (size_t i = 0; i < groups.size(); ++i) {
    const GroupPlan& wanted = plan.groups[i];
    GroupShare& group = *groups[i];
    // A debt is CPU time, whatever the weight was when it was run up.
    group.pass = clock_ + (PassOf(group) - clock_) * group.weight / wanted.weight;
    group.weight = wanted.weight;
    group.floor.SetRate(wanted.floor_cores, now);
    group.cap.SetRate(wanted.cap_cores, now);
    std::erase_if(group.usage.borrowed_from, [&](const auto& loan) { return !HasOwnSlots(plan, loan.first); });
    if (wanted.exclusive_slots == 0) continue;
    pools_.push_back(
        std::make_unique<SlotPool>(SlotPool{&group, wanted.name, wanted.exclusive_slots, wanted.cpus, {}}));
    group.own_pool = pools_.back().get();
    total_slots_ += wanted.exclusive_slots;
  }
  FillFreeSlots(now);
}

void Policy::Request(Ticket& ticket, Nanos now, bool already_running) {
  Enqueue(ticket, already_running ? State::kOusted : State::kWaiting, now);
  FillFreeSlots(now);
  if (ticket.state == State::kRunning) return;
  if (Ticket* victim = Victim(ticket.group, now)) {
    Replace(*victim, State::kOusted, ticket.group, now);
    FillFreeSlots(now);
  }
}

void Policy::Release(Ticket& ticket, Nanos now) {
  Detach(ticket, now);
  FillFreeSlots(now);
}

void Policy::Offer(Ticket& ticket, Nanos now) {
  ticket.offered_at = now;
  GroupShare& group = ticket.group;
  if (ticket.state == State::kOusted || IsThrottled(group, now) || (IsBorrowing(ticket) && HasRoom(*pools_[0]))) {
    Enqueue(ticket, State::kWaiting, now);
  } else if (now - ticket.since >= kQuantum) {
    if (GroupShare* challenger = Challenger(ticket, now)) {
      Replace(ticket, State::kWaiting, *challenger, now);
    } else if (!group.queue.empty() && group.queue.HeadIsDue(ticket)) {
      Replace(ticket, State::kWaiting, group, now);
    }
  }
  FillFreeSlots(now);
}

void Policy::Tick(Nanos now) {
  FillFreeSlots(now);
  for (const auto& pool : pools_) {
    for (Ticket* holder : std::vector(pool->holders)) {
      if (now - holder->offered_at < kQuantum) continue;
      GroupShare& group = holder->group;
      if (GroupShare* challenger = Challenger(*holder, now)) {
        Replace(*holder, State::kOusted, *challenger, now);
      } else if (!group.queue.empty() && !IsThrottled(group, now) && group.queue.HeadIsUrgent(*holder)) {
        Replace(*holder, State::kOusted, group, now);
      }
    }
  }
}

void Policy::Charge(Ticket& ticket, Nanos cpu, Nanos now) {
  GroupShare& group = ticket.group;
  group.usage.cpu += cpu;
  if (IsBorrowing(ticket)) {
    group.usage.borrowed += cpu;
    group.usage.borrowed_from[ticket.pool->owner_name] += cpu;
  }
  group.queue.Charge(ticket, cpu);
  ticket.query_cpu.store(ticket.query_cpu.load(std::memory_order_relaxed) + cpu, std::memory_order_relaxed);
  group.cap.Spend(cpu, now);
  if (group.own_pool == nullptr) AdvancePass(ticket, cpu, now);
}

void Policy::AdvancePass(const Ticket& ticket, Nanos cpu, Nanos now) {
  GroupShare& group = ticket.group;
  const double before = PassOf(group);
  group.pass = before + PerWeight(cpu, group);
  if (group.floor.MayOverdraw(now)) {
    group.floor.Spend(cpu, now);
    // What the floor gives beyond the weight's share is no debt.
    group.pass = std::min(group.pass, std::max(before, clock_ + PerWeight(kCarryOver, group)));
  }
  if (ticket.state != State::kRunning) return;

  // The clock follows whoever holds a slot, but never past a group that is kept waiting. It gains on a debtor only as
  // fast as the debtor runs unopposed, so a debt outlives a creditor's short pauses and fades in its long ones.
  double reached = std::min(group.pass, clock_ + 2 * PerWeight(cpu, group));
  for (const GroupShare* other : backlogged_) {
    if (other->own_pool == nullptr && MayGrow(*other, now)) reached = std::min(reached, PassOf(*other));
  }
  clock_ = std::max(clock_, reached);
}

const SlotPool& Policy::HomeOf(const GroupShare& group) const {
  return group.own_pool != nullptr ? *group.own_pool : *pools_[0];
}

uint32_t Policy::SlotLimit(const GroupShare& group) const {
  const uint32_t reachable = group.own_pool == nullptr && borrowing_ ? total_slots_ : HomeOf(group).slots;
  if (group.cap.cores() == 0) return reachable;
  return std::min(reachable, static_cast<uint32_t>(std::ceil(group.cap.cores())));
}

bool Policy::idle() const {
  return backlogged_.empty() &&
         std::all_of(pools_.begin(), pools_.end(), [](const auto& pool) { return pool->holders.empty(); });
}

double Policy::PassOf(const GroupShare& group) const {
  return std::max(group.pass, clock_ - PerWeight(kCarryOver, group));
}

Policy::Rank Policy::RankOf(const GroupShare& group, uint32_t slots, const GroupShare& rival, Nanos now) const {
  const bool below_floor = group.floor.HasCredit(now) && slots <= std::ceil(group.floor.cores());
  // The same savings count for more at a lower weight, and would put a light group's bursts before a heavy one.
  const double pass = std::max(PassOf(group), clock_ - PerWeight(kCarryOver, rival));
  return {!below_floor, pass + PerWeight(slots * kSlice, group)};
}

bool Policy::GoesBefore(const GroupShare& group, const GroupShare& rival, uint32_t rival_slots, Nanos now) const {
  return RankOf(group, group.running + 1, rival, now) < RankOf(rival, rival_slots, group, now);
}

bool Policy::IsThrottled(const GroupShare& group, Nanos now) const {
  if (group.cap.cores() > 0 && !group.cap.HasCredit(now)) return true;
  return has_quota() && group.own_pool == nullptr && !quota_.HasCredit(now);
}

bool Policy::MayUse(const GroupShare& group, const SlotPool& pool) const {
  return &pool == &HomeOf(group) || (group.own_pool == nullptr && borrowing_);
}

bool Policy::MayGrow(const GroupShare& group, Nanos now) const {
  return group.running < SlotLimit(group) && !IsThrottled(group, now);
}

bool Policy::Outranks(const GroupShare& group, const Ticket& holder, Nanos now) const {
  if (holder.pool->owner == &holder.group) return false;
  if (holder.pool->owner == &group || IsThrottled(holder.group, now)) return true;
  return GoesBefore(group, holder.group, holder.group.running, now);
}

GroupShare* Policy::BestWaiter(const SlotPool& pool, Nanos now) const {
  GroupShare* best = nullptr;
  for (GroupShare* group : backlogged_) {
    if (!MayUse(*group, pool) || !MayGrow(*group, now)) continue;
    if (group == pool.owner) return group;
    if (best == nullptr || GoesBefore(*group, *best, best->running + 1, now)) best = group;
  }
  return best;
}

// The other group, if any, that deserves this slot more.
GroupShare* Policy::Challenger(const Ticket& holder, Nanos now) const {
  GroupShare* best = BestWaiter(*holder.pool, now);
  return best != nullptr && best != &holder.group && Outranks(*best, holder, now) ? best : nullptr;
}

// The holder, if any, that should make way for the head of `group`: the least deserving of another group's, or else
// the longest query of its own.
Ticket* Policy::Victim(GroupShare& group, Nanos now) {
  if (IsThrottled(group, now)) return nullptr;
  const bool may_grow = MayGrow(group, now);
  Ticket* victim = nullptr;
  std::tuple<bool, Rank, Nanos> worst;
  for (const auto& pool : pools_) {
    if (!MayUse(group, *pool)) continue;
    for (Ticket* holder : pool->holders) {
      const bool foreign = &holder->group != &group;
      if (foreign ? !may_grow || !Outranks(group, *holder, now) : !group.queue.HeadIsUrgent(*holder)) continue;
      const std::tuple badness(foreign, RankOf(holder->group, holder->group.running, group, now),
                               holder->query_cpu.load());
      if (victim == nullptr || badness > worst) std::tie(victim, worst) = std::pair(holder, badness);
    }
  }
  return victim;
}

void Policy::FillFreeSlots(Nanos now) {
  for (const auto& pool : pools_) {
    while (HasRoom(*pool)) {
      GroupShare* group = BestWaiter(*pool, now);
      if (group == nullptr) break;
      Grant(group->queue.Head(), *pool, now);
    }
  }
}

void Policy::Replace(Ticket& holder, State left, GroupShare& group, Nanos now) {
  SlotPool& pool = *holder.pool;
  Ticket& next = group.queue.Head();
  Enqueue(holder, left, now);
  Grant(next, pool, now);
}

void Policy::Grant(Ticket& ticket, SlotPool& pool, Nanos now) {
  Detach(ticket, now);
  ticket.state = State::kRunning;
  ticket.pool = &pool;
  ticket.offered_at = now;
  pool.holders.push_back(&ticket);
  ++ticket.group.running;
  listener_.OnGranted(ticket);
}

void Policy::Enqueue(Ticket& ticket, State state, Nanos now) {
  Detach(ticket, now);
  ticket.state = state;
  if (ticket.group.queue.empty()) backlogged_.push_back(&ticket.group);
  ticket.group.queue.Push(ticket);
  if (state == State::kOusted) listener_.OnOusted(ticket);
}

// Takes a ticket out of whichever pool or queue has it.
void Policy::Detach(Ticket& ticket, Nanos now) {
  GroupShare& group = ticket.group;
  if (ticket.state == State::kRunning) {
    std::erase(ticket.pool->holders, &ticket);
    ticket.pool = nullptr;
    --group.running;
  } else if (ticket.state != State::kIdle) {
    group.usage.queue_wait += now - ticket.since;
    group.queue.Remove(ticket);
    if (group.queue.empty()) std::erase(backlogged_, &group);
  }
  ticket.state = State::kIdle;
  ticket.since = now;
}

}  // namespace bulkhead
