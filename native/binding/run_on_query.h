#pragma once

#include <napi.h>

#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "binding/errors.h"
#include "binding/js_thread.h"
#include "scheduler/query.h"

namespace bulkhead::binding {

// Runs `work()` on the query's threads. The promise gets `to_js(env, result)`, or the query's error.
// Both must be copyable, and capture no JavaScript value.
template <class Work, class ToValue>
Napi::Promise RunOnQuery(Napi::Env env, Query& query, Work work, ToValue to_js) {
  const auto deferred = Napi::Promise::Deferred::New(env);
  const auto js = std::make_shared<JsThread>(env, Napi::Function());
  const auto result = std::make_shared<std::optional<std::invoke_result_t<Work&>>>();
  query.Run([result, work = std::move(work)]() mutable { result->emplace(work()); },
            [=](const std::exception_ptr& failure) {
              js->Post([deferred, result, to_js, failure](Napi::Env env, Napi::Function) {
                try {
                  if (failure) std::rethrow_exception(failure);
                  deferred.Resolve(to_js(env, std::move(**result)));
                } catch (...) {
                  deferred.Reject(ToJs(env, std::current_exception()).Value());
                }
              });
            });
  return deferred.Promise();
}

}  // namespace bulkhead::binding
