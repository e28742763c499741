#pragma once

#include <napi.h>

#include <initializer_list>
#include <utility>

namespace bulkhead::binding {

// Adds functions to the addon. Each binding file defines one at namespace scope:
//   const Exports kExports{{"createThing", CreateThing}, {"closeThing", CloseThing}};
// A bulkhead::Error thrown by a function reaches JavaScript as ToJs makes it.
class Exports {
 public:
  using Function = Napi::Value (*)(const Napi::CallbackInfo&);
  Exports(std::initializer_list<std::pair<const char*, Function>> functions);
};

}  // namespace bulkhead::binding
