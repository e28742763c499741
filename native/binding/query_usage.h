#pragma once

#include <napi.h>

#include "scheduler/query.h"

// A query's limits and usage, as src/be/fragments/native-fragment.ts describes them.
namespace bulkhead::binding {

QueryLimits ToQueryLimits(Napi::Value limits);

// Sets the fields of a FragmentUsage.
void DescribeUsage(const Query& query, Napi::Object usage);

}  // namespace bulkhead::binding
