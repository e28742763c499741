#pragma once

#include <napi.h>

#include <functional>
#include <memory>

namespace bulkhead::binding {

// The way from native threads to the event loop. Create it on the JavaScript thread; use and destroy it on any.
class JsThread {
 public:
  // Must capture no JavaScript value or reference: it is dropped unrun if the process is exiting.
  using Task = std::function<void(Napi::Env, Napi::Function callback)>;
  enum class Loop { kKeepAlive, kMayExit };

  // Tasks are given `callback`, which may be empty.
  JsThread(Napi::Env env, Napi::Function callback, Loop loop = Loop::kKeepAlive);
  JsThread(const JsThread&) = delete;
  JsThread& operator=(const JsThread&) = delete;
  // Tasks already posted still run.
  ~JsThread();

  // Never blocks. Tasks run in the order posted.
  void Post(Task task) const;

 private:
  class Mailbox;
  const std::shared_ptr<Mailbox> mailbox_;
  // 1 if it keeps the loop alive.
  const int keeps_;
  napi_ref callback_ = nullptr;
};

}  // namespace bulkhead::binding
