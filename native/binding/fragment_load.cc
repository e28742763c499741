#include "binding/fragment_load.h"

#include <tuple>
#include <utility>
#include <variant>

#include "binding/checksums.h"
#include "binding/decompressed.h"
#include "binding/delete_messages.h"
#include "binding/export_messages.h"
#include "binding/exports.h"
#include "binding/handle.h"
#include "binding/load_messages.h"
#include "binding/values.h"
#include "common/hash.h"
#include "load/export/export_writer.h"
#include "load/table_writer.h"

namespace bulkhead::binding {
namespace {

Napi::Value OpenLoad(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(), std::make_shared<FragmentLoad>(info[0]));
}

std::vector<Napi::Buffer<char>> ToBuffers(Napi::Value list) {
  return ToVector(list, [](Napi::Value piece) { return piece.As<Napi::Buffer<char>>(); });
}

Napi::Value AnswerLoad(const Napi::CallbackInfo& info) {
  FragmentLoad::LentBytes bytes;
  for (const auto& piece : ToBuffers(info[2])) {
    if (piece.Length() > 0) bytes.emplace_back(piece.Data(), piece.Length());
  }
  Unwrap<FragmentLoad>(info[0])->Answer(ToUint64(info[1]), std::move(bytes));
  for (const auto& used : ToBuffers(info[3])) {
    // Left to the garbage collector, they would cost a full collection for every few dozen megabytes.
    Napi::ArrayBuffer owner = used.ArrayBuffer();
    if (used.Length() == owner.ByteLength()) std::ignore = napi_detach_arraybuffer(info.Env(), owner);
  }
  return info.Env().Undefined();
}

Napi::Value CacheFile(const Napi::CallbackInfo& info) {
  Unwrap<FragmentLoad>(info[0])->Cache(ToUint64(info[1]), ToText(info[2]));
  return info.Env().Undefined();
}

Napi::Value CloseLoad(const Napi::CallbackInfo& info) {
  const bool has_used_folder = Unwrap<FragmentLoad>(info[0])->has_used_folder();
  Close<FragmentLoad>(info[0]);
  return Napi::Boolean::New(info.Env(), has_used_folder);
}

const Exports kExports{
    {"openLoad", OpenLoad}, {"answerLoad", AnswerLoad}, {"cacheFile", CacheFile}, {"closeLoad", CloseLoad}};

std::unique_ptr<load::ByteSource> AsItsBytesSay(std::unique_ptr<load::ByteSource> source, const std::string& name,
                                                WorkContext& context) {
  return Decompressed(std::move(source), load::Compression::kAny, name, context);
}

void SetSource(Napi::Object event, const std::string& path, const std::string& contents) {
  if (path.empty()) {
    event.Set("source", Napi::Buffer<char>::Copy(event.Env(), contents.data(), contents.size()));
  } else {
    event.Set("source", path);
  }
}

}  // namespace

class FragmentLoad::RemoteFile final : public load::ByteSource {
 public:
  RemoteFile(FragmentLoad& load, uint32_t table, uint32_t file, Query& query)
      : load_(load), query_(query), id_(++load.last_id_), table_(table), file_(file) {}

  size_t Read(std::span<char> into) override {
    if (pieces_.empty() && !ended_) {
      pieces_ = load_.Ask(query_, [id = id_, table = table_, file = file_](Napi::Object event) {
        event.Set("reader", id);
        event.Set("table", table);
        event.Set("file", file);
      });
      ended_ = pieces_.empty();
    }
    size_t count = 0;
    while (count < into.size() && !pieces_.empty()) {
      const size_t copied = pieces_.front().copy(into.data() + count, into.size() - count);
      count += copied;
      pieces_.front().remove_prefix(copied);
      if (pieces_.front().empty()) pieces_.pop_front();
    }
    return count;
  }

 private:
  FragmentLoad& load_;
  Query& query_;
  uint64_t id_;
  uint32_t table_;
  uint32_t file_;
  LentBytes pieces_;
  bool ended_ = false;
};

FragmentLoad::FragmentLoad(Napi::Value setup)
    : listener_(setup.Env(), Field(setup, "listener").As<Napi::Function>()), folder_(ToText(Field(setup, "folder"))) {
  if (const Napi::Value caching = Field(setup, "caching"); !caching.IsUndefined()) {
    pool_ = Unwrap<cache::BlockPool>(Field(caching, "pool"));
    group_ = ToText(Field(caching, "group"));
    cached_as_ = ToVector(Field(caching, "keySuffixes"), [](Napi::Value suffix) {
      return cache::StoredColumn{{}, ToText(suffix)};
    });
  }
  if (const Napi::Value sink = Field(setup, "sink"); !sink.IsUndefined()) {
    sink_ = ToSinkSpec(sink);
    deletes_ = ToDeleteSpec(Field(sink, "deletes"));
  }
  if (const Napi::Value sink = Field(setup, "fileSink"); !sink.IsUndefined()) export_ = ToExportSpec(sink);
  for (const Napi::Value table : ToVector(Field(setup, "tables"), [](Napi::Value item) { return item; })) {
    tables_[ToUint32(Field(table, "index"))] = {.format = ToTextFormat(Field(table, "format")),
                                                .columns = ToVector(Field(table, "columns"), ToColumn),
                                                .names = ToVector(Field(table, "names"), ToText),
                                                .max_rows = ToUint64(Field(table, "maxRows")),
                                                .decompress = AsItsBytesSay};
    contents_[ToUint32(Field(table, "index"))] = ToVector(Field(table, "contents"), ToBytes);
  }
}

load::OpenTextFile FragmentLoad::Opener(uint32_t table, Query& query) {
  return [this, table, &query](uint32_t file) {
    const load::TextTable& text = tables_.at(table);
    std::unique_ptr<load::ByteSource> source;
    if (const auto& held = contents_.at(table); held.empty()) {
      source = std::make_unique<RemoteFile>(*this, table, file, query);
    } else {
      source = std::make_unique<load::HeldBytes>(held.at(file));
    }
    return Decompressed(std::move(source), text.format.compression, text.names[file], query);
  };
}

std::unique_ptr<Stream> FragmentLoad::OpenScan(const plan::Scan& scan, Query& query) {
  if (!tables_.contains(scan.table)) return nullptr;
  return load::OpenTextStream(tables_.at(scan.table), scan, Opener(scan.table, query), query);
}

void FragmentLoad::Write(Stream& rows, Query& query) {
  if (export_) return Export(rows, query);
  if (!sink_) throw Error(ErrorKind::kInternal, "The fragment has no sink");
  const auto reserve_ids = [&](uint32_t count, int64_t above) {
    const LentBytes bytes = Ask(query, [=](Napi::Object event) {
      event.Set("count", count);
      event.Set("above", std::to_string(above));
    });
    const std::string_view range = bytes.empty() ? std::string_view() : bytes.front();
    if (range.size() != sizeof(load::IdRange)) throw Error(ErrorKind::kInternal, "No ids were given");
    return LoadUnaligned<load::IdRange>(range.data());
  };
  const load::FileOutput output{{folder_, Crc32, pool_ ? pool_->account() : nullptr},
                                [&](load::LocalFile file) { HandOver(std::move(file), query); },
                                reserve_ids};
  std::optional<load::RowDeleter> deleter;
  if (deletes_) deleter.emplace(rows, *deletes_, query);
  load::RowCounts counts;
  try {
    if (deleter && sink_->columns.empty())
      deleter->Drain();
    else
      counts = load::WriteTable(deleter ? *deleter : rows, *sink_, output, query);
  } catch (...) {
    has_used_folder_ = true;
    throw;
  }
  if (deleter) {
    deleter->Finish([&](load::DeletedRows piece) {
      Ask(query,
          [piece = std::move(piece)](Napi::Object event) { event.Set("deleted", DeletesToJs(event.Env(), piece)); });
    });
  }
  Ask(query, [counts](Napi::Object event) { event.Set("counts", CountsToJs(event.Env(), counts)); });
}

void FragmentLoad::Export(Stream& rows, Query& query) {
  has_used_folder_ = true;
  const auto take = [&](load::ExportedFile file) {
    Ask(query, [file = std::move(file)](Napi::Object event) {
      SetSource(event, file.path, file.contents);
      event.Set("sizeBytes", file.size_bytes);
      event.Set("rowCount", file.rows);
      event.Set("folderValues", LiteralsToJs(event.Env(), file.folder_values));
    });
  };
  load::WriteFiles(rows, *export_, {folder_, Crc32, take}, query);
  Ask(query, [](Napi::Object event) { event.Set("counts", CountsToJs(event.Env(), {})); });
}

void FragmentLoad::HandOver(load::LocalFile file, Query& query) {
  if (!file.path.empty()) has_used_folder_ = true;
  const uint64_t id = ++last_id_;
  {
    const std::lock_guard lock(mutex_);
    // The chunks of a large write take only room that is free.
    uncached_[id] = {std::move(file.chunks), file.is_small_write ? cache::Fill::kNormal : cache::Fill::kWarmUp};
  }
  Ask(query, [id, file = std::move(file)](Napi::Object event) {
    const Napi::Env env = event.Env();
    event.Set("id", id);
    SetSource(event, file.path, file.contents);
    if (!file.row_map.empty()) {
      const std::span<const std::byte> bytes = std::as_bytes(std::span(file.row_map));
      event.Set("rowMap", Napi::Buffer<std::byte>::Copy(env, bytes.data(), bytes.size()));
    }
    event.Set("sizeBytes", file.summary.size_bytes);
    event.Set("footerChecksum", file.summary.footer_checksum);
    event.Set("rowGroups", RowGroupsToJs(env, file.summary.row_groups));
    event.Set("partitionKey", LiteralsToJs(env, file.partition_key));
  });
}

void FragmentLoad::Cache(uint64_t file, std::string key_prefix) {
  std::unique_lock lock(mutex_);
  const auto found = uncached_.extract(file);
  lock.unlock();
  if (!found || found.mapped().chunks.empty()) return;
  const cache::StoredTable table{.columns = cached_as_, .objects = {{std::move(key_prefix)}}};
  for (const auto& [row_group, column, chunk] : found.mapped().chunks) {
    pool_->Insert(table.KeyOf({.object = 0, .row_group = row_group, .rows = chunk->rows}, column), chunk,
                  {.group = group_, .reader = UINT64_MAX, .fill = found.mapped().fill}, true);
  }
}

FragmentLoad::LentBytes FragmentLoad::Ask(Query& query, std::function<void(Napi::Object)> describe) {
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

void FragmentLoad::Answer(uint64_t request, LentBytes bytes) {
  const std::lock_guard lock(mutex_);
  answers_[request] = std::move(bytes);
  answered_.notify_all();
}

}  // namespace bulkhead::binding
