#include "binding/fragment_load.h"

#include <tuple>
#include <utility>
#include <variant>

#include "binding/decompressed.h"
#include "binding/exports.h"
#include "binding/handle.h"
#include "binding/load_messages.h"
#include "binding/values.h"
#include "load/table_writer.h"

namespace bulkhead::binding {
namespace {

Napi::Value OpenLoad(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(), std::make_shared<FragmentLoad>(info[0]));
}

Napi::Value AnswerLoad(const Napi::CallbackInfo& info) {
  const auto pieces = ToVector(info[2], [](Napi::Value piece) { return piece.As<Napi::Buffer<char>>(); });
  size_t size = 0;
  for (const auto& piece : pieces) size += piece.Length();
  std::string bytes;
  bytes.reserve(size);
  for (const auto& piece : pieces) {
    bytes.append(piece.Data(), piece.Length());
    // Left to the garbage collector, they would cost a full collection for every few dozen megabytes.
    Napi::ArrayBuffer owner = piece.ArrayBuffer();
    if (piece.Length() == owner.ByteLength()) std::ignore = napi_detach_arraybuffer(info.Env(), owner);
  }
  Unwrap<FragmentLoad>(info[0])->Answer(ToUint64(info[1]), std::move(bytes));
  return info.Env().Undefined();
}

Napi::Value CloseLoad(const Napi::CallbackInfo& info) {
  Close<FragmentLoad>(info[0]);
  return info.Env().Undefined();
}

const Exports kExports{{"openLoad", OpenLoad}, {"answerLoad", AnswerLoad}, {"closeLoad", CloseLoad}};

}  // namespace

class FragmentLoad::RemoteFile final : public load::ByteSource {
 public:
  RemoteFile(FragmentLoad& load, uint32_t table, uint32_t file, Query& query)
      : load_(load), query_(query), id_(++load.last_id_), table_(table), file_(file) {}

  size_t Read(std::span<char> into) override {
    if (used_ == piece_.size() && !ended_) {
      piece_ = load_.Ask(query_, [id = id_, table = table_, file = file_](Napi::Object event) {
        event.Set("reader", id);
        event.Set("table", table);
        event.Set("file", file);
      });
      used_ = 0;
      ended_ = piece_.empty();
    }
    const size_t count = piece_.copy(into.data(), into.size(), used_);
    used_ += count;
    return count;
  }

 private:
  FragmentLoad& load_;
  Query& query_;
  uint64_t id_;
  uint32_t table_;
  uint32_t file_;
  std::string piece_;
  size_t used_ = 0;
  bool ended_ = false;
};

FragmentLoad::FragmentLoad(Napi::Value setup)
    : listener_(setup.Env(), Field(setup, "listener").As<Napi::Function>()),
      writers_(Unwrap<duck::InstancePool>(Field(setup, "writers"))),
      path_prefix_(ToText(Field(setup, "pathPrefix"))) {
  if (const Napi::Value sink = Field(setup, "sink"); !sink.IsUndefined()) sink_ = ToSinkSpec(sink);
  for (const Napi::Value table : ToVector(Field(setup, "tables"), [](Napi::Value item) { return item; })) {
    tables_[ToUint32(Field(table, "index"))] = {.format = ToTextFormat(Field(table, "format")),
                                                .columns = ToVector(Field(table, "columns"), ToColumn),
                                                .names = ToVector(Field(table, "names"), ToText),
                                                .max_rows = ToUint64(Field(table, "maxRows"))};
  }
}

load::OpenTextFile FragmentLoad::Opener(uint32_t table, Query& query) {
  return [this, table, &query](uint32_t file) {
    const load::TextTable& text = tables_.at(table);
    return Decompressed(std::make_unique<RemoteFile>(*this, table, file, query), text.format.compression,
                        text.names[file], query);
  };
}

std::unique_ptr<Stream> FragmentLoad::OpenScan(const plan::Scan& scan, Query& query) {
  if (!tables_.contains(scan.table)) return nullptr;
  return load::OpenTextStream(tables_.at(scan.table), scan, Opener(scan.table, query), query);
}

void FragmentLoad::Write(Stream& rows, Query& query) {
  if (!sink_) throw Error(ErrorKind::kInternal, "The fragment has no sink");
  const auto take = [&](load::LocalFile file) {
    Ask(query, [file = std::move(file)](Napi::Object event) {
      event.Set("path", file.path);
      event.Set("rowGroups", RowGroupsToJs(event.Env(), file.row_groups));
      event.Set("partitionKey", LiteralsToJs(event.Env(), file.partition_key));
    });
  };
  const load::RowCounts counts = load::WriteTable(rows, *sink_, {*writers_, path_prefix_, take}, query);
  Ask(query, [counts](Napi::Object event) { event.Set("counts", CountsToJs(event.Env(), counts)); });
}

std::string FragmentLoad::Ask(Query& query, std::function<void(Napi::Object)> describe) {
  const uint64_t request = ++last_id_;
  listener_.Post([request, describe = std::move(describe)](Napi::Env env, Napi::Function listener) {
    auto event = Napi::Object::New(env);
    event.Set("request", request);
    describe(event);
    listener.Call({event});
  });
  std::unique_lock lock(mutex_);
  query.Wait(lock, answered_, [&] { return answers_.contains(request); });
  return std::move(answers_.extract(request).mapped());
}

void FragmentLoad::Answer(uint64_t request, std::string bytes) {
  const std::lock_guard lock(mutex_);
  answers_[request] = std::move(bytes);
  answered_.notify_all();
}

}  // namespace bulkhead::binding
