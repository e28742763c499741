#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "load/sink_spec.h"
#include "memory/buffer.h"
#include "scheduler/work_context.h"

namespace bulkhead::load {

class Run;

// A run's rows by partition, then by the sort columns, NULLs first, and cut into a file for each partition. Ties keep
// their order.
class RunOrder {
 public:
  // A row number, and two sort entries.
  static constexpr size_t kBytesPerRow = 28;

  RunOrder(const Run& run, const SinkSpec& spec, WorkContext& context);

  // The row numbers of each file.
  [[nodiscard]] const std::vector<std::span<const uint32_t>>& files() const { return files_; }

 private:
  Buffer rows_;
  std::vector<std::span<const uint32_t>> files_;
};

}  // namespace bulkhead::load
