#pragma once

#include "exec/join/build_side.h"

namespace bulkhead {

// Adds a join's step to one thread's probe pipeline and, for INNER and LEFT, the build side's columns.
// For BUILD_SEMI and BUILD_ANTI the step marks build rows and lets no row through.
void AttachProbe(BuildSide& build, Pipeline& pipeline);

}  // namespace bulkhead
