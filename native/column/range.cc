#include "column/range.h"

#include "column/lanes.h"
#include "common/simd.h"

namespace bulkhead {

Range RangeOf(Type type) {
  if (type.kind == TypeKind::kNull) return {0, 0};
  if (type.kind == TypeKind::kBoolean) return {0, 1};
  if (type.kind == TypeKind::kDecimal) return {1 - PowerOfTen(type.precision), PowerOfTen(type.precision) - 1};
  return WithIntegerLane(LaneOf(type), []<class T>(T) { return Range::Of<T>(); });
}

Lane LaneFor(Range range) {
  if (Range{0, 1}.Contains(range)) return Lane::kI8;
  if (Range::Of<int32_t>().Contains(range)) return Lane::kI32;
  return Range::Of<int64_t>().Contains(range) ? Lane::kI64 : Lane::kI128;
}

Range MeasureRange(Lane lane, const void* values, size_t count) {
  return WithIntegerLane(lane, [&]<class T>(T) {
    return Vectorized([typed = static_cast<const T*>(values), count] {
      T min = typed[0];
      T max = typed[0];
      for (size_t i = 0; i < count; ++i) {
        const T value = typed[i];
        min = value < min ? value : min;
        max = value > max ? value : max;
      }
      return Range{min, max};
    });
  });
}

}  // namespace bulkhead
