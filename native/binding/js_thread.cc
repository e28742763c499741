#include "binding/js_thread.h"

#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

namespace bulkhead::binding {
namespace {

void RunTask(napi_env env, napi_value callback, void* /*context*/, void* data) {
  const std::unique_ptr<JsThread::Task> task(static_cast<JsThread::Task*>(data));
  if (env == nullptr) return;
  try {
    (*task)(env, Napi::Function(env, callback));
  } catch (const Napi::Error& error) {
    napi_fatal_exception(env, error.Value());
  }
}

}  // namespace

// Node frees the function when its environment ends, whoever still holds it, so every use checks that it has not.
struct JsThread::Link {
  std::mutex mutex;
  napi_threadsafe_function function = nullptr;
};

JsThread::JsThread(Napi::Env env, Napi::Function callback, Loop loop) : link_(std::make_shared<Link>()) {
  const auto sever = [](napi_env, void* data, void*) {
    const std::unique_ptr<std::shared_ptr<Link>> link(static_cast<std::shared_ptr<Link>*>(data));
    const std::lock_guard lock((*link)->mutex);
    (*link)->function = nullptr;
  };
  NAPI_THROW_IF_FAILED_VOID(
      env, napi_create_threadsafe_function(env, callback, nullptr, Napi::String::New(env, "bulkhead"), 0, 1,
                                           new std::shared_ptr(link_), sever, nullptr, RunTask, &link_->function));
  if (loop == Loop::kMayExit) napi_unref_threadsafe_function(env, link_->function);
}

JsThread::~JsThread() {
  const std::lock_guard lock(link_->mutex);
  if (link_->function != nullptr) napi_release_threadsafe_function(link_->function, napi_tsfn_release);
}

void JsThread::Post(Task task) const {
  auto owned = std::make_unique<Task>(std::move(task));
  const std::lock_guard lock(link_->mutex);
  if (link_->function == nullptr) return;
  if (napi_call_threadsafe_function(link_->function, owned.get(), napi_tsfn_nonblocking) == napi_ok) {
    std::ignore = owned.release();
  } else {
    link_->function = nullptr;
  }
}

}  // namespace bulkhead::binding
