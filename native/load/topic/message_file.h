#pragma once

#include <memory>
#include <string>

#include "load/compression/decoder.h"
#include "load/text/text_file.h"

namespace bulkhead::load {

// Cuts each message of a Kafka partition into records by itself, so that a malformed one is a bad row and harms no
// other. A record's line is its message's offset. `source` is as RecordBatches reads it.
std::unique_ptr<RecordFile> OpenMessageFile(const TextFormat& format, std::unique_ptr<ByteSource> source,
                                            std::string name, Decompress decompress, WorkContext& context);

}  // namespace bulkhead::load
