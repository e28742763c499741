#pragma once

#include <napi.h>

#include <cstdint>
#include <string>
#include <vector>

#include "column/type.h"
#include "common/error.h"

// Reading JavaScript values. All throw when a value is of another type.
namespace bulkhead::binding {

inline std::string ToText(Napi::Value value) { return value.As<Napi::String>().Utf8Value(); }
inline uint32_t ToUint32(Napi::Value value) { return value.As<Napi::Number>().Uint32Value(); }
inline uint64_t ToUint64(Napi::Value value) { return static_cast<uint64_t>(value.As<Napi::Number>().Int64Value()); }
inline double ToDouble(Napi::Value value) { return value.As<Napi::Number>().DoubleValue(); }
inline bool ToBool(Napi::Value value) { return value.As<Napi::Boolean>().Value(); }

inline std::string ToBytes(Napi::Value value) {
  const auto bytes = value.As<Napi::Buffer<char>>();
  return {bytes.Data(), bytes.Length()};
}

inline Napi::Value Field(Napi::Value object, const char* name) { return object.As<Napi::Object>().Get(name); }

template <class Read>
auto ToVector(Napi::Value value, const Read& read) {
  const auto array = value.As<Napi::Array>();
  const uint32_t length = array.Length();
  std::vector<decltype(read(value))> items;
  items.reserve(length);
  for (uint32_t i = 0; i < length; ++i) items.push_back(read(array.Get(i)));
  return items;
}

// From the Type message of plan.proto.
inline Type ToType(Napi::Value type) {
  if (!type.IsObject()) throw Error(ErrorKind::kInvalid, "The plan lacks a type");
  return MakeType(ToText(Field(type, "kind")), ToUint32(Field(type, "precision")), ToUint32(Field(type, "scale")));
}

}  // namespace bulkhead::binding
