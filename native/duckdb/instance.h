#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "common/error.h"
#include "duckdb/activity.h"
#include "duckdb/owned.h"

namespace bulkhead::duck {

struct InstanceOptions {
  // The one folder whose files SQL may read. Empty for none.
  std::string allowed_directory;
  size_t memory_limit_bytes = 0;
};

// With DuckDB's own words: Error(kMemoryLimit) if it ran out of memory, and otherwise Error(kDuckdb).
Error DuckdbError(const char* message);

// An empty, in-memory database whose settings are locked, which loads no extension and starts no thread.
class Instance {
 public:
  explicit Instance(const InstanceOptions& options);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  [[nodiscard]] OwnedConnection Connect() const;
  [[nodiscard]] Activity& activity() { return activity_; }
  // Runs one queued task on this thread. False if there is none.
  [[nodiscard]] bool RunTask();

  // Another thread may call this while a query runs. Empty when DuckDB is too short of memory to answer.
  std::optional<size_t> Measure();
  // Hands back to the system what finished queries have freed.
  void ReturnFreedMemory();

 private:
  void Execute(const std::string& sql);

  const std::string memory_limit_;
  Activity activity_;
  OwnedDatabase database_;
  OwnedConnection housekeeping_;
  OwnedConnection meter_connection_;
  OwnedPrepared measurement_;
  duckdb_task_state tasks_ = nullptr;
};

}  // namespace bulkhead::duck
