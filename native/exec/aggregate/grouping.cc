#include "exec/aggregate/grouping.h"

#include <bit>

#include "exec/describe.h"

namespace bulkhead {
namespace {

// For all threads' direct tables together.
constexpr uint64_t kDirectBytes = uint64_t{256} << 20;

}  // namespace

Grouping::Grouping(const plan::Aggregate& aggregate, Flow flow, WorkContext& work)
    : plan(aggregate),
      context(work),
      input(std::move(flow)),
      threads(input.UsefulThreads(context)),
      keys(DescribeAll(plan.keys, input.columns, context)),
      layout(keys),
      measures(plan.measures, input, !keys.empty(), context),
      format{measures, layout.words(), context, context.memory()} {
  for (const plan::ColumnInfo& key : keys) {
    interners.push_back(key.type.is_string() ? std::make_unique<StringInterner>(context, input.LikelyRows()) : nullptr);
  }
}

std::optional<size_t> Grouping::DirectSlots() const {
  const bool is_by_id = keys.size() == 1 && interners.front();
  const std::optional<uint64_t> slots = is_by_id ? std::bit_ceil(interners.front()->size() + 1) : layout.domain();
  return slots && *slots <= kDirectBytes / threads / measures.words() / sizeof(uint64_t) ? slots : std::nullopt;
}

SharedGroups& Grouping::Shared() {
  const std::lock_guard lock(mutex);
  if (!shared) shared = std::make_unique<SharedGroups>(format, threads, input.LikelyRows());
  return *shared;
}

}  // namespace bulkhead
