#pragma once

#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <string>

#include "duckdb/instance_pool.h"
#include "duckdb/stage_function.h"
#include "duckdb/vectors.h"
#include "scheduler/work_context.h"

namespace bulkhead::duck {

class Session;

// A statement's rows, computed as they are read. One thread at a time. It must not outlive its session.
class Result {
 public:
  [[nodiscard]] uint32_t column_count();
  [[nodiscard]] std::string ColumnName(uint32_t index);
  [[nodiscard]] OwnedType ColumnType(uint32_t index);
  // Empty at the end, and from then on. Calls Checkpoint.
  std::optional<DataChunk> Next();

 private:
  friend class Session;
  explicit Result(Session& session) : session_(&session) {}

  Session* session_;
  OwnedResult result_;
  bool ended_ = false;
};

// A DuckDB instance at the service of one query: it works on the query's threads, is charged to its memory account
// and stops when it is cancelled. Use it on those threads, one at a time, and for one result at a time.
class Session {
 public:
  Session(InstancePool& pool, WorkContext& context, OpenStage stages = nullptr);
  ~Session();

  // Runs until the first rows are ready. Throws Error(kInvalid) unless `sql` is exactly one statement of that type.
  Result Run(const std::string& sql, duckdb_statement_type type = DUCKDB_STATEMENT_TYPE_SELECT);

 private:
  friend class Result;

  OwnedPrepared Prepare(const std::string& sql, duckdb_statement_type type);
  void RunUntilReady(duckdb_pending_result pending);
  // Stops the statement for a reason that arose outside DuckDB. Safe from any thread.
  void Fail(const std::exception_ptr& failure);
  void Interrupt();
  void ThrowIfFailed();
  // Throws the reason why DuckDB gave up, which is `message` unless we stopped it.
  [[noreturn]] void Throw(const char* message);

  WorkContext& context_;
  std::mutex mutex_;
  // Both are guarded by mutex_ where other threads use them.
  std::exception_ptr failure_;
  OwnedConnection connection_;
  StageSet stages_;
  InstancePool::Lease lease_;
  CancelHook cancel_hook_;
};

}  // namespace bulkhead::duck
