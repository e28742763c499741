#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <vector>

#include "scheduler/ticket.h"

namespace bulkhead {

// The order in which one group's tickets run. Queries sink through levels as they use CPU, and each level gets ten
// times the CPU of the one below, so a short query goes first and a long one is never starved.
class RunQueue {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] size_t size() const { return size_; }

  // Those that are waiting, not ousted.
  [[nodiscard]] std::vector<Ticket*> Waiting() const;

  void Push(Ticket& ticket);
  void Remove(Ticket& ticket);
  void Charge(const Ticket& ticket, Nanos cpu);

  // The rest need a queue that is not empty.
  Ticket& Head();
  // Whether `holder`, of this group, should pass its slot to the head now that it has had its turn.
  bool HeadIsDue(const Ticket& holder);
  // Whether the head is a short query that should not even wait for `holder` to stop.
  bool HeadIsUrgent(const Ticket& holder);

 private:
  static constexpr size_t kLevels = 3;

  struct Level {
    std::list<Ticket*> tickets;
    // CPU time used, divided by the level's weight.
    double pass = 0;
  };

  // The level's pass after one more slice.
  [[nodiscard]] double Finish(size_t level) const;

  std::array<Level, kLevels> levels_;
  // These use CPU with or without a slot, so they get one before another long query is started.
  std::list<Ticket*> ousted_;
  // The pass at which an idle level rejoins.
  double clock_ = 0;
  size_t size_ = 0;
};

}  // namespace bulkhead
