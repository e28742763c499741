#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "column/chunk.h"
#include "load/run.h"
#include "load/sink_spec.h"
#include "parquet/file_writer.h"
#include "scheduler/work_context.h"

namespace bulkhead::load {

// One column of one of a file's row groups, as the block cache holds it.
struct FreshChunk {
  uint32_t row_group = 0;
  uint32_t column = 0;
  ChunkPtr chunk;
};

// A finished file. A small one is in `contents`, and any other at `path`.
struct LocalFile {
  std::string path;
  std::string contents;
  parquet::FileSummary summary;
  std::vector<plan::Literal> partition_key;
  // As TableSink.moved_column describes it, or empty.
  std::vector<uint32_t> row_map;
  std::vector<FreshChunk> chunks;
  // Whether it is all of a small write, or one partition of that. Then `chunks` has every column.
  bool is_small_write = false;
};

struct FileOptions {
  // Made when a file first needs it.
  std::string folder;
  parquet::Crc32 crc32 = nullptr;
  // What chunks for the cache are charged to. Null to make none.
  MemoryAccountPtr cache;
};

// What writing from a run may take, beyond the run itself.
size_t WriterBytes(const Run& run);

// Writes the sink's columns of those rows, in that order. `number` names the file within the folder.
// If the sink has a moved column, it follows the others in the run.
LocalFile WriteParquetFile(const Run& run, std::span<const uint32_t> rows, const SinkSpec& spec,
                           const FileOptions& options, uint64_t number, bool is_small_write, WorkContext& context);

}  // namespace bulkhead::load
