#pragma once

#include <span>
#include <vector>

#include "column/range.h"
#include "exec/plan.h"
#include "scheduler/work_context.h"

// What is known of a column over a whole fragment, before any row is read.
namespace bulkhead {

// Of an integral column.
Range BoundsOf(const plan::ColumnInfo& column);
plan::ColumnInfo Bounded(Type type, Range range, bool may_have_nulls);

// Checks the expression too.
plan::ColumnInfo Describe(const plan::Expr& expr, std::span<const plan::ColumnInfo> inputs, WorkContext& context);
std::vector<plan::ColumnInfo> DescribeAll(std::span<const plan::Expr> exprs, std::span<const plan::ColumnInfo> inputs,
                                          WorkContext& context);

// The lane in which operators keep a column's values.
Lane StorageLane(const plan::ColumnInfo& column);

}  // namespace bulkhead
