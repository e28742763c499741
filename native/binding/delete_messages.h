#pragma once

#include <napi.h>

#include <optional>

#include "load/row_deleter.h"

namespace bulkhead::binding {

std::optional<load::DeleteSpec> ToDeleteSpec(Napi::Value deletes);
Napi::Value DeletesToJs(Napi::Env env, const load::DeletedRows& piece);

}  // namespace bulkhead::binding
