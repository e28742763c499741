#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "duckdb/activity.h"
#include "duckdb/c_api.h"
#include "exec/stream.h"
#include "scheduler/query.h"

// The table function stage(i), through which SQL reads our streams as columns c0, c1, ...
namespace bulkhead::duck {

// Starts a run of a stage, or throws if there is no such stage. It is called once for each scan of it in the SQL.
using OpenStage = std::function<std::unique_ptr<Stream>(uint32_t stage)>;

// One session's stages. Safe from any of the query's threads.
class StageSet {
 public:
  StageSet(OpenStage open, Query& query) : open_(std::move(open)), query_(query) {}

  // The stream that the next Take will give.
  const Stream& Peek(uint32_t stage);
  std::unique_ptr<Stream> Take(uint32_t stage);
  [[nodiscard]] Query& query() const { return query_; }

 private:
  std::unique_ptr<Stream>& Unread(uint32_t stage);

  const OpenStage open_;
  Query& query_;
  std::mutex mutex_;
  std::map<uint32_t, std::unique_ptr<Stream>> unread_;
};

// What our functions know of their instance.
struct StageHost {
  // Those of the session that has the instance now.
  StageSet* stages = nullptr;
  Activity activity;
};

void RegisterStageFunction(duckdb_connection connection, StageHost& host);

}  // namespace bulkhead::duck
