#pragma once

#include <napi.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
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

// It is never destroyed, since threads may still use its objects while the process exits.
template <class T>
std::unordered_map<uint32_t, std::shared_ptr<T>>& Numbered() {
  thread_local auto* objects = new std::unordered_map<uint32_t, std::shared_ptr<T>>();
  return *objects;
}

// A handle that is only a number, which costs the garbage collector nothing. JavaScript must close it.
template <class T>
uint32_t Number(std::shared_ptr<T> object) {
  constexpr uint32_t kSmallIntegers = 1U << 30;
  thread_local uint32_t last = 0;
  do {
    last = (last + 1) % kSmallIntegers;
  } while (!Numbered<T>().try_emplace(last, object).second);
  return last;
}

inline uint32_t NumberIn(Napi::Value value) { return value.As<Napi::Number>().Uint32Value(); }

template <class T>
std::shared_ptr<T>& OwnerIn(Napi::Value value) {
  const auto handle = value.As<Napi::External<std::shared_ptr<T>>>();
  if (!value.IsExternal() || !handle.CheckTypeTag(TagOf<T>())) throw Error(ErrorKind::kInternal, "Wrong native handle");
  return *handle.Data();
}

template <class T>
std::shared_ptr<T> Unwrap(Napi::Value value) {
  std::shared_ptr<T> object;
  if (!value.IsNumber()) {
    object = OwnerIn<T>(value);
  } else if (const auto found = Numbered<T>().find(NumberIn(value)); found != Numbered<T>().end()) {
    object = found->second;
  }
  if (!object) throw Error(ErrorKind::kUnavailable, "The backend is shutting down");
  return object;
}

// Gives up the handle's share now, instead of at some later garbage collection.
template <class T>
void Close(Napi::Value value) {
  if (value.IsNumber()) {
    Numbered<T>().erase(NumberIn(value));
  } else {
    OwnerIn<T>(value).reset();
  }
}

template <class T>
struct Loans {
  static Loans& Open() {
    static auto* loans = new Loans();
    return *loans;
  }

  std::mutex mutex;
  std::unordered_map<uint32_t, std::shared_ptr<T>> objects;
  uint32_t last = 0;
};

// A handle belongs to one JavaScript thread. This gives a number for another, which must `Borrow` it exactly once.
template <class T>
uint32_t Lend(Napi::Value handle) {
  auto object = Unwrap<T>(handle);
  auto& loans = Loans<T>::Open();
  const std::lock_guard lock(loans.mutex);
  loans.objects.emplace(++loans.last, std::move(object));
  return loans.last;
}

template <class T>
std::shared_ptr<T> Borrow(Napi::Value loan) {
  const uint32_t number = NumberIn(loan);
  auto& loans = Loans<T>::Open();
  const std::lock_guard lock(loans.mutex);
  auto entry = loans.objects.extract(number);
  if (!entry) throw Error(ErrorKind::kInternal, "Nothing is lent under that number");
  return std::move(entry.mapped());
}

}  // namespace bulkhead::binding
