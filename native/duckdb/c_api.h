#pragma once

#include <cstdint>

// The part of DuckDB's v1 C API that we call. Its npm package ships the library but no header.
extern "C" {

using idx_t = uint64_t;

using duckdb_config = struct DuckdbConfig*;
using duckdb_database = struct DuckdbDatabase*;
using duckdb_connection = struct DuckdbConnection*;
using duckdb_extracted_statements = struct DuckdbExtractedStatements*;
using duckdb_prepared_statement = struct DuckdbPreparedStatement*;
using duckdb_pending_result = struct DuckdbPendingResult*;
using duckdb_task_state = struct DuckdbTaskState*;
using duckdb_data_chunk = struct DuckdbDataChunk*;
using duckdb_vector = struct DuckdbVector*;
using duckdb_logical_type = struct DuckdbLogicalType*;

// Five deprecated fields and a pointer, all private to the library.
struct duckdb_result {
  uint64_t opaque[6];
};

enum duckdb_state : int { DuckDBSuccess = 0, DuckDBError = 1 };

enum duckdb_pending_state : int {
  DUCKDB_PENDING_RESULT_READY = 0,
  DUCKDB_PENDING_RESULT_NOT_READY = 1,
  DUCKDB_PENDING_ERROR = 2,
  DUCKDB_PENDING_NO_TASKS_AVAILABLE = 3,
};

enum duckdb_statement_type : int { DUCKDB_STATEMENT_TYPE_SELECT = 1 };

enum duckdb_type : int {
  DUCKDB_TYPE_BOOLEAN = 1,
  DUCKDB_TYPE_TINYINT = 2,
  DUCKDB_TYPE_SMALLINT = 3,
  DUCKDB_TYPE_INTEGER = 4,
  DUCKDB_TYPE_BIGINT = 5,
  DUCKDB_TYPE_FLOAT = 10,
  DUCKDB_TYPE_DOUBLE = 11,
  DUCKDB_TYPE_TIMESTAMP = 12,
  DUCKDB_TYPE_DATE = 13,
  DUCKDB_TYPE_HUGEINT = 16,
  DUCKDB_TYPE_VARCHAR = 17,
  DUCKDB_TYPE_BLOB = 18,
  DUCKDB_TYPE_DECIMAL = 19,
  DUCKDB_TYPE_LIST = 24,
  DUCKDB_TYPE_STRUCT = 25,
  DUCKDB_TYPE_SQLNULL = 36,
};

void duckdb_free(void* pointer);

duckdb_state duckdb_create_config(duckdb_config* config);
duckdb_state duckdb_set_config(duckdb_config config, const char* name, const char* option);
void duckdb_destroy_config(duckdb_config* config);
duckdb_state duckdb_open_ext(const char* path, duckdb_database* database, duckdb_config config, char** error);
void duckdb_close(duckdb_database* database);
duckdb_state duckdb_connect(duckdb_database database, duckdb_connection* connection);
void duckdb_interrupt(duckdb_connection connection);
void duckdb_disconnect(duckdb_connection* connection);

duckdb_state duckdb_query(duckdb_connection connection, const char* sql, duckdb_result* result);
idx_t duckdb_extract_statements(duckdb_connection connection, const char* sql, duckdb_extracted_statements* statements);
const char* duckdb_extract_statements_error(duckdb_extracted_statements statements);
void duckdb_destroy_extracted(duckdb_extracted_statements* statements);
duckdb_state duckdb_prepare_extracted_statement(duckdb_connection connection, duckdb_extracted_statements statements,
                                                idx_t index, duckdb_prepared_statement* statement);
duckdb_state duckdb_prepare(duckdb_connection connection, const char* sql, duckdb_prepared_statement* statement);
duckdb_state duckdb_execute_prepared(duckdb_prepared_statement statement, duckdb_result* result);
const char* duckdb_prepare_error(duckdb_prepared_statement statement);
duckdb_statement_type duckdb_prepared_statement_type(duckdb_prepared_statement statement);
void duckdb_destroy_prepare(duckdb_prepared_statement* statement);

duckdb_state duckdb_pending_prepared_streaming(duckdb_prepared_statement statement, duckdb_pending_result* pending);
duckdb_pending_state duckdb_pending_execute_task(duckdb_pending_result pending);
const char* duckdb_pending_error(duckdb_pending_result pending);
duckdb_state duckdb_execute_pending(duckdb_pending_result pending, duckdb_result* result);
void duckdb_destroy_pending(duckdb_pending_result* pending);
duckdb_task_state duckdb_create_task_state(duckdb_database database);
idx_t duckdb_execute_n_tasks_state(duckdb_task_state state, idx_t max_tasks);
void duckdb_destroy_task_state(duckdb_task_state state);

const char* duckdb_result_error(duckdb_result* result);
idx_t duckdb_column_count(duckdb_result* result);
duckdb_logical_type duckdb_column_logical_type(duckdb_result* result, idx_t column);
duckdb_data_chunk duckdb_fetch_chunk(duckdb_result result);
void duckdb_destroy_result(duckdb_result* result);

idx_t duckdb_data_chunk_get_column_count(duckdb_data_chunk chunk);
idx_t duckdb_data_chunk_get_size(duckdb_data_chunk chunk);
duckdb_vector duckdb_data_chunk_get_vector(duckdb_data_chunk chunk, idx_t column);
void duckdb_destroy_data_chunk(duckdb_data_chunk* chunk);
void* duckdb_vector_get_data(duckdb_vector vector);
uint64_t* duckdb_vector_get_validity(duckdb_vector vector);
duckdb_vector duckdb_list_vector_get_child(duckdb_vector vector);
idx_t duckdb_list_vector_get_size(duckdb_vector vector);
duckdb_vector duckdb_struct_vector_get_child(duckdb_vector vector, idx_t index);

duckdb_logical_type duckdb_list_type_child_type(duckdb_logical_type type);
idx_t duckdb_struct_type_child_count(duckdb_logical_type type);
char* duckdb_struct_type_child_name(duckdb_logical_type type, idx_t index);
duckdb_logical_type duckdb_struct_type_child_type(duckdb_logical_type type, idx_t index);
duckdb_type duckdb_get_type_id(duckdb_logical_type type);
uint8_t duckdb_decimal_width(duckdb_logical_type type);
uint8_t duckdb_decimal_scale(duckdb_logical_type type);
void duckdb_destroy_logical_type(duckdb_logical_type* type);
}
