#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "fragment/fragment.h"

namespace bulkhead {

struct LocalLimits {
  std::chrono::milliseconds time;
  size_t memory_bytes;
  // Of the result.
  size_t values;
  size_t string_bytes;
};

// Opens a scan of rows that the FE has written as text.
using OpenLocalScan = std::function<std::unique_ptr<Stream>(const plan::Scan&, WorkContext&)>;

// These run a fragment that reads no stored table on the calling thread, with no scheduler, as an FE does. They give
// nothing if it would pass a limit.

// The result's values, row by row.
std::optional<std::vector<std::vector<plan::Literal>>> RunLocally(const Fragment& fragment, const LocalLimits& limits);

// The result as MySQL packets.
std::optional<std::vector<Piece>> AnswerLocally(const Fragment& fragment, const OpenLocalScan& open, Output output,
                                                uint8_t first_sequence_id, const LocalLimits& limits);

}  // namespace bulkhead
