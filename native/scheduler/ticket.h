#pragma once

#include <atomic>
#include <cstdint>
#include <list>

#include "scheduler/timing.h"

namespace bulkhead {

struct GroupShare;
struct SlotPool;

// One thread's claim on a CPU slot. Policy owns all but the first two fields.
struct Ticket {
  enum class State : uint8_t {
    kIdle,
    kWaiting,
    kRunning,
    // Queued like a waiting one, but its thread has yet to reach a checkpoint and stop.
    kOusted,
  };

  Ticket(GroupShare& group, std::atomic<Nanos>& query_cpu) : group(group), query_cpu(query_cpu) {}

  GroupShare& group;
  // Shared by the tickets of one query.
  std::atomic<Nanos>& query_cpu;

  State state = State::kIdle;
  // When it entered that state.
  Nanos since{};
  // While running: whose slot it holds, and when it last offered it.
  SlotPool* pool = nullptr;
  Nanos offered_at{};
  // While queued: its place.
  std::list<Ticket*>* queue = nullptr;
  std::list<Ticket*>::iterator position;
};

}  // namespace bulkhead
