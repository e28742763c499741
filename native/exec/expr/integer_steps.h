#pragma once

#include <cstdint>

#include "column/range.h"
#include "exec/expr/program.h"

// Nodes of which functions of integers are composed. Each keeps tight bounds, and none can fail.
namespace bulkhead {

enum class Rounding : uint8_t { kDown, kUp, kTowardsZero, kHalfAway, kHalfEven };

// For a positive divisor. Only the first can round a half to even.
Int128 DivideRounding(Int128 value, Int128 divisor, Rounding rounding);
Node* BuildQuotientBy(Program& program, Node* node, Int128 divisor, Rounding rounding);

// A value outside `limit` becomes NULL, or the nearer end.
Node* BuildWithin(Program& program, Node* node, Range limit);
Node* BuildClamped(Program& program, Node* node, Range limit);

// For operands that fit 64 bits.
Node* BuildSum(Program& program, Node* left, Node* right);
Node* BuildDifference(Program& program, Node* left, Node* right);
Node* BuildMultiple(Program& program, Node* node, int64_t factor);

}  // namespace bulkhead
