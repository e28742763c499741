// The block pool and the disk cache's files. src/be/engine/cache-addon.ts documents these functions.
#include <fcntl.h>
#include <sys/file.h>

#include "binding/exports.h"
#include "binding/handle.h"
#include "binding/off_loop.h"
#include "binding/run_on_query.h"
#include "binding/values.h"
#include "cache/block_pool.h"
#include "cache/chunk_file.h"
#include "column/row_set.h"
#include "common/file.h"
#include "scheduler/scheduler.h"

namespace bulkhead::binding {
namespace {

using cache::BlockPool;

Napi::Value CreateBlockPool(const Napi::CallbackInfo& info) {
  return Wrap(info.Env(), BlockPool::Create(*Unwrap<MemoryLedger>(info[0]), ToUint64(info[1])));
}

Napi::Value BlockPoolStats(const Napi::CallbackInfo& info) {
  const cache::PoolStats stats = Unwrap<BlockPool>(info[0])->stats();
  auto result = Napi::Object::New(info.Env());
  result["capacityBytes"] = static_cast<double>(stats.capacity_bytes);
  result["usedBytes"] = static_cast<double>(stats.used_bytes);
  result["chunks"] = static_cast<double>(stats.chunks);
  result["evictions"] = static_cast<double>(stats.evictions);
  return result;
}

Napi::Value PoolDeletes(const Napi::CallbackInfo& info) {
  const auto pool = Unwrap<BlockPool>(info[0]);
  const auto deleted = info[2].As<Napi::Buffer<uint8_t>>();
  const uint64_t rows = ToUint64(info[3]);
  const std::string group = ToText(info[4]);
  if (rows > uint64_t{1} << kRowPositionBits) return Napi::Boolean::New(info.Env(), false);
  try {
    pool->Insert(ToText(info[1]), LiveBitsOf({deleted.Data(), deleted.Length()}, rows, pool->account()), {group});
    return Napi::Boolean::New(info.Env(), true);
  } catch (const Error&) {
    return Napi::Boolean::New(info.Env(), false);
  }
}

Napi::Value TakeTouches(const Napi::CallbackInfo& info) {
  auto result = Napi::Array::New(info.Env());
  uint32_t count = 0;
  for (const cache::Touch& touch : Unwrap<BlockPool>(info[0])->TakeTouches(ToUint32(info[1]))) {
    auto item = Napi::Object::New(info.Env());
    item["key"] = touch.key;
    item["group"] = touch.group;
    item["reader"] = static_cast<double>(touch.reader);
    item["keepUntilMs"] = touch.keep_until_ms;
    if (touch.fresh) {
      item["fileBytes"] = static_cast<double>(cache::ChunkFileBytes(touch.key, *touch.fresh));
      item["fresh"] = Wrap(info.Env(), std::const_pointer_cast<Chunk>(touch.fresh));
    }
    result[count++] = item;
  }
  return result;
}

Napi::Value ClearBlockPool(const Napi::CallbackInfo& info) {
  Unwrap<BlockPool>(info[0])->Shrink(SIZE_MAX);
  return info.Env().Undefined();
}

Napi::Value NextPoolKeys(const Napi::CallbackInfo& info) {
  auto place = info[1].As<Napi::Object>();
  cache::Walk walk{ToUint64(Field(place, "nextBucket")), ToUint64(Field(place, "buckets"))};
  auto keys = Napi::Array::New(info.Env());
  uint32_t count = 0;
  for (const std::string& key : Unwrap<BlockPool>(info[0])->NextKeys(walk, ToUint32(info[2]))) keys[count++] = key;
  place["nextBucket"] = static_cast<double>(walk.next_bucket);
  place["buckets"] = static_cast<double>(walk.buckets);
  return keys;
}

Napi::Value EraseFromPool(const Napi::CallbackInfo& info) {
  Unwrap<BlockPool>(info[0])->Erase(ToVector(info[1], ToText));
  return info.Env().Undefined();
}

Napi::Value WriteChunk(const Napi::CallbackInfo& info) {
  const auto query = Unwrap<Scheduler>(info[0])->StartQuery(ToText(info[1]));
  const auto write = [&query = *query, chunk = Unwrap<Chunk>(info[2]), key = ToText(info[3]), path = ToText(info[4])] {
    try {
      cache::WriteChunkFile(path, key, *chunk, query);
    } catch (const std::system_error& error) {
      throw Error(ErrorKind::kStorage, "Cannot write " + path + ": " + error.what());
    }
    return true;
  };
  return RunOnQuery(info.Env(), *query, write, [](Napi::Env env, bool) { return env.Undefined(); });
}

Napi::Value ReleaseChunk(const Napi::CallbackInfo& info) {
  auto chunk = std::move(OwnerIn<Chunk>(info[0]));
  // Giving its pages back to the kernel can take milliseconds.
  if (chunk.use_count() == 1) RunOffLoop(info.Env(), [last = std::move(chunk)]() mutable { last.reset(); });
  return info.Env().Undefined();
}

Napi::Value FreeBuffer(const Napi::CallbackInfo& info) {
  auto memory = info[0].As<Napi::ArrayBuffer>();
  if (!memory.IsDetached()) memory.Detach();
  return info.Env().Undefined();
}

// The kernel drops the lock when the process ends, however it ends.
Napi::Value LockFolder(const Napi::CallbackInfo& info) {
  try {
    auto folder = std::make_shared<File>(open(ToText(info[0]).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    File::Check(flock(folder->descriptor(), LOCK_EX | LOCK_NB));
    return Wrap(info.Env(), std::move(folder));
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::operation_would_block) return info.Env().Undefined();
    throw Error(ErrorKind::kStorage, "Cannot lock " + ToText(info[0]) + ": " + error.what());
  }
}

Napi::Value UnlockFolder(const Napi::CallbackInfo& info) {
  Close<File>(info[0]);
  return info.Env().Undefined();
}

const Exports kExports{
    {"createBlockPool", CreateBlockPool}, {"blockPoolStats", BlockPoolStats}, {"takeTouches", TakeTouches},
    {"clearBlockPool", ClearBlockPool},   {"writeChunk", WriteChunk},         {"releaseChunk", ReleaseChunk},
    {"lockFolder", LockFolder},           {"unlockFolder", UnlockFolder},     {"freeBuffer", FreeBuffer},
    {"nextPoolKeys", NextPoolKeys},       {"eraseFromPool", EraseFromPool},   {"poolDeletes", PoolDeletes}};

}  // namespace
}  // namespace bulkhead::binding
