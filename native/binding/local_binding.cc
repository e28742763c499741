// src/fe's side is local-engine.ts.
#include <napi.h>

#include <utility>

#include "binding/errors.h"
#include "binding/exports.h"
#include "binding/load_messages.h"
#include "binding/plan/plan_reader.h"
#include "binding/values.h"
#include "fragment/local_run.h"
#include "host/thread_control.h"
#include "load/text/text_file.h"
#include "load/text/text_scan.h"

namespace bulkhead::binding {
namespace {

// As Value in src/common/types.ts.
Napi::Value ToValue(Napi::Env env, const plan::Literal& value, Type type) {
  if (const auto* real = std::get_if<double>(&value)) return Napi::Number::New(env, *real);
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (type.kind == TypeKind::kString) return Napi::String::New(env, *text);
    return Napi::Buffer<char>::Copy(env, text->data(), text->size());
  }
  const auto* exact = std::get_if<Int128>(&value);
  if (exact == nullptr) return env.Null();
  const UInt128 magnitude = *exact < 0 ? -static_cast<UInt128>(*exact) : static_cast<UInt128>(*exact);
  const std::array words{static_cast<uint64_t>(magnitude), static_cast<uint64_t>(magnitude >> 64)};
  return Napi::BigInt::New(env, *exact < 0 ? 1 : 0, words.size(), words.data());
}

Napi::Value ToValues(Napi::Env env, const std::vector<std::vector<plan::Literal>>& rows, const Fragment& fragment) {
  auto list = Napi::Array::New(env, rows.size());
  for (uint32_t row = 0; row < rows.size(); ++row) {
    auto values = Napi::Array::New(env, fragment.result_types.size());
    for (uint32_t column = 0; column < fragment.result_types.size(); ++column) {
      values.Set(column, ToValue(env, rows[row][column], fragment.result_types[column]));
    }
    list.Set(row, values);
  }
  return list;
}

// As the Rows of fragment.proto. A hundred pieces would take long to copy, but only a full collection frees lent ones.
Napi::Value ToBatches(Napi::Env env, std::vector<Piece>& pieces, const Fragment& /*fragment*/) {
  auto list = Napi::Array::New(env);
  for (Piece& piece : pieces) {
    auto rows = Napi::Object::New(env);
    rows.Set("rowCount", piece.rows);
    rows.Set("nextSequenceId", piece.next_sequence_id);
    if (pieces.size() <= kWindowBytes / kPieceBytes) {
      rows.Set("data", Napi::Buffer<char>::Copy(env, piece.data.data(), piece.data.size()));
    } else {
      const auto owner = std::make_shared<Piece>(std::move(piece));
      rows.Set("data",
               Napi::Buffer<char>::New(env, owner->data.data(), owner->data.size(), [owner](Napi::Env, char*) {}));
    }
    list.Set(list.Length(), rows);
  }
  return list;
}

Fragment WithTables(Napi::Value message) {
  Fragment fragment = ToFragment(message);
  fragment.inputs.tables = ToVector(Field(message, "tables"), [](Napi::Value table) {
    return plan::TableInfo{ToColumnInfos(Field(table, "columns")), ToUint64(Field(table, "rows"))};
  });
  return fragment;
}

void YieldToEventLoop() {
  thread_local bool yields = false;
  if (!std::exchange(yields, true)) host::MakeThisThreadYield(/*nice=*/false);
}

// Runs a fragment on one of Node's pool threads. Its promise gives undefined if a limit was passed.
template <class Run, class Describe>
class LocalRun final : public Napi::AsyncWorker {
 public:
  LocalRun(Napi::Value fragment, Run run, Describe describe)
      : AsyncWorker(fragment.Env()),
        deferred_(fragment.Env()),
        fragment_(WithTables(fragment)),
        run_(std::move(run)),
        describe_(describe) {}
  [[nodiscard]] Napi::Promise promise() const { return deferred_.Promise(); }

 private:
  void Execute() override {
    YieldToEventLoop();
    try {
      result_ = run_(fragment_);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  void OnOK() override {
    if (failure_) return deferred_.Reject(ToJs(Env(), failure_).Value());
    deferred_.Resolve(result_ ? describe_(Env(), *result_, fragment_) : Env().Undefined());
  }

  const Napi::Promise::Deferred deferred_;
  const Fragment fragment_;
  const Run run_;
  const Describe describe_;
  std::invoke_result_t<Run, const Fragment&> result_;
  std::exception_ptr failure_;
};

template <class Run, class Describe>
Napi::Value Queue(Napi::Value fragment, Run run, Describe describe) {
  // Node deletes it once it has ended.
  auto* worker = new LocalRun<Run, Describe>(fragment, std::move(run), describe);
  worker->Queue();
  return worker->promise();
}

LocalLimits ToLocalLimits(Napi::Value limits) {
  return {
      .time = std::chrono::milliseconds(ToUint64(Field(limits, "timeMs"))),
      .memory_bytes = ToUint64(Field(limits, "memoryBytes")),
      .values = ToUint64(Field(limits, "values")),
      .string_bytes = ToUint64(Field(limits, "stringBytes")),
  };
}

struct LocalTable {
  load::TextTable text;
  std::string contents;
};

LocalTable ToLocalTable(Napi::Value table) {
  const Napi::Value external = Field(table, "external");
  return {{.format = ToTextFormat(Field(external, "text")),
           .columns = ToVector(Field(table, "columns"), ToColumn),
           .names = {ToText(Field(table, "name"))},
           .max_rows = ToUint64(Field(table, "rows"))},
          ToBytes(Field(external, "contents"))};
}

Napi::Value RunOnPool(const Napi::CallbackInfo& info) {
  const LocalLimits limits = ToLocalLimits(info[1]);
  return Queue(
      info[0], [limits](const Fragment& fragment) { return RunLocally(fragment, limits); }, ToValues);
}

Napi::Value AnswerOnPool(const Napi::CallbackInfo& info) {
  auto answer = [limits = ToLocalLimits(info[1]), tables = ToVector(Field(info[0], "tables"), ToLocalTable),
                 output = ToOutput(Field(info[0], "output")),
                 first_id =
                     static_cast<uint8_t>(ToUint32(Field(info[0], "firstSequenceId")))](const Fragment& fragment) {
    const auto open = [&](const plan::Scan& scan, WorkContext& context) {
      const LocalTable& table = tables.at(scan.table);
      const auto read = [&table](uint32_t /*file*/) { return std::make_unique<load::HeldBytes>(table.contents); };
      return load::OpenTextStream(table.text, scan, read, context);
    };
    return AnswerLocally(fragment, open, output, first_id, limits);
  };
  return Queue(info[0], std::move(answer), ToBatches);
}

Napi::Value MakeThreadPatient(const Napi::CallbackInfo& info) {
  host::MakeThreadPatient(info[0].As<Napi::Number>().Int32Value(), info[1].As<Napi::Number>().Int32Value());
  return info.Env().Undefined();
}

Napi::Value MakeThreadPrompt(const Napi::CallbackInfo& info) {
  host::MakeThreadPrompt(info[0].As<Napi::Number>().Int32Value(), info[1].As<Napi::Number>().Int32Value());
  return info.Env().Undefined();
}

Napi::Value DemoteThread(const Napi::CallbackInfo& info) {
  host::DemoteThread(info[0].As<Napi::Number>().Int32Value());
  return info.Env().Undefined();
}

const Exports kExports{{"runLocally", RunOnPool},
                       {"answerLocally", AnswerOnPool},
                       {"makeThreadPatient", MakeThreadPatient},
                       {"makeThreadPrompt", MakeThreadPrompt},
                       {"demoteThread", DemoteThread}};

}  // namespace
}  // namespace bulkhead::binding
