#pragma once

#include <memory>
#include <string>

#include "load/text/text_file.h"
#include "scheduler/work_context.h"

namespace bulkhead::binding {

// Inflates the source if it starts as gzip does. This lives here because its zlib is the one inside Node.
// `name` is for messages.
std::unique_ptr<load::ByteSource> Gunzipped(std::unique_ptr<load::ByteSource> source, std::string name,
                                            WorkContext& context);

}  // namespace bulkhead::binding
