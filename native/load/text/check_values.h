#pragma once

#include <string_view>

#include "load/sink_spec.h"
#include "memory/memory_account.h"

namespace bulkhead::load {

// Throws what the sink would for these rows of INSERT ... VALUES, and stores nothing. It passes no checkpoint, so
// `text` must be short. The sink's origin column follows its own columns, and it has no other.
void CheckValues(const SinkSpec& spec, std::string_view text, const MemoryAccountPtr& memory);

}  // namespace bulkhead::load
