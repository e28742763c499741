#pragma once

#include <napi.h>

#include <exception>

#include "common/error.h"

namespace bulkhead::binding {

// A BulkheadError (src/common/errors.ts) for any C++ exception. A JavaScript exception is passed through.
Napi::Error ToJs(Napi::Env env, const std::exception_ptr& failure);

// From a BulkheadError, whose code survives the way back through ToJs if ErrorKind has it.
Error ErrorFromJs(Napi::Value error);

}  // namespace bulkhead::binding
