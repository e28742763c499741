#pragma once

#include <napi.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

#include "binding/js_thread.h"
#include "cache/supply.h"

namespace bulkhead::binding {

// Queues what scans have to say for TypeScript, which takes it in batches.
class JsSupplier final : public cache::Supplier {
 public:
  // `wake` is called, with no arguments, after an event has entered an empty queue.
  explicit JsSupplier(Napi::Function wake);

  void Ask(uint64_t reader, cache::Want want) override;
  void Finish(uint64_t reader, uint64_t want_id, std::vector<cache::Outcome> outcomes) override;

  // These two are for the JavaScript thread. ScanEvent and Supply in src/be/engine/cache-addon.ts give the shapes.
  Napi::Array TakeEvents(Napi::Env env);
  [[nodiscard]] cache::Supply ToSupply(Napi::Value supply) const;

 private:
  struct Finished {
    uint64_t want_id = 0;
    std::vector<cache::Outcome> outcomes;
  };
  struct Event {
    uint64_t reader = 0;
    std::variant<cache::Want, Finished> what;
  };

  void Push(Event event);
  [[nodiscard]] cache::Bytes Borrow(Napi::Value buffers) const;

  const std::shared_ptr<JsThread> js_;
  std::mutex mutex_;
  std::vector<Event> events_;
};

}  // namespace bulkhead::binding
