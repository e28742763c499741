#pragma once

#include <cstdint>
#include <span>

#include "column/lanes.h"
#include "column/range.h"
#include "common/simd.h"

namespace bulkhead {

// Each interval is one SIMD pass, so beyond this many a search or a table is faster.
inline constexpr size_t kMaxIntervals = 8;

// out[i] says whether values[i] lies in any of the intervals, of which there is at least one. Their ends must fit T.
template <class T>
void MatchIntervals(const T* values, uint32_t count, std::span<const Range> intervals, uint8_t* out) {
  using Bits = Unsigned<T>;
  for (const Range& interval : intervals) {
    const auto matches = [min = static_cast<Bits>(interval.min), width = static_cast<Bits>(interval.width())](T value) {
      return static_cast<Bits>(static_cast<Bits>(value) - min) <= width ? 1 : 0;
    };
    if (&interval == intervals.data()) {
      Map(count, out, matches, values);
    } else {
      Map(
          count, out, [=](T value, uint8_t matched) { return matched | matches(value); }, values, out);
    }
  }
}

void MatchCodes(const void* codes, uint32_t code_bytes, uint32_t count, std::span<const Range> intervals, uint8_t* out);

}  // namespace bulkhead
