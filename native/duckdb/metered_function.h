#pragma once

#include "duckdb/c_api.h"
#include "duckdb/stage_function.h"

// DuckDB does not count the strings that its expressions make. The scalar function metered(text, copies) gives `text`
// unchanged, and charges the query for that many copies of the largest batch that has passed it on each thread.
namespace bulkhead::duck {

void RegisterMeteredFunction(duckdb_connection connection, StageHost& host);

}  // namespace bulkhead::duck
