#pragma once

#include <napi.h>

#include "load/sink_spec.h"
#include "load/text/text_format.h"
#include "parquet/column_stats.h"

// Between the decoded messages of load.proto and table.proto, and their native forms.
namespace bulkhead::binding {

load::SinkColumn ToColumn(Napi::Value column);
load::SinkSpec ToSinkSpec(Napi::Value sink);
load::TextFormat ToTextFormat(Napi::Value format);

Napi::Value LiteralsToJs(Napi::Env env, const std::vector<plan::Literal>& values);
// The `row_groups` of a WrittenFile.
Napi::Value RowGroupsToJs(Napi::Env env, const std::vector<parquet::RowGroupStats>& row_groups);
// A WriteProgress with no file.
Napi::Value CountsToJs(Napi::Env env, const load::RowCounts& counts);

}  // namespace bulkhead::binding
