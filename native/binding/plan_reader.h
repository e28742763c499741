#pragma once

#include <napi.h>

#include "exec/plan.h"
#include "fragment/fragment.h"

namespace bulkhead::binding {

// From the decoded messages of proto/. They throw Error(kInvalid), or Error(kLimitExceeded) for too large a plan.
Fragment ToFragment(Napi::Value fragment);
Output ToOutput(Napi::Value output);
plan::Literal ToLiteral(Napi::Value literal);

}  // namespace bulkhead::binding
