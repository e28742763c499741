#include "nested/order_key.h"

#include <algorithm>

#include "nested/packed.h"

namespace bulkhead {
namespace {

constexpr char kEnd = 0;
constexpr char kNull = 1;
constexpr char kValue = 2;

void AppendScalar(Type type, std::string_view bytes, Array<char>& out) {
  if (type.is_string()) {
    for (const char byte : bytes) {
      *out.Extend(1) = byte;
      if (byte == kEnd) *out.Extend(1) = kValue;
    }
    std::fill_n(out.Extend(2), 2, kEnd);
    return;
  }
  if (bytes.empty()) packed::ThrowDamaged();
  char* key = out.Extend(bytes.size());
  std::ranges::reverse_copy(bytes, key);
  if (type.is_real() && static_cast<int8_t>(*key) < 0) {
    std::transform(key, out.end(), key, [](char byte) { return static_cast<char>(~byte); });
  } else {
    *key = static_cast<char>(*key ^ 0x80);
  }
}

}  // namespace

void AppendOrderKey(const NestedType& type, std::optional<std::string_view> value, Array<char>& out) {
  *out.Extend(1) = value ? kValue : kNull;
  if (!value) return;
  if (type.is_scalar()) return AppendScalar(type.type, *value, out);
  if (type.form == NestedType::Form::kStruct) {
    for (uint32_t field = 0; field < type.members.size(); ++field) {
      AppendOrderKey(type.members[field], packed::FieldOf(*value, field), out);
    }
  } else if (type.form == NestedType::Form::kMap) {
    const packed::Map map(*value);
    for (uint32_t index = 0; index < map.keys.size(); ++index) {
      AppendOrderKey(type.members[0], map.keys.Get(index), out);
      AppendOrderKey(type.members[1], map.values.Get(index), out);
    }
  } else {
    const packed::List list(*value);
    for (uint32_t index = 0; index < list.size(); ++index) AppendOrderKey(type.members[0], list.Get(index), out);
  }
  *out.Extend(1) = kEnd;
}

}  // namespace bulkhead
