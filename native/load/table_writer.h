#pragma once

#include <functional>

#include "exec/stream.h"
#include "load/generated_ids.h"
#include "load/parquet_file.h"
#include "load/sink_spec.h"
#include "scheduler/query.h"

namespace bulkhead::load {

struct FileOutput {
  FileOptions options;
  // Takes a finished file, on any of the query's threads. It may wait, which holds the write back.
  std::function<void(LocalFile)> take;
  ReserveIds reserve_ids;
};

// Checks the rows, and writes them as sorted Parquet files. The less memory there is, the smaller the files.
// The stream's only reader, if it has just one, moves between threads.
RowCounts WriteTable(Stream& rows, const SinkSpec& spec, const FileOutput& output, Query& query);

}  // namespace bulkhead::load
