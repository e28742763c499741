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
using duckdb_value = struct DuckdbValue*;
using duckdb_table_function = struct DuckdbTableFunction*;
using duckdb_scalar_function = struct DuckdbScalarFunction*;
using duckdb_bind_info = struct DuckdbBindInfo*;
using duckdb_init_info = struct DuckdbInitInfo*;
using duckdb_function_info = struct DuckdbFunctionInfo*;
using duckdb_delete_callback_t = void (*)(void*);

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

enum duckdb_statement_type : int { DUCKDB_STATEMENT_TYPE_SELECT = 1, DUCKDB_STATEMENT_TYPE_COPY = 11 };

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
void duckdb_data_chunk_set_size(duckdb_data_chunk chunk, idx_t size);
duckdb_vector duckdb_data_chunk_get_vector(duckdb_data_chunk chunk, idx_t column);
void duckdb_destroy_data_chunk(duckdb_data_chunk* chunk);
void* duckdb_vector_get_data(duckdb_vector vector);
uint64_t* duckdb_vector_get_validity(duckdb_vector vector);
void duckdb_vector_reference_vector(duckdb_vector to, duckdb_vector from);
void duckdb_vector_ensure_validity_writable(duckdb_vector vector);

duckdb_logical_type duckdb_create_logical_type(duckdb_type type);
duckdb_logical_type duckdb_create_decimal_type(uint8_t width, uint8_t scale);
duckdb_type duckdb_get_type_id(duckdb_logical_type type);
uint8_t duckdb_decimal_width(duckdb_logical_type type);
uint8_t duckdb_decimal_scale(duckdb_logical_type type);
void duckdb_destroy_logical_type(duckdb_logical_type* type);
int64_t duckdb_get_int64(duckdb_value value);
void duckdb_destroy_value(duckdb_value* value);

duckdb_table_function duckdb_create_table_function();
void duckdb_table_function_set_name(duckdb_table_function function, const char* name);
void duckdb_table_function_add_parameter(duckdb_table_function function, duckdb_logical_type type);
void duckdb_table_function_set_extra_info(duckdb_table_function function, void* data, duckdb_delete_callback_t destroy);
void duckdb_table_function_set_bind(duckdb_table_function function, void (*bind)(duckdb_bind_info));
void duckdb_table_function_set_init(duckdb_table_function function, void (*init)(duckdb_init_info));
void duckdb_table_function_set_local_init(duckdb_table_function function, void (*init)(duckdb_init_info));
void duckdb_table_function_set_function(duckdb_table_function function,
                                        void (*scan)(duckdb_function_info, duckdb_data_chunk));
void duckdb_table_function_supports_projection_pushdown(duckdb_table_function function, bool pushdown);
duckdb_state duckdb_register_table_function(duckdb_connection connection, duckdb_table_function function);
void duckdb_destroy_table_function(duckdb_table_function* function);

duckdb_scalar_function duckdb_create_scalar_function();
void duckdb_scalar_function_set_name(duckdb_scalar_function function, const char* name);
void duckdb_scalar_function_add_parameter(duckdb_scalar_function function, duckdb_logical_type type);
void duckdb_scalar_function_set_return_type(duckdb_scalar_function function, duckdb_logical_type type);
void duckdb_scalar_function_set_volatile(duckdb_scalar_function function);
void duckdb_scalar_function_set_extra_info(duckdb_scalar_function function, void* data,
                                           duckdb_delete_callback_t destroy);
void duckdb_scalar_function_set_init(duckdb_scalar_function function, void (*init)(duckdb_init_info));
void duckdb_scalar_function_set_function(duckdb_scalar_function function,
                                         void (*run)(duckdb_function_info, duckdb_data_chunk, duckdb_vector));
duckdb_state duckdb_register_scalar_function(duckdb_connection connection, duckdb_scalar_function function);
void duckdb_destroy_scalar_function(duckdb_scalar_function* function);
void duckdb_scalar_function_init_set_state(duckdb_init_info info, void* state, duckdb_delete_callback_t destroy);
void* duckdb_scalar_function_get_extra_info(duckdb_function_info info);
void* duckdb_scalar_function_get_state(duckdb_function_info info);
void duckdb_scalar_function_set_error(duckdb_function_info info, const char* error);

void* duckdb_bind_get_extra_info(duckdb_bind_info info);
duckdb_value duckdb_bind_get_parameter(duckdb_bind_info info, idx_t index);
void duckdb_bind_add_result_column(duckdb_bind_info info, const char* name, duckdb_logical_type type);
void duckdb_bind_set_cardinality(duckdb_bind_info info, idx_t cardinality, bool is_exact);
void duckdb_bind_set_bind_data(duckdb_bind_info info, void* data, duckdb_delete_callback_t destroy);
void duckdb_bind_set_error(duckdb_bind_info info, const char* error);

void* duckdb_init_get_extra_info(duckdb_init_info info);
void* duckdb_init_get_bind_data(duckdb_init_info info);
idx_t duckdb_init_get_column_count(duckdb_init_info info);
idx_t duckdb_init_get_column_index(duckdb_init_info info, idx_t column);
void duckdb_init_set_max_threads(duckdb_init_info info, idx_t max_threads);
void duckdb_init_set_init_data(duckdb_init_info info, void* data, duckdb_delete_callback_t destroy);
void duckdb_init_set_error(duckdb_init_info info, const char* error);

void* duckdb_function_get_extra_info(duckdb_function_info info);
void* duckdb_function_get_init_data(duckdb_function_info info);
void* duckdb_function_get_local_init_data(duckdb_function_info info);
void duckdb_function_set_error(duckdb_function_info info, const char* error);
}
