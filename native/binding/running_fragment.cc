#include "binding/running_fragment.h"

#include <chrono>
#include <optional>
#include <utility>

#include "binding/errors.h"
#include "binding/handle.h"
#include "binding/plan/plan_reader.h"
#include "binding/query_usage.h"
#include "binding/values.h"
#include "scheduler/scheduler.h"

namespace bulkhead::binding {
namespace {

// Rows this short travel as a string, which costs far less to make and collect than a buffer of their own.
constexpr size_t kMostTextBytes = 1024;

// The arguments of `startFragment`. They cost far less to read than fields would.
enum Argument : uint8_t { kSetup, kScheduler, kScans, kLoad, kSharedWith, kFirstSequenceId, kParameters, kTableRows };

std::optional<uint8_t> FirstSequenceId(Napi::Value id, Output output) {
  if (output == Output::kBlocks) return std::nullopt;
  return static_cast<uint8_t>(ToUint32(id));
}

std::shared_ptr<const Fragment> PlanOf(Napi::Value plan) {
  return plan.IsExternal() ? Unwrap<Fragment>(plan) : std::make_shared<Fragment>(ToFragment(plan));
}

std::shared_ptr<const FragmentSetup> SetupOf(Napi::Value setup) {
  return setup.IsExternal() ? Unwrap<FragmentSetup>(setup) : std::make_shared<FragmentSetup>(setup);
}

plan::Inputs InputsOf(Napi::Value setup) {
  const auto read_table = [](Napi::Value columns) { return plan::TableInfo{ToColumnInfos(columns), 0}; };
  const auto read_types = [](Napi::Value exchange) { return ToVector(Field(exchange, "types"), ToType); };
  return {ToVector(Field(setup, "columns"), read_table), ToVector(Field(setup, "exchanges"), read_types)};
}

std::optional<Profile::Kind> ToProfile(const std::string& name) {
  if (name == "UNMEASURED") return std::nullopt;
  return name == "EXACT" ? Profile::Kind::kExact : Profile::Kind::kSampled;
}

// The bytes are copied: an external buffer would stay charged until some later garbage collection.
auto WithRows(const Piece& piece) {
  return [&piece](Napi::Object event) {
    auto rows = Napi::Object::New(event.Env());
    rows.Set("data", Napi::Buffer<char>::Copy(event.Env(), piece.data.data(), piece.data.size()));
    rows.Set("rowCount", piece.rows);
    rows.Set("nextSequenceId", piece.next_sequence_id);
    event.Set("rows", rows);
  };
}

void WithNothing(Napi::Object /*event*/) {}

Napi::Array ToOperators(Napi::Env env, const std::vector<OperatorStats>& operators) {
  auto list = Napi::Array::New(env);
  for (const OperatorStats& stats : operators) {
    auto item = Napi::Object::New(env);
    item.Set("rows", stats.rows);
    item.Set("cpuMicros", stats.cpu_micros);
    item.Set("peakMemoryBytes", stats.peak_memory_bytes);
    item.Set("spilledBytes", stats.spilled_bytes);
    list.Set(list.Length(), item);
  }
  return list;
}

}  // namespace

FragmentSetup::FragmentSetup(Napi::Value setup)
    : listener(Unwrap<JsThread>(Field(setup, "listener"))),
      group(ToText(Field(setup, "workloadGroup"))),
      limits(ToQueryLimits(Field(setup, "limits"))),
      plan(PlanOf(Field(setup, "plan"))),
      inputs(InputsOf(setup)),
      output(ToOutput(Field(setup, "output"))),
      profile(ToProfile(ToText(Field(setup, "profile")))),
      offers_parcel(ToBool(Field(setup, "offersParcel"))) {}

RunningFragment::RunningFragment(const Napi::CallbackInfo& arguments)
    : Parameters(ToVector(arguments[kParameters], ToLiteral)),
      setup_(SetupOf(arguments[kSetup])),
      inputs_(setup_->inputs),
      scans_(Unwrap<cache::TableScans>(arguments[kScans])),
      load_(arguments[kLoad].IsUndefined() ? nullptr : Unwrap<FragmentLoad>(arguments[kLoad])),
      query_(Unwrap<Scheduler>(arguments[kScheduler])
                 ->StartQuery(setup_->group, setup_->limits, ToText(arguments[kSharedWith]))),
      outbox_(FirstSequenceId(arguments[kFirstSequenceId], setup_->output),
              [this](const Piece& piece) { return Deliver(piece); }) {
  for (uint32_t table = 0; table < inputs_.tables.size(); ++table) {
    inputs_.tables[table].rows = ToUint64(arguments[kTableRows].As<Napi::Array>().Get(table));
  }
  if (setup_->profile) profile_.emplace(setup_->plan->node_count, *query_, *setup_->profile);
  for (uint32_t exchange = 0; exchange < inputs_.exchanges.size(); ++exchange) {
    inboxes_.push_back(std::make_unique<Inbox>(inputs_.exchanges[exchange], [this, exchange] {
      Tell("room", [exchange](Napi::Object event) { event.Set("exchange", exchange); });
    }));
  }
}

void RunningFragment::Run() {
  scans_->BoundDerivedColumns(inputs_, *query_);
  const auto rows = OpenStream(setup_->plan->root, inputs_, *this, *query_, profile_ ? &*profile_ : nullptr);
  plan::Require(rows->types() == setup_->plan->result_types, "the last node does not give the result types");
  if (load_ && load_->has_sink()) {
    load_->Write(*rows, *query_);
  } else {
    SendRows(*rows, setup_->output, outbox_, *query_);
    outbox_.End();
  }
}

void RunningFragment::Start(uint32_t id) {
  id_ = id;
  query_->Run([this] { Run(); },
              [self = shared_from_this()](const std::exception_ptr& failure) {
                self->setup_->listener->Post(
                    [self, failure](Napi::Env, Napi::Function listener) { self->TellEnd(listener, failure); });
              });
}

bool RunningFragment::Deliver(const Piece& piece) {
  Tell("rows", WithRows(piece));
  if (!setup_->offers_parcel || ++delivered_ < kPiecesBeforeParcel) return true;
  Tell("parcel", WithNothing);
  return false;
}

void RunningFragment::Tap(const std::shared_ptr<const JsThread>& listener, uint32_t id) {
  const auto deliver = [this, listener, id](const Piece& piece) {
    TellTo(*listener, id, "rows", WithRows(piece));
    return true;
  };
  outbox_.Divert(deliver, [this, listener, id] { TellTo(*listener, id, "drained", WithNothing); });
}

void RunningFragment::DescribeProgress(Napi::Object usage) const {
  DescribeUsage(*query_, usage);
  if (profile_) usage.Set("operators", ToOperators(usage.Env(), profile_->Stats()));
}

std::unique_ptr<Stream> RunningFragment::OpenPlainScan(const plan::Scan& scan) {
  return load_ ? load_->OpenScan(scan, *query_) : nullptr;
}

Inbox& RunningFragment::inbox(uint32_t exchange) {
  if (exchange >= inboxes_.size()) throw Error(ErrorKind::kInvalid, "The fragment has no such exchange");
  return *inboxes_[exchange];
}

void RunningFragment::Tell(const char* kind, std::function<void(Napi::Object)> describe) {
  TellTo(*setup_->listener, id_, kind, std::move(describe));
}

void RunningFragment::TellTo(const JsThread& listener, uint32_t id, const char* kind,
                             std::function<void(Napi::Object)> describe) {
  listener.Post(
      [self = shared_from_this(), id, kind, describe = std::move(describe)](Napi::Env env, Napi::Function listen) {
        auto event = Napi::Object::New(env);
        event.Set("kind", kind);
        describe(event);
        listen.Call({Napi::Number::New(env, id), event});
      });
}

// Most of it goes as arguments, which cost far less than fields.
void RunningFragment::TellEnd(Napi::Function listener, const std::exception_ptr& failure) {
  const Napi::Env env = listener.Env();
  std::vector<napi_value> arguments{Napi::Number::New(env, id_), env.Undefined()};
  arguments.reserve(9);
  const auto add = [&](auto number) { arguments.push_back(Napi::Number::New(env, static_cast<double>(number))); };
  if (failure || profile_) {
    const auto rest = Napi::Object::New(env);
    if (failure) rest.Set("error", ToJs(env, failure).Value());
    DescribeProgress(rest);
    arguments[1] = rest;
  }
  add(std::chrono::duration_cast<std::chrono::microseconds>(query_->cpu_time()).count());
  add(query_->peak_memory_bytes());
  add(query_->scanned_rows());
  add(query_->spilled_bytes());
  for (const Piece& piece : outbox_.TakeHeld()) {
    napi_value data = nullptr;
    if (piece.data.size() > kMostTextBytes || piece.data.size() == 0) {
      data = Napi::Buffer<char>::Copy(env, piece.data.data(), piece.data.size());
    } else {
      NAPI_THROW_IF_FAILED_VOID(env, napi_create_string_latin1(env, piece.data.data(), piece.data.size(), &data));
    }
    arguments.push_back(data);
    add(piece.rows);
    add(piece.next_sequence_id);
  }
  listener.Call(arguments);
}

}  // namespace bulkhead::binding
