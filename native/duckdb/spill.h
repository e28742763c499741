#pragma once

#include <cstddef>
#include <optional>

#include "duckdb/instance.h"
#include "scheduler/query.h"

namespace bulkhead::duck {

// The options of an instance that spills for `query`, into the subfolder named `serial` of the pool's folder.
// Empty if the query does not spill, or the pool has no such folder.
std::optional<InstanceOptions> SpillingOptions(const InstanceOptions& pool, const Query& query, size_t serial);

}  // namespace bulkhead::duck
