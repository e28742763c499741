#pragma once

#include <chrono>

namespace bulkhead {

// An amount of CPU or wall time, or an instant on the monotonic clock.
using Nanos = std::chrono::nanoseconds;

inline Nanos Now() { return std::chrono::steady_clock::now().time_since_epoch(); }

// How often a running thread is charged and checked against caps.
inline constexpr Nanos kSlice = std::chrono::milliseconds(1);

// How long a slot is safe from threads that were already queued, so that long queries do not switch at every slice.
// A newcomer that outranks the holder takes the slot at once.
inline constexpr Nanos kQuantum = 4 * kSlice;

// How often threads that have missed their slice's end are charged, and capped groups looked at again.
inline constexpr Nanos kTick = 5 * kSlice;

// Far above the gap between a kernel's checkpoints. A thread still running this long after it lost its slot is moved
// out of the way.
inline constexpr Nanos kGrace = std::chrono::microseconds(150);

// The CPU time that a group may save up against its weight, and the wall time against its cap or floor: enough to
// bridge a tick or the gap between two queries, too little to notice as a burst.
inline constexpr Nanos kCarryOver = 4 * kTick;

}  // namespace bulkhead
