#pragma once

#include <functional>
#include <string>
#include <vector>

#include "exec/stream.h"
#include "load/export/export_spec.h"
#include "parquet/file_writer.h"
#include "scheduler/work_context.h"

namespace bulkhead::load {

// A finished file. A small one is in `contents`, and any other at `path`.
struct ExportedFile {
  std::string path;
  std::string contents;
  uint64_t size_bytes = 0;
  uint64_t rows = 0;
  // Those of the folder columns, which all its rows share.
  std::vector<plan::Literal> folder_values;
};

struct ExportOutput {
  // For large files. It is made when one needs it.
  std::string folder;
  parquet::Crc32 crc32 = nullptr;
  // Takes the files in order, one at a time. It may wait.
  std::function<void(ExportedFile)> take;
};

// Writes a stream's rows to one file after another, in their order if they have one. Threads encode pieces of a file
// side by side. With no rows and no folder columns, it gives one file that is empty.
void WriteFiles(Stream& rows, const ExportSpec& spec, const ExportOutput& output, WorkContext& context);

}  // namespace bulkhead::load
