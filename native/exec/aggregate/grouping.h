#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "exec/aggregate/shared_groups.h"
#include "exec/string_interner.h"

namespace bulkhead {

// What the threads of one GROUP BY share.
struct Grouping {
  // Checks the plan, which must outlive this object.
  Grouping(const plan::Aggregate& aggregate, Flow flow, WorkContext& work);

  // Made when a thread first needs them.
  SharedGroups& Shared();
  // Set when a table with a slot for every key is small enough for each thread to have one. If the only key is a
  // string, this grows with the ids that have been given out.
  [[nodiscard]] std::optional<size_t> DirectSlots() const;

  const plan::Aggregate& plan;
  WorkContext& context;
  const Flow input;
  const uint32_t threads;
  const std::vector<plan::ColumnInfo> keys;
  const KeyLayout layout;
  const Measures measures;
  const GroupFormat format;
  // For each key; null unless it is a string.
  std::vector<std::unique_ptr<StringInterner>> interners;

  std::mutex mutex;
  std::unique_ptr<SharedGroups> shared;
};

}  // namespace bulkhead
