#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "scheduler/work_context.h"

namespace bulkhead {

struct Flow;
class Step;

// As OperatorStats in fragment.proto.
struct OperatorStats {
  uint64_t rows = 0;
  uint64_t cpu_micros = 0;
  uint64_t peak_memory_bytes = 0;
  uint64_t spilled_bytes = 0;
};

// What each node of a plan has given and used. Safe from any thread.
// A column is computed when it is first needed, so its time goes to the operator that needs it.
class Profile {
 public:
  // As Fragment.Profile in fragment.proto.
  enum class Kind : uint8_t { kExact, kSampled };

  Profile(size_t nodes, WorkContext& context, Kind kind);

  // The step that would be a pipeline's last if it were not sampled, so that sampling does not change how rows are
  // filtered.
  static Step* BeneathSamplers(Step* last);

  // The query's context, by way of the node's own counts.
  WorkContext& ContextOf(uint32_t node);
  // Counts the rows that leave the node's flow. The time that is spent on them from there on is the reader's.
  void Measure(Flow& flow, uint32_t node, std::optional<uint32_t> reader);
  [[nodiscard]] std::vector<OperatorStats> Stats() const;

  class Clock;
  class Meter;

 private:
  std::shared_ptr<Clock> clock_;
  std::vector<std::shared_ptr<Meter>> meters_;
};

}  // namespace bulkhead
