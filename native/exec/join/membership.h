#pragma once

#include <functional>

#include "exec/expr/program.h"
#include "exec/join/key_set.h"

namespace bulkhead {

// A truth value: whether a set may hold an integer. `await_set` is called for each morsel, and may give null for a test
// that every row passes.
Node* BuildMembership(Program& program, Node* word, std::function<const KeySet*()> await_set);

}  // namespace bulkhead
