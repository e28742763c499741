#include "binding/js_supplier.h"

#include <algorithm>
#include <array>
#include <utility>

#include "binding/checksums.h"
#include "binding/handle.h"
#include "binding/values.h"

namespace bulkhead::binding {
namespace {

template <class Item, class Convert>
Napi::Array ToArray(Napi::Env env, const std::vector<Item>& items, const Convert& convert) {
  auto array = Napi::Array::New(env, items.size());
  for (uint32_t i = 0; i < items.size(); ++i) {
    auto object = Napi::Object::New(env);
    convert(items[i], object);
    array[i] = object;
  }
  return array;
}

void DescribeWant(const cache::Want& want, Napi::Object result) {
  result["id"] = static_cast<double>(want.id);
  result["table"] = want.table;
  result["object"] = want.object;
  result["rowGroup"] = want.row_group;
  result["rows"] = static_cast<double>(want.rows);
  result["fromStore"] = want.from_store;
  result["maxFetchBytes"] = static_cast<double>(want.max_fetch_bytes);
  result["chunks"] = ToArray(result.Env(), want.chunks, [](const cache::WantedChunk& chunk, Napi::Object item) {
    item["column"] = chunk.column;
    item["key"] = chunk.key;
  });
}

void DescribeOutcome(const cache::Outcome& outcome, Napi::Object result) {
  static constexpr std::array kKinds{"loaded", "unreadable", "damaged"};
  result["slot"] = outcome.slot;
  result["kind"] = kKinds.at(static_cast<size_t>(outcome.kind));
  result["fileBytes"] = static_cast<double>(outcome.file_bytes);
  // The handle only ever gives it back as const.
  if (outcome.fresh) result["fresh"] = Wrap(result.Env(), std::const_pointer_cast<Chunk>(outcome.fresh));
}

cache::ShortCut ToShortCut(Napi::Value item) {
  if (item.IsUndefined()) return {};
  if (const Napi::Value first = Field(item, "countFrom"); first.IsString()) {
    return cache::Counting{static_cast<int64_t>(ParseInt128(ToText(first)))};
  }
  const auto number = [&](const char* name) { return std::min<uint32_t>(ToUint32(Field(item, name)), UINT8_MAX); };
  const parquet::ChunkForm form{static_cast<parquet::Physical>(number("physical")),
                                static_cast<parquet::Codec>(number("codec")), ToBool(Field(item, "isOptional"))};
  return cache::StoredPages{ToUint64(Field(item, "offset")), ToUint64(Field(item, "length")), form};
}

}  // namespace

JsSupplier::JsSupplier(Napi::Function wake)
    : js_(std::make_shared<JsThread>(wake.Env(), wake, JsThread::Loop::kMayExit)) {}

void JsSupplier::Ask(uint64_t reader, cache::Want want) { Push({reader, std::move(want)}); }

void JsSupplier::Finish(uint64_t reader, uint64_t want_id, std::vector<cache::Outcome> outcomes) {
  Push({reader, Finished{want_id, std::move(outcomes)}});
}

void JsSupplier::Push(Event event) {
  {
    const std::lock_guard lock(mutex_);
    events_.push_back(std::move(event));
    if (events_.size() > 1) return;
  }
  // After the mutex is free, since the loop that wakes takes this thread's CPU and then the mutex.
  js_->Post([](Napi::Env, Napi::Function wake) { wake.Call({}); });
}

Napi::Array JsSupplier::TakeEvents(Napi::Env env) {
  std::vector<Event> events;
  {
    const std::lock_guard lock(mutex_);
    events.swap(events_);
  }
  return ToArray(env, events, [&](const Event& event, Napi::Object result) {
    result["reader"] = static_cast<double>(event.reader);
    if (const auto* want = std::get_if<cache::Want>(&event.what)) return DescribeWant(*want, result);
    const auto& finished = std::get<Finished>(event.what);
    result["id"] = static_cast<double>(finished.want_id);
    result["outcomes"] = ToArray(env, finished.outcomes, DescribeOutcome);
  });
}

// A reference keeps the array and its buffers from being collected. Only the JavaScript thread may delete it.
cache::Bytes JsSupplier::Borrow(Napi::Value buffers) const {
  auto pieces = ToVector(buffers, [](Napi::Value piece) {
    const auto bytes = piece.As<Napi::Uint8Array>();
    return std::span<const uint8_t>(bytes.Data(), bytes.ByteLength());
  });
  napi_ref reference = nullptr;
  NAPI_THROW_IF_FAILED(buffers.Env(), napi_create_reference(buffers.Env(), buffers, 1, &reference), {});
  const auto release = [js = js_](napi_ref held) {
    js->Post([held](Napi::Env env, Napi::Function) { napi_delete_reference(env, held); });
  };
  return {std::move(pieces), std::shared_ptr<void>(reference, release)};
}

cache::Supply JsSupplier::ToSupply(Napi::Value supply) const {
  const auto to_encoded = [&](Napi::Value item) -> cache::EncodedSupply {
    const uint32_t slot = ToUint32(Field(item, "slot"));
    const Napi::Value source = Field(item, "source");
    if (source.IsString()) return {slot, ToText(source)};
    if (source.IsArray()) return {slot, Borrow(source)};
    return {slot, Unwrap<Chunk>(source)};
  };
  const auto to_parquet = [&](Napi::Value item) -> cache::ParquetSupply {
    return {ToVector(Field(item, "slots"), ToUint32),
            ToVector(Field(item, "expressions"), ToText),
            ToVector(Field(item, "shortCuts"), ToShortCut),
            Borrow(Field(item, "pieces")),
            ToText(Field(item, "description")),
            ToVerifier(Field(item, "checks"))};
  };
  const auto to_deletes = [&](Napi::Value item) -> cache::DeletesSupply {
    return {ToText(Field(item, "key")), ToUint64(Field(item, "rows")), Borrow(Field(item, "bytes"))};
  };
  return {ToVector(Field(supply, "encoded"), to_encoded), ToVector(Field(supply, "parquet"), to_parquet),
          ToUint64(Field(supply, "unfetchedBytes")), ToVector(Field(supply, "deletes"), to_deletes)};
}

}  // namespace bulkhead::binding
