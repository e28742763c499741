#include "scheduler/run_queue.h"

#include <algorithm>

namespace bulkhead {
namespace {

constexpr std::array<double, 3> kLevelWeights = {100, 10, 1};

size_t LevelOf(const Ticket& ticket) {
  const Nanos used = ticket.query_cpu.load(std::memory_order_relaxed);
  if (used < std::chrono::milliseconds(10)) return 0;
  return used < std::chrono::milliseconds(200) ? 1 : 2;
}

}  // namespace

std::vector<Ticket*> RunQueue::Waiting() const {
  std::vector<Ticket*> waiting;
  for (const Level& level : levels_) waiting.insert(waiting.end(), level.tickets.begin(), level.tickets.end());
  return waiting;
}

void RunQueue::Push(Ticket& ticket) {
  ticket.queue = ticket.state == Ticket::State::kOusted ? &ousted_ : &levels_[LevelOf(ticket)].tickets;
  ticket.position = ticket.queue->insert(ticket.queue->end(), &ticket);
  ++size_;
}

void RunQueue::Remove(Ticket& ticket) {
  ticket.queue->erase(ticket.position);
  ticket.queue = nullptr;
  --size_;
}

void RunQueue::Charge(const Ticket& ticket, Nanos cpu) {
  const size_t charged = LevelOf(ticket);
  double least = levels_[charged].pass;
  for (const Level& level : levels_) {
    if (!level.tickets.empty()) least = std::min(least, level.pass);
  }
  clock_ = std::max(clock_, least);
  levels_[charged].pass =
      std::max(levels_[charged].pass, clock_) + static_cast<double>(cpu.count()) / kLevelWeights[charged];
}

double RunQueue::Finish(size_t level) const {
  return std::max(levels_[level].pass, clock_) + static_cast<double>(kSlice.count()) / kLevelWeights[level];
}

Ticket& RunQueue::Head() {
  size_t best = kLevels;
  for (size_t level = 0; level < kLevels; ++level) {
    const std::list<Ticket*>& tickets = levels_[level].tickets;
    // A query sinks while some of its tickets wait.
    while (!tickets.empty() && LevelOf(*tickets.front()) != level) {
      Ticket& sunk = *tickets.front();
      Remove(sunk);
      Push(sunk);
    }
    if (!tickets.empty() && (best == kLevels || Finish(level) < Finish(best))) best = level;
  }
  return best != 0 && !ousted_.empty() ? *ousted_.front() : *levels_[best].tickets.front();
}

bool RunQueue::HeadIsDue(const Ticket& holder) { return Finish(LevelOf(Head())) <= Finish(LevelOf(holder)); }

bool RunQueue::HeadIsUrgent(const Ticket& holder) {
  return LevelOf(holder) != 0 && LevelOf(Head()) == 0 && HeadIsDue(holder);
}

}  // namespace bulkhead
