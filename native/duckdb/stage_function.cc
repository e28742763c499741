#include "duckdb/stage_function.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "common/error.h"
#include "duckdb/thread_state.h"
#include "duckdb/vectors.h"

namespace bulkhead::duck {
namespace {

// The guess for an exchange. It is large, so that joins build on a side whose size is known to be small.
constexpr uint64_t kUnknownRows = 1'000'000;

struct SharedScan {
  std::shared_ptr<Stream> stream;
  std::vector<idx_t> columns;
};

struct ThreadScan {
  // DuckDB destroys its scan states in no set order, and a reader must not outlive its stream.
  std::shared_ptr<Stream> stream;
  std::unique_ptr<StreamReader> reader;
};

template <class Info, class Body>
void Guarded(Info info, void* (*extra_info)(Info), void (*set_error)(Info, const char*), const Body& body) {
  StageHost& host = *static_cast<StageHost*>(extra_info(info));
  const Activity::Scope outside(host.activity, Activity::kLeave);
  StageSet& stages = *host.stages;
  try {
    body(stages);
  } catch (...) {
    // Only a message can pass through DuckDB, so the error itself goes by way of the query.
    stages.query().Fail(std::current_exception());
    set_error(info, "A stage failed");
  }
}

void Bind(duckdb_bind_info info) {
  Guarded(info, duckdb_bind_get_extra_info, duckdb_bind_set_error, [&](StageSet& stages) {
    const int64_t stage = duckdb_get_int64(OwnedValue(duckdb_bind_get_parameter(info, 0)).get());
    if (stage < 0 || stage > UINT32_MAX) throw Error(ErrorKind::kInvalid, "The fragment has no such stage");
    const Stream& stream = stages.Peek(stage);
    // DuckDB has no tables without columns, so a stage that only counts rows gets one of NULLs.
    const std::vector<Type> types = stream.types().empty() ? std::vector<Type>(1) : stream.types();
    for (size_t i = 0; i < types.size(); ++i) {
      duckdb_bind_add_result_column(info, ("c" + std::to_string(i)).c_str(), ToDuckdbType(types[i]).get());
    }
    duckdb_bind_set_cardinality(info, stream.max_rows().value_or(kUnknownRows), false);
    duckdb_bind_set_bind_data(info, new uint32_t(stage), Delete<uint32_t>);
  });
}

void InitShared(duckdb_init_info info) {
  Guarded(info, duckdb_init_get_extra_info, duckdb_init_set_error, [&](StageSet& stages) {
    auto scan = std::make_unique<SharedScan>();
    scan->stream = stages.Take(*static_cast<uint32_t*>(duckdb_init_get_bind_data(info)));
    for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i) {
      scan->columns.push_back(duckdb_init_get_column_index(info, i));
    }
    duckdb_init_set_max_threads(info, scan->stream->max_readers());
    HandOver(scan.get());
    duckdb_init_set_init_data(info, scan.release(), Delete<SharedScan>);
  });
}

void InitThread(duckdb_init_info info) {
  auto* scan = new ThreadScan;
  HandOver(scan);
  duckdb_init_set_init_data(info, scan, Delete<ThreadScan>);
}

void FillWithNulls(duckdb_vector vector, uint32_t rows) {
  duckdb_vector_ensure_validity_writable(vector);
  std::fill_n(duckdb_vector_get_validity(vector), (rows + 63) / 64, 0);
}

void ScanBatch(const SharedScan& shared, ThreadScan& own, duckdb_data_chunk output) {
  if (!own.reader) own = {shared.stream, shared.stream->NewReader()};
  // DuckDB is done with a batch before it asks for the next, and copies the strings that it keeps.
  const uint32_t rows = own.reader->Next();
  const std::vector<Type>& types = shared.stream->types();
  for (size_t i = 0; rows > 0 && i < shared.columns.size(); ++i) {
    duckdb_vector vector = duckdb_data_chunk_get_vector(output, i);
    const idx_t column = shared.columns[i];
    if (column < types.size()) {
      FillVector(vector, types[column], own.reader->Column(column), rows);
    } else {
      FillWithNulls(vector, rows);
    }
  }
  duckdb_data_chunk_set_size(output, rows);
}

void Scan(duckdb_function_info info, duckdb_data_chunk output) {
  auto* shared = static_cast<SharedScan*>(duckdb_function_get_init_data(info));
  auto* own = static_cast<ThreadScan*>(duckdb_function_get_local_init_data(info));
  TakeOver(shared);
  TakeOver(own);
  Guarded(info, duckdb_function_get_extra_info, duckdb_function_set_error,
          [&](StageSet&) { ScanBatch(*shared, *own, output); });
  HandOver(own);
  HandOver(shared);
}

}  // namespace

const Stream& StageSet::Peek(uint32_t stage) {
  const std::lock_guard lock(mutex_);
  return *Unread(stage);
}

std::unique_ptr<Stream> StageSet::Take(uint32_t stage) {
  const std::lock_guard lock(mutex_);
  return std::move(Unread(stage));
}

std::unique_ptr<Stream>& StageSet::Unread(uint32_t stage) {
  if (!open_) throw Error(ErrorKind::kInvalid, "The fragment has no such stage");
  std::unique_ptr<Stream>& stream = unread_[stage];
  if (!stream) stream = open_(stage);
  return stream;
}

void RegisterStageFunction(duckdb_connection connection, StageHost& host) {
  const OwnedTableFunction owner(duckdb_create_table_function());
  duckdb_table_function function = owner.get();
  duckdb_table_function_set_name(function, "stage");
  duckdb_table_function_add_parameter(function, ToDuckdbType({TypeKind::kBigInt}).get());
  duckdb_table_function_set_extra_info(function, &host, nullptr);
  duckdb_table_function_set_bind(function, Bind);
  duckdb_table_function_set_init(function, InitShared);
  duckdb_table_function_set_local_init(function, InitThread);
  duckdb_table_function_set_function(function, Scan);
  duckdb_table_function_supports_projection_pushdown(function, true);
  if (duckdb_register_table_function(connection, function) != DuckDBSuccess) {
    throw Error(ErrorKind::kInternal, "DuckDB refused the stage function");
  }
}

}  // namespace bulkhead::duck
