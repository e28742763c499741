#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "common/limits.h"
#include "scheduler/work_context.h"

namespace bulkhead {

// Calls `work(index)` for each index below `count`, on up to `threads` threads, with a checkpoint before each.
template <class Work>
void ForEachIndex(WorkContext& context, size_t count, uint32_t threads, Work work) {
  std::atomic<size_t> next = 0;
  context.RunParallel(static_cast<uint32_t>(std::clamp<size_t>(count, 1, std::max(threads, 1U))), [&] {
    for (size_t index = next++; index < count; index = next++) {
      context.Checkpoint();
      work(index);
    }
  });
}

// Calls `work(first, end)` for ranges that cover `rows` rows, each short enough for one slice.
template <class Work>
void ForEachRange(WorkContext& context, uint32_t rows, Work work) {
  constexpr size_t kRangeRows = size_t{8} * kBatchRows;
  ForEachIndex(context, (rows + kRangeRows - 1) / kRangeRows, context.parallelism(), [&](size_t index) {
    work(static_cast<uint32_t>(index * kRangeRows),
         static_cast<uint32_t>(std::min<size_t>(rows, (index + 1) * kRangeRows)));
  });
}

// Like std::fill_n, with checkpoints: the first touch of fresh memory is slow.
template <class T>
void FillInSlices(WorkContext& context, T* values, size_t count, T value) {
  constexpr size_t kSliceValues = (size_t{1} << 20) / sizeof(T);
  for (size_t first = 0; first < count; first += kSliceValues) {
    if (first > 0) context.Checkpoint();
    std::fill_n(values + first, std::min(kSliceValues, count - first), value);
  }
}

}  // namespace bulkhead
