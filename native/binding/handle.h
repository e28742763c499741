#pragma once

#include <napi.h>

#include <cstdint>
#include <memory>
#include <utility>

#include "common/error.h"

// Opaque JavaScript values that share ownership of a native object. They are tagged, so a wrong one throws.
namespace bulkhead::binding {

template <class T>
const napi_type_tag* TagOf() {
  static const napi_type_tag tag{0x62756c6b68656164, reinterpret_cast<uintptr_t>(&tag)};
  return &tag;
}

template <class T>
Napi::Value Wrap(Napi::Env env, std::shared_ptr<T> object) {
  using Owner = std::shared_ptr<T>;
  auto handle =
      Napi::External<Owner>::New(env, new Owner(std::move(object)), [](Napi::Env, Owner* own) { delete own; });
  handle.TypeTag(TagOf<T>());
  return handle;
}

template <class T>
std::shared_ptr<T>& OwnerIn(Napi::Value value) {
  const auto handle = value.As<Napi::External<std::shared_ptr<T>>>();
  if (!value.IsExternal() || !handle.CheckTypeTag(TagOf<T>())) throw Error(ErrorKind::kInternal, "Wrong native handle");
  return *handle.Data();
}

template <class T>
std::shared_ptr<T> Unwrap(Napi::Value value) {
  std::shared_ptr<T> object = OwnerIn<T>(value);
  if (!object) throw Error(ErrorKind::kUnavailable, "The backend is shutting down");
  return object;
}

// Gives up the handle's share now, instead of at some later garbage collection.
template <class T>
void Close(Napi::Value value) {
  OwnerIn<T>(value).reset();
}

}  // namespace bulkhead::binding
