#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "duckdb/instance_pool.h"
#include "duckdb/vectors.h"
#include "scheduler/query.h"

namespace bulkhead::duck {

class Session;

// A statement's rows, computed as they are read. One thread at a time. It must not outlive its session.
class Result {
 public:
  [[nodiscard]] uint32_t column_count();
  [[nodiscard]] OwnedType ColumnType(uint32_t index);
  // Empty at the end, and from then on. Calls Checkpoint.
  std::optional<DataChunk> Next();
  // Whether DuckDB has given its last row, though Next may not have yet.
  [[nodiscard]] bool is_computed() const { return computed_; }

 private:
  friend class Session;

  explicit Result(Session& session) : session_(&session) {}
  void Fetch();

  Session* session_;
  OwnedResult result_;
  std::deque<OwnedChunk> fetched_;
  bool computed_ = false;
};

// A DuckDB instance at the service of one query: it works on one of the query's threads, is charged to its memory
// account and stops when it is cancelled. Use it on those threads, one at a time, and for one result at a time.
class Session {
 public:
  Session(InstancePool& pool, Query& query);

  // Runs until the first rows are ready. Throws Error(kInvalid) unless `sql` is exactly one SELECT.
  Result Run(const std::string& sql);

 private:
  friend class Result;

  void RunStep(const std::function<void()>& step);
  OwnedPrepared Prepare(const std::string& sql);
  // Throws the reason why DuckDB gave up, which is `message` unless the query has failed.
  [[noreturn]] void Throw(const char* message);

  Query& query_;
  InstancePool::Lease lease_;
  OwnedConnection connection_;
  Query::CancelHook interrupt_;
};

}  // namespace bulkhead::duck
