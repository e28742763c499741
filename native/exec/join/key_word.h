#pragma once

#include <vector>

#include "exec/expr/program.h"

namespace bulkhead {

// One 64-bit integer for a row's join keys: equal for equal keys, and NULL if any is. With `is_exact` it is the only
// key itself, or 0 when there are none. Otherwise it is a hash, and the keys must be compared too.
Node* BuildKeyWord(Program& program, const std::vector<Node*>& keys, bool is_exact);

}  // namespace bulkhead
