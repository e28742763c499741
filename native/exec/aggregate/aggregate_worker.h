#pragma once

#include "exec/aggregate/thread_groups.h"

namespace bulkhead {

// Reads this thread's share of a GROUP BY's input into `groups`.
void AggregateInto(Grouping& grouping, ThreadGroups& groups);

}  // namespace bulkhead
