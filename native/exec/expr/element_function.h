#pragma once

#include <string>
#include <variant>

#include "exec/expr/row_function.h"
#include "nested/nested_type.h"
#include "nested/packed.h"

namespace bulkhead {

// Of an argument that the FE's `typeLiteral` made. Throws Error(kInvalid) for any other.
inline NestedType NestedTypeOf(const plan::Expr& argument) {
  const auto* name = std::get_if<std::string>(&argument.literal);
  return NestedType::Parse(name != nullptr ? *name : "");
}

inline constexpr size_t kByResult = SIZE_MAX;

// As RowFunction, for a kernel that is a template over what carries an element: int64_t, Int128, double or Text. The
// type of one argument, or of the result, chooses among them.
template <template <class> class Kernel, size_t kArgument = kByResult,
          class Traits = decltype([] { return FunctionTraits{}; })>
ScalarFunction ElementFunction(std::string_view name, Traits /*traits*/ = {}) {
  static constexpr auto kChoose = [](const plan::Expr& call) {
    const Type type = kArgument < call.args.size() ? call.args[kArgument].type : call.type;
    if (type.is_string()) return RowFunction<Kernel<Text>, Traits>("");
    if (type.is_real()) return RowFunction<Kernel<double>, Traits>("");
    if (LaneOf(type) == Lane::kI128) return RowFunction<Kernel<Int128>, Traits>("");
    return RowFunction<Kernel<int64_t>, Traits>("");
  };
  return {name, [](const plan::Expr& call) { return kChoose(call).accepts(call); },
          [](Program& program, const plan::Expr& call, const std::vector<Node*>& args) {
            return kChoose(call).build(program, call, args);
          }};
}

}  // namespace bulkhead
