#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "duckdb/c_api.h"
#include "exec/stream.h"

// The table function stage(i), through which SQL reads our streams as columns c0, c1, ...
namespace bulkhead::duck {

// Starts a run of a stage, or throws if there is no such stage. It is called once for each scan of it in the SQL.
using OpenStage = std::function<std::unique_ptr<Stream>(uint32_t stage)>;

// One session's stages. Safe from any of the query's threads.
class StageSet {
 public:
  // `fail` is given what a stream throws, since only a message can pass through DuckDB.
  StageSet(OpenStage open, std::function<void(std::exception_ptr)> fail);

  // The stream that the next Take will give.
  const Stream& Peek(uint32_t stage);
  std::unique_ptr<Stream> Take(uint32_t stage);
  void Fail(const std::exception_ptr& failure) const { fail_(failure); }

 private:
  std::unique_ptr<Stream>& Unread(uint32_t stage);

  const OpenStage open_;
  const std::function<void(std::exception_ptr)> fail_;
  std::mutex mutex_;
  std::map<uint32_t, std::unique_ptr<Stream>> unread_;
};

// The function reads whichever set `*stages` points to when a query runs.
void RegisterStageFunction(duckdb_connection connection, StageSet** stages);

}  // namespace bulkhead::duck
