// src/fe's side is write/check-values.ts.
#include <napi.h>

#include <memory>

#include "binding/exports.h"
#include "binding/handle.h"
#include "binding/load_messages.h"
#include "binding/values.h"
#include "load/text/check_values.h"
#include "memory/ledger.h"

namespace bulkhead::binding {
namespace {

Napi::Value OpenSink(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(), std::make_shared<load::SinkSpec>(ToSinkSpec(info[0])));
}

Napi::Value CheckValues(const Napi::CallbackInfo& info) {
  const auto memory = std::make_shared<LedgerAccount>("the frontend", nullptr, SIZE_MAX);
  load::CheckValues(*Unwrap<load::SinkSpec>(info[0]), ToText(info[1]), memory);
  return info.Env().Undefined();
}

const Exports kExports{{"openSink", OpenSink}, {"checkValues", CheckValues}};

}  // namespace
}  // namespace bulkhead::binding
