#pragma once

#include <memory>
#include <string>
#include <vector>

#include "duckdb/session.h"
#include "exec/stream.h"

namespace bulkhead::duck {

// Runs one SELECT until its first rows are ready, and gives its result. Throws Error(kInvalid) unless its columns have
// `types`. A single reader sees the rows in order. The session must outlive the stream.
std::unique_ptr<Stream> OpenSqlStream(Session& session, const std::string& sql, std::vector<Type> types,
                                      WorkContext& context);

}  // namespace bulkhead::duck
