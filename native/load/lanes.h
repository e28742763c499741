#pragma once

#include <cstdint>

#include "column/lanes.h"
#include "column/type.h"

namespace bulkhead::load {

// Calls `visit` with a value of the C++ type that holds values of `type`.
template <class Visit>
auto VisitLane(Type type, const Visit& visit) {
  const Lane lane = LaneOf(type);
  if (lane == Lane::kI16) return visit(int16_t{});
  if (lane == Lane::kF32) return visit(float{});
  return WithValueLane(lane, visit);
}

}  // namespace bulkhead::load
