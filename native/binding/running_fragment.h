#pragma once

#include <napi.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binding/fragment_load.h"
#include "binding/js_thread.h"
#include "cache/table_scans.h"
#include "exec/parameters.h"
#include "exec/profile.h"
#include "fragment/fragment.h"
#include "fragment/inbox.h"
#include "fragment/outbox.h"
#include "scheduler/query.h"

namespace bulkhead::binding {

// What the runs of a kept plan have in common, as src/be/engine/native-fragment.ts gives it.
struct FragmentSetup {
  explicit FragmentSetup(Napi::Value setup);

  std::shared_ptr<const JsThread> listener;
  std::string group;
  QueryLimits limits;
  std::shared_ptr<const Fragment> plan;
  // Without the tables' numbers of rows.
  plan::Inputs inputs;
  Output output;
  std::optional<Profile::Kind> profile;
  bool offers_parcel;
};

// A fragment between the event loop and its query's threads. src/be/engine/native-fragment.ts is the other side.
class RunningFragment final : public SourceFactory,
                              public Parameters,
                              public std::enable_shared_from_this<RunningFragment> {
 public:
  // From the arguments of `startFragment`.
  explicit RunningFragment(const Napi::CallbackInfo& arguments);

  // Runs the fragment, and then tells the listener that it is done.
  void Start(uint32_t id);

  // Tells another listener, under its own id, of the rows that follow a `parcel` event, and then that they have ended.
  void Tap(const std::shared_ptr<const JsThread>& listener, uint32_t id);

  // Sets the fields of a FragmentUsage.
  void DescribeProgress(Napi::Object usage) const;

  [[nodiscard]] Query& query() const { return *query_; }
  [[nodiscard]] Outbox& outbox() { return outbox_; }
  [[nodiscard]] Inbox& inbox(uint32_t exchange);

  std::unique_ptr<RowGroupSource> OpenScan(const plan::Scan& scan) override { return scans_->Open(scan, *query_); }
  std::unique_ptr<Stream> OpenPlainScan(const plan::Scan& scan) override;
  std::unique_ptr<RowGroupSource> OpenExchange(uint32_t exchange) override { return inbox(exchange).Open(*query_); }

 private:
  // Calls the listener with its id and `{kind, ...}`, whose other fields `describe` sets on the JavaScript thread.
  void Tell(const char* kind, std::function<void(Napi::Object event)> describe);
  void TellTo(const JsThread& listener, uint32_t id, const char* kind, std::function<void(Napi::Object)> describe);
  bool Deliver(const Piece& piece);
  void TellEnd(Napi::Function listener, const std::exception_ptr& failure);
  void Run();

  uint32_t id_ = 0;
  uint32_t delivered_ = 0;
  const std::shared_ptr<const FragmentSetup> setup_;
  plan::Inputs inputs_;
  const std::shared_ptr<cache::TableScans> scans_;
  // Null unless the fragment reads text files or has a sink.
  const std::shared_ptr<FragmentLoad> load_;
  const std::shared_ptr<Query> query_;
  std::optional<Profile> profile_;
  Outbox outbox_;
  std::vector<std::unique_ptr<Inbox>> inboxes_;
};

}  // namespace bulkhead::binding
