#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "duckdb/instance_pool.h"
#include "exec/plan.h"
#include "exec/stream.h"
#include "fragment/outbox.h"
#include "scheduler/query.h"

namespace bulkhead {

// As Fragment.Output in fragment.proto.
enum class Output : uint8_t { kMysqlText, kMysqlPaddedText, kMysqlBinary, kBlocks };

// What the engine needs of the message in fragment.proto.
struct Fragment {
  plan::Inputs inputs;
  std::vector<plan::Node> stages;
  std::string sql;
  std::vector<Type> result_types;
};

// Gives `consume` the fragment's rows, which have its result types. Call it on one of the query's threads.
// A fragment without SQL does not touch DuckDB. A stage goes to the kernels unless `open_directly` gives its rows.
void RunFragment(const Fragment& fragment, SourceFactory& sources, duck::InstancePool& duckdb, Query& query,
                 const std::function<void(Stream&)>& consume,
                 const std::function<std::unique_ptr<Stream>(const plan::Node&)>& open_directly = nullptr);

// Encodes all of a stream's rows, on several threads unless they are sorted.
void SendRows(Stream& stream, Output output, Outbox& outbox, WorkContext& context);

}  // namespace bulkhead
