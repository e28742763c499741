#pragma once

#include <vector>

#include "column/chunk.h"
#include "exec/plan.h"
#include "scheduler/work_context.h"

namespace bulkhead::cache {

// One chunk for each expression, computed for every row of `source`, which is their column 0. They are charged to
// `owner`. Throws Error(kInvalid) if an expression breaks plan.proto's rules.
std::vector<ChunkPtr> Derive(const ChunkPtr& source, std::vector<plan::Expr> expressions, const MemoryAccountPtr& owner,
                             WorkContext& context);

}  // namespace bulkhead::cache
