#pragma once

#include <napi.h>

#include "load/export/export_spec.h"

namespace bulkhead::binding {

// From a FileSink of export.proto.
load::ExportSpec ToExportSpec(Napi::Value sink);

}  // namespace bulkhead::binding
