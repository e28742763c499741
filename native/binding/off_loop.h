#pragma once

#include <napi.h>

#include <functional>
#include <utility>

namespace bulkhead::binding {

// Runs `chore`, which must not throw, on one of Node's pool threads. Nobody hears of its end.
inline void RunOffLoop(Napi::Env env, std::function<void()> chore) {
  struct Worker final : Napi::AsyncWorker {
    Worker(Napi::Env env, std::function<void()> chore) : AsyncWorker(env), chore(std::move(chore)) {}
    void Execute() override { std::exchange(chore, nullptr)(); }

    std::function<void()> chore;
  };
  // Node deletes it once it has ended.
  (new Worker(env, std::move(chore)))->Queue();
}

}  // namespace bulkhead::binding
