#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "exec/stream.h"
#include "load/compression/decoder.h"
#include "load/sink_spec.h"
#include "load/text/text_file.h"

namespace bulkhead::load {

// A TableInput of CSV or JSON files.
struct TextTable {
  TextFormat format;
  std::vector<SinkColumn> columns;
  // Of each file, for messages.
  std::vector<std::string> names;
  uint64_t max_rows = 0;
  // For the batches of messages.
  Decompress decompress = nullptr;
};

using OpenTextFile = std::function<std::unique_ptr<ByteSource>(uint32_t file)>;

// Reads the files in turn; the stream's readers parse in parallel. `table` and `context` must outlive it.
std::unique_ptr<Stream> OpenTextStream(const TextTable& table, const plan::Scan& scan, OpenTextFile open,
                                       WorkContext& context);

}  // namespace bulkhead::load
