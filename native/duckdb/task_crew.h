#pragma once

#include "duckdb/instance.h"
#include "scheduler/work_context.h"

namespace bulkhead::duck {

// Runs the instance's tasks on the query's threads, until none is queued and none is running.
void RunQueuedTasks(Instance& instance, WorkContext& context);

}  // namespace bulkhead::duck
