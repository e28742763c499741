#pragma once

#include <span>

#include "exec/plan.h"

namespace bulkhead {

// Throws Error(kInvalid) unless the expression meets plan.proto's rules, on which the kernels' memory safety rests.
void CheckExpr(const plan::Expr& expr, std::span<const plan::ColumnInfo> inputs);
void CheckPredicate(const plan::Expr& predicate, std::span<const plan::ColumnInfo> inputs);

// BOOLEAN, an integer or DECIMAL.
bool IsExact(Type type);
bool AreAlike(Type left, Type right);

}  // namespace bulkhead
