#include "duckdb/session.h"

#include <chrono>
#include <string_view>
#include <utility>

namespace bulkhead::duck {
namespace {

constexpr auto kNoTasksPause = std::chrono::microseconds(200);
// Each step costs two thread switches, so one fetches as many chunks as are cheaply had.
constexpr auto kFetchTime = std::chrono::microseconds(300);
constexpr size_t kMostFetchedChunks = 16;

}  // namespace

void Session::RunStep(const std::function<void()>& step) {
  query_.RunSteps([&] {
    const Activity::Scope inside(lease_.instance().activity());
    step();
    return false;
  });
}

uint32_t Result::column_count() { return duckdb_column_count(result_.address()); }

OwnedType Result::ColumnType(uint32_t index) { return OwnedType(duckdb_column_logical_type(result_.address(), index)); }

std::optional<DataChunk> Result::Next() {
  session_->query_.Checkpoint();
  if (fetched_.empty() && !computed_) session_->RunStep([&] { Fetch(); });
  if (fetched_.empty()) return std::nullopt;
  DataChunk chunk(std::move(fetched_.front()));
  fetched_.pop_front();
  return chunk;
}

void Result::Fetch() {
  const auto deadline = std::chrono::steady_clock::now() + kFetchTime;
  do {
    OwnedChunk chunk(duckdb_fetch_chunk(result_.get()));
    if (chunk.get() == nullptr) {
      if (const char* message = duckdb_result_error(result_.address())) session_->Throw(message);
      session_->query_.ThrowIfFailed();
      computed_ = true;
      return;
    }
    fetched_.push_back(std::move(chunk));
  } while (fetched_.size() < kMostFetchedChunks && std::chrono::steady_clock::now() < deadline);
}

Session::Session(InstancePool& pool, Query& query)
    : query_(query),
      lease_(pool, query),
      connection_(lease_.instance().Connect()),
      interrupt_(query.OnCancel([this] { duckdb_interrupt(connection_.get()); })) {}

Result Session::Run(const std::string& sql) {
  OwnedPrepared statement;
  OwnedPending pending;
  RunStep([&] {
    statement = Prepare(sql);
    if (duckdb_pending_prepared_streaming(statement.get(), pending.address()) != DuckDBSuccess) {
      Throw(duckdb_pending_error(pending.get()));
    }
  });

  Result result(*this);
  duckdb_pending_state state = DUCKDB_PENDING_RESULT_NOT_READY;
  while (state != DUCKDB_PENDING_RESULT_READY) {
    if (state == DUCKDB_PENDING_NO_TASKS_AVAILABLE) query_.Sleep(kNoTasksPause);
    query_.RunSteps([&] { return lease_.instance().RunTask(); });
    RunStep([&] {
      state = duckdb_pending_execute_task(pending.get());
      if (state == DUCKDB_PENDING_ERROR) Throw(duckdb_pending_error(pending.get()));
      if (state != DUCKDB_PENDING_RESULT_READY) return;
      if (duckdb_execute_pending(pending.get(), result.result_.address()) != DuckDBSuccess) {
        Throw(duckdb_result_error(result.result_.address()));
      }
      result.Fetch();
    });
  }
  return result;
}

OwnedPrepared Session::Prepare(const std::string& sql) {
  const auto refusal = [] { return Error(ErrorKind::kInvalid, "The SQL must be exactly one SELECT statement"); };
  if (sql.find('\0') != std::string::npos) throw refusal();
  OwnedStatements statements;
  const idx_t count = duckdb_extract_statements(connection_.get(), sql.c_str(), statements.address());
  if (const char* message = duckdb_extract_statements_error(statements.get())) Throw(message);
  if (count != 1) throw refusal();
  OwnedPrepared statement;
  if (duckdb_prepare_extracted_statement(connection_.get(), statements.get(), 0, statement.address()) !=
      DuckDBSuccess) {
    Throw(duckdb_prepare_error(statement.get()));
  }
  if (duckdb_prepared_statement_type(statement.get()) != DUCKDB_STATEMENT_TYPE_SELECT) throw refusal();
  return statement;
}

void Session::Throw(const char* message) {
  const std::string_view text = message == nullptr ? "" : message;
  // After one of these, DuckDB may refuse all further use of the instance.
  if (text.starts_with("INTERNAL") || text.starts_with("FATAL")) lease_.Discard();
  lease_.FailForShortage(text);
  query_.ThrowIfFailed();
  throw DuckdbError(message);
}

}  // namespace bulkhead::duck
