#include "binding/errors.h"

#include <algorithm>
#include <array>
#include <new>
#include <string_view>

#include "binding/exports.h"

namespace bulkhead::binding {
namespace {

using Code = std::pair<ErrorKind, std::string_view>;
constexpr std::array kCodes = {
    Code{ErrorKind::kCancelled, "CANCELLED"},
    Code{ErrorKind::kMemoryLimit, "MEMORY_LIMIT"},
    Code{ErrorKind::kLimitExceeded, "LIMIT_EXCEEDED"},
    Code{ErrorKind::kOutOfRange, "OUT_OF_RANGE"},
    Code{ErrorKind::kBadData, "BAD_DATA"},
    Code{ErrorKind::kBadValue, "BAD_VALUE"},
    Code{ErrorKind::kStorage, "STORAGE"},
    Code{ErrorKind::kInvalid, "INVALID"},
    Code{ErrorKind::kNotSupported, "NOT_SUPPORTED"},
    Code{ErrorKind::kUnavailable, "UNAVAILABLE"},
    Code{ErrorKind::kTimeout, "TIMEOUT"},
    Code{ErrorKind::kInternal, "INTERNAL"},
    Code{ErrorKind::kDuckdb, "DUCKDB"},
};

Napi::Error NewError(Napi::Env env, ErrorKind kind, const char* message) {
  const auto* code = std::find_if(kCodes.begin(), kCodes.end(), [&](const Code& each) { return each.first == kind; });
  const auto* factory = env.GetInstanceData<Napi::FunctionReference>();
  return {env, factory->Call({Napi::String::New(env, code->second.data()), Napi::String::New(env, message)})};
}

Napi::Value SetErrorFactory(const Napi::CallbackInfo& info) {
  info.Env().SetInstanceData(new Napi::FunctionReference(Napi::Persistent(info[0].As<Napi::Function>())));
  return info.Env().Undefined();
}

const Exports kExports{{"setErrorFactory", SetErrorFactory}};

}  // namespace

Napi::Error ToJs(Napi::Env env, const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Napi::Error& error) {
    return error;
  } catch (const Error& error) {
    return NewError(env, error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    return NewError(env, ErrorKind::kMemoryLimit, "The system refused memory");
  } catch (const std::exception& error) {
    return NewError(env, ErrorKind::kInternal, error.what());
  }
}

Error ErrorFromJs(Napi::Value error) {
  const auto object = error.As<Napi::Object>();
  const std::string name = object.Get("code").ToString();
  const auto* code = std::find_if(kCodes.begin(), kCodes.end(), [&](const Code& each) { return each.second == name; });
  return {code == kCodes.end() ? ErrorKind::kInternal : code->first, object.Get("message").ToString()};
}

}  // namespace bulkhead::binding
