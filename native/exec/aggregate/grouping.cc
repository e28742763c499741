#include "exec/aggregate/grouping.h"

#include "exec/describe.h"

namespace bulkhead {
namespace {

// For all threads' direct tables together.
constexpr uint64_t kDirectBytes = uint64_t{256} << 20;

std::vector<plan::ColumnInfo> DescribeKeys(const plan::Aggregate& aggregate, const Flow& input, WorkContext& context) {
  std::vector<plan::ColumnInfo> keys;
  keys.reserve(aggregate.keys.size());
  for (const plan::Expr& key : aggregate.keys) keys.push_back(Describe(key, input.columns, context));
  return keys;
}

std::optional<size_t> DirectSlots(const KeyLayout& layout, const Measures& measures, uint32_t threads) {
  const uint64_t most = kDirectBytes / threads / measures.words() / sizeof(uint64_t);
  return layout.domain() && *layout.domain() <= most ? layout.domain() : std::nullopt;
}

}  // namespace

Grouping::Grouping(const plan::Aggregate& aggregate, Flow flow, WorkContext& work)
    : plan(aggregate),
      context(work),
      input(std::move(flow)),
      threads(input.UsefulThreads(context)),
      keys(DescribeKeys(plan, input, context)),
      layout(keys),
      measures(plan.measures, input, !keys.empty(), context),
      format{measures, layout.words(), context.memory()},
      direct_slots(DirectSlots(layout, measures, threads)) {
  for (const plan::ColumnInfo& key : keys) {
    interners.push_back(key.type.is_string() ? std::make_unique<StringInterner>(context) : nullptr);
  }
}

SharedGroups& Grouping::Shared() {
  const std::lock_guard lock(mutex);
  if (!shared) shared = std::make_unique<SharedGroups>(format, threads, context);
  return *shared;
}

}  // namespace bulkhead
