#include "binding/js_thread.h"

#include <uv.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>

namespace bulkhead::binding {

// One for each event loop. Node's own thread-safe functions wake the loop while they hold a mutex that it then needs,
// so it would wait for as long as the kernel keeps a thread of low priority off the CPU. Here it waits for nobody.
class JsThread::Mailbox {
 public:
  using Letter = std::function<void(Napi::Env)>;

  static std::shared_ptr<Mailbox> Of(Napi::Env env) {
    thread_local std::shared_ptr<Mailbox> own;
    if (!own) {
      own = std::make_shared<Mailbox>(env);
      env.AddCleanupHook([mailbox = own] { mailbox->Close(); });
    }
    return own;
  }

  explicit Mailbox(Napi::Env env) : env_(env), bell_(new uv_async_t{}) {
    uv_loop_t* loop = nullptr;
    napi_get_uv_event_loop(env, &loop);
    napi_async_init(env, Napi::Object::New(env), Napi::String::New(env, "bulkhead"), &context_);
    uv_async_init(loop, bell_, [](uv_async_t* bell) { static_cast<Mailbox*>(bell->data)->RunLetters(); });
    bell_->data = this;
    uv_unref(handle());
  }

  // From any thread.
  void Post(Letter letter) {
    const std::shared_lock open(closing_);
    if (bell_ == nullptr) return;
    auto* posted = new Posted{std::move(letter), newest_.load(std::memory_order_relaxed)};
    while (!newest_.compare_exchange_weak(posted->next, posted)) {
    }
    uv_async_send(bell_);
  }

  void KeepLoopAlive(int change) {
    keepers_ += change;
    keepers_ > 0 ? uv_ref(handle()) : uv_unref(handle());
  }

 private:
  struct Posted {
    Letter letter;
    Posted* next;
  };

  [[nodiscard]] uv_handle_t* handle() const { return reinterpret_cast<uv_handle_t*>(bell_); }

  void RunLetters() {
    Posted* oldest = nullptr;
    for (Posted* posted = newest_.exchange(nullptr); posted != nullptr;) {
      oldest = std::exchange(posted, std::exchange(posted->next, oldest));
    }
    const Napi::HandleScope outer_handles(env_);
    // The promises that they settle go on when this ends.
    const Napi::CallbackScope scope(env_, context_);
    while (oldest != nullptr) {
      const std::unique_ptr<Posted> posted(std::exchange(oldest, oldest->next));
      const Napi::HandleScope handles(env_);
      try {
        posted->letter(env_);
      } catch (const Napi::Error& error) {
        napi_fatal_exception(env_, error.Value());
      }
    }
  }

  // What is still posted is left to the end of the process.
  void Close() {
    const std::lock_guard lock(closing_);
    uv_close(handle(), [](uv_handle_t* closed) { delete reinterpret_cast<uv_async_t*>(closed); });
    bell_ = nullptr;
  }

  const Napi::Env env_;
  napi_async_context context_ = nullptr;
  int keepers_ = 0;
  std::atomic<Posted*> newest_ = nullptr;
  std::shared_mutex closing_;
  uv_async_t* bell_;
};

JsThread::JsThread(Napi::Env env, Napi::Function callback, Loop loop)
    : mailbox_(Mailbox::Of(env)), keeps_(loop == Loop::kKeepAlive ? 1 : 0) {
  if (!callback.IsEmpty()) NAPI_THROW_IF_FAILED_VOID(env, napi_create_reference(env, callback, 1, &callback_));
  mailbox_->KeepLoopAlive(keeps_);
}

JsThread::~JsThread() {
  mailbox_->Post([mailbox = mailbox_.get(), callback = callback_, keeps = keeps_](Napi::Env env) {
    if (callback != nullptr) napi_delete_reference(env, callback);
    mailbox->KeepLoopAlive(-keeps);
  });
}

void JsThread::Post(Task task) const {
  mailbox_->Post([task = std::move(task), callback = callback_](Napi::Env env) {
    napi_value function = nullptr;
    if (callback != nullptr) napi_get_reference_value(env, callback, &function);
    task(env, Napi::Function(env, function));
  });
}

}  // namespace bulkhead::binding
