#include "binding/exports.h"

#include <vector>

#include "binding/errors.h"

namespace bulkhead::binding {
namespace {

auto& Registered() {
  static std::vector<std::pair<const char*, Exports::Function>> functions;
  return functions;
}

Napi::Object Initialize(Napi::Env env, Napi::Object exports) {
  for (const auto& [name, function] : Registered()) {
    const auto guarded = [call = function](const Napi::CallbackInfo& info) {
      try {
        return call(info);
      } catch (...) {
        throw ToJs(info.Env(), std::current_exception());
      }
    };
    exports.Set(name, Napi::Function::New(env, guarded, name));
  }
  return exports;
}

}  // namespace

Exports::Exports(std::initializer_list<std::pair<const char*, Function>> functions) {
  Registered().insert(Registered().end(), functions);
}

NODE_API_MODULE(bulkhead, Initialize)

}  // namespace bulkhead::binding
