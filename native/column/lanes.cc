#include "column/lanes.h"

#include <cstring>

#include "common/simd.h"

namespace bulkhead {

void ConvertLane(Lane from, const void* values, size_t count, Lane to, void* out) {
  const auto convert = [&]<class From, class To>(From, To) {
    Map(
        count, static_cast<To*>(out), [](From value) { return value; }, static_cast<const From*>(values));
  };
  if (from == to) {
    std::memcpy(out, values, count * LaneBytes(from));
  } else if (from == Lane::kF32) {
    convert(float{}, double{});
  } else if (from == Lane::kF64) {
    convert(double{}, float{});
  } else {
    WithIntegerLane(from, [&](auto source) { WithIntegerLane(to, [&](auto target) { convert(source, target); }); });
  }
}

}  // namespace bulkhead
