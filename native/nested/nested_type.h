#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "column/type.h"

namespace bulkhead {

// A type with all its members. To the operators, a nested one is just BINARY.
struct NestedType {
  enum class Form : uint8_t { kScalar, kArray, kMap, kStruct };

  // MAX_TYPE_DEPTH in src/common/limits.ts.
  static constexpr uint32_t kMaxDepth = 16;

  // From the name that `typeName` in src/common/types.ts gives. Throws Error(kInvalid).
  static NestedType Parse(std::string_view name);

  [[nodiscard]] bool is_scalar() const { return form == Form::kScalar; }
  // Whether it has as many members as its form needs.
  [[nodiscard]] bool is_well_formed() const {
    if (form == Form::kStruct) return !members.empty() && members.size() == names.size();
    return members.size() == (form == Form::kMap ? 2 : form == Form::kArray ? 1 : 0);
  }
  // Of a list of such values.
  [[nodiscard]] Lane lane() const { return LaneOf(type); }

  Form form = Form::kScalar;
  Type type{TypeKind::kBinary};
  // An ARRAY's element, a MAP's key and value, or a STRUCT's fields.
  std::vector<NestedType> members;
  // Of a STRUCT's fields.
  std::vector<std::string> names;
};

}  // namespace bulkhead
