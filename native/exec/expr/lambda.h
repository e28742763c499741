#pragma once

#include <optional>
#include <vector>

#include "exec/expr/builders.h"

// A LET over arrays, as plan.proto describes it. Its `column` is the number of arrays.
namespace bulkhead {

// For each array, the type that the body takes its elements to have. Empty if it does not read them.
std::vector<std::optional<Type>> ElementTypesOf(const plan::Expr& let);

// `args` are the nodes of all but the body.
Node* BuildLambda(Program& program, const plan::Expr& let, const Nodes& args);

}  // namespace bulkhead
