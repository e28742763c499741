#include "duckdb/instance.h"

#include <map>
#include <memory>
#include <numeric>
#include <string_view>

namespace bulkhead::duck {
namespace {

OwnedDatabase Open(const std::string& memory_limit) {
  const std::map<std::string, std::string> settings = {{"threads", "1"},
                                                       {"external_threads", "1"},
                                                       {"async_threads", "0"},
                                                       {"memory_limit", memory_limit},
                                                       {"temp_directory", ""},
                                                       {"enable_external_file_cache", "false"},
                                                       {"autoinstall_known_extensions", "false"},
                                                       {"autoload_known_extensions", "false"}};
  OwnedConfig config;
  duckdb_create_config(config.address());
  for (const auto& [name, value] : settings) {
    if (duckdb_set_config(config.get(), name.c_str(), value.c_str()) != DuckDBSuccess) {
      throw Error(ErrorKind::kInternal, "DuckDB refused its setting " + name);
    }
  }
  OwnedDatabase database;
  char* message = nullptr;
  if (duckdb_open_ext(nullptr, database.address(), config.get(), &message) != DuckDBSuccess) {
    const std::unique_ptr<char, void (*)(void*)> owner(message, duckdb_free);
    throw DuckdbError(message);
  }
  return database;
}

std::string QuoteText(std::string_view text) {
  std::string quoted = "'";
  for (const char character : text) quoted.append(character == '\'' ? 2 : 1, character);
  return quoted + "'";
}

}  // namespace

Error DuckdbError(const char* message) {
  const std::string text = message == nullptr ? "DuckDB failed without a message" : message;
  return {text.starts_with("Out of Memory Error") ? ErrorKind::kMemoryLimit : ErrorKind::kDuckdb, text};
}

Instance::Instance(const InstanceOptions& options)
    : memory_limit_(std::to_string(options.memory_limit_bytes) + "B"),
      database_(Open(memory_limit_)),
      housekeeping_(Connect()),
      meter_connection_(Connect()) {
  if (!options.allowed_directory.empty()) {
    Execute("SET allowed_directories = [" + QuoteText(options.allowed_directory) + "]");
  }
  Execute("SET enable_external_access = false");
  Execute("SET allowed_configs = ['memory_limit']; SET lock_configuration = true");
  // The rows are summed by us, because an aggregate would itself need memory.
  if (duckdb_prepare(meter_connection_.get(), "SELECT memory_usage_bytes FROM duckdb_memory()",
                     measurement_.address()) != DuckDBSuccess) {
    throw DuckdbError(duckdb_prepare_error(measurement_.get()));
  }
  tasks_ = duckdb_create_task_state(database_.get());
}

Instance::~Instance() { duckdb_destroy_task_state(tasks_); }

OwnedConnection Instance::Connect() const {
  OwnedConnection connection;
  if (duckdb_connect(database_.get(), connection.address()) != DuckDBSuccess) throw DuckdbError(nullptr);
  return connection;
}

bool Instance::RunTask() {
  const Activity::Scope inside(activity());
  return duckdb_execute_n_tasks_state(tasks_, 1) > 0;
}

std::optional<size_t> Instance::Measure() {
  OwnedResult result;
  if (duckdb_execute_prepared(measurement_.get(), result.address()) != DuckDBSuccess) return std::nullopt;
  const OwnedChunk chunk(duckdb_fetch_chunk(result.get()));
  if (chunk.get() == nullptr) return std::nullopt;
  const auto* bytes = static_cast<int64_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk.get(), 0)));
  return std::accumulate(bytes, bytes + duckdb_data_chunk_get_size(chunk.get()), int64_t{0});
}

void Instance::ReturnFreedMemory() { Execute("SET memory_limit = " + QuoteText(memory_limit_)); }

void Instance::Execute(const std::string& sql) {
  OwnedResult result;
  if (duckdb_query(housekeeping_.get(), sql.c_str(), result.address()) != DuckDBSuccess) {
    throw DuckdbError(duckdb_result_error(result.address()));
  }
}

}  // namespace bulkhead::duck
