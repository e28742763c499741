#include <algorithm>

#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/handle.h"
#include "binding/plan/plan_reader.h"
#include "binding/running_fragment.h"
#include "binding/values.h"
#include "host/crashes.h"

namespace bulkhead::binding {
namespace {

Napi::Value CreateFragmentListener(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(),
              std::make_shared<JsThread>(info.Env(), info[0].As<Napi::Function>(), JsThread::Loop::kMayExit));
}

Napi::Value KeepPlan(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(), std::make_shared<Fragment>(ToFragment(info[0])));
}

Napi::Value KeepSetup(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(), std::make_shared<FragmentSetup>(info[0]));
}

Napi::Value StartFragment(const Napi::CallbackInfo& info) {
  const auto fragment = std::make_shared<RunningFragment>(info);
  const uint32_t id = Number(fragment);
  fragment->Start(id);
  return Napi::Number::New(info.Env(), id);
}

Napi::Value LendFragment(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), Lend<RunningFragment>(info[0]));
}

Napi::Value BorrowFragment(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), Number(Borrow<RunningFragment>(info[0])));
}

Napi::Value TapRows(const Napi::CallbackInfo& info) {
  Unwrap<RunningFragment>(info[0])->Tap(Unwrap<JsThread>(info[1]), NumberIn(info[0]));
  return info.Env().Undefined();
}

Napi::Value AcknowledgeRows(const Napi::CallbackInfo& info) {
  Unwrap<RunningFragment>(info[0])->outbox().Acknowledge();
  return info.Env().Undefined();
}

Napi::Value PushRows(const Napi::CallbackInfo& info) {
  const auto fragment = Unwrap<RunningFragment>(info[0]);
  const auto data = Field(info[2], "data").As<Napi::Buffer<char>>();
  Piece piece{Array<char>(fragment->query().memory(), data.Length()), ToUint32(Field(info[2], "rowCount"))};
  std::copy_n(data.Data(), data.Length(), piece.data.data());
  return Napi::Boolean::New(info.Env(), fragment->inbox(ToUint32(info[1])).Push(std::move(piece)));
}

Napi::Value IsExchangeFull(const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), Unwrap<RunningFragment>(info[0])->inbox(ToUint32(info[1])).paused());
}

Napi::Value EndExchange(const Napi::CallbackInfo& info) {
  Unwrap<RunningFragment>(info[0])->inbox(ToUint32(info[1])).End();
  return info.Env().Undefined();
}

Napi::Value CancelFragment(const Napi::CallbackInfo& info) {
  Unwrap<RunningFragment>(info[0])->query().Cancel(ErrorFromJs(info[1]));
  return info.Env().Undefined();
}

Napi::Value FragmentUsage(const Napi::CallbackInfo& info) {
  const auto usage = Napi::Object::New(info.Env());
  Unwrap<RunningFragment>(info[0])->DescribeProgress(usage);
  return usage;
}

Napi::Value CloseFragment(const Napi::CallbackInfo& info) {
  Close<RunningFragment>(info[0]);
  return info.Env().Undefined();
}

Napi::Value ReportCrashes(const Napi::CallbackInfo& info) {
  host::ReportCrashes();
  return info.Env().Undefined();
}

Napi::Value FragmentCrashed(const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), &Unwrap<RunningFragment>(info[0])->query() == host::CrashedWork());
}

const Exports kExports{{"createFragmentListener", CreateFragmentListener},
                       {"keepPlan", KeepPlan},
                       {"keepSetup", KeepSetup},
                       {"startFragment", StartFragment},
                       {"lendFragment", LendFragment},
                       {"borrowFragment", BorrowFragment},
                       {"tapRows", TapRows},
                       {"acknowledgeRows", AcknowledgeRows},
                       {"pushRows", PushRows},
                       {"isExchangeFull", IsExchangeFull},
                       {"endExchange", EndExchange},
                       {"cancelFragment", CancelFragment},
                       {"closeFragment", CloseFragment},
                       {"fragmentUsage", FragmentUsage},
                       {"reportCrashes", ReportCrashes},
                       {"fragmentCrashed", FragmentCrashed}};

}  // namespace
}  // namespace bulkhead::binding
