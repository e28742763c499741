#pragma once

#include <optional>
#include <string_view>

#include "memory/array.h"
#include "nested/nested_type.h"

namespace bulkhead {

// Appends bytes whose order is that of the values: member by member, with NULL first and a prefix before what is
// longer.
void AppendOrderKey(const NestedType& type, std::optional<std::string_view> value, Array<char>& out);

}  // namespace bulkhead
