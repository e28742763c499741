#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "exec/operator.h"
#include "exec/plan.h"
#include "fragment/outbox.h"
#include "fragment/row_encoder.h"

namespace bulkhead {

// As Fragment.Output in fragment.proto.
enum class Output : uint8_t { kMysqlText, kMysqlPaddedText, kMysqlBinary, kBlocks };

// What the engine needs of the message in fragment.proto.
struct Fragment {
  plan::Inputs inputs;
  plan::Node root;
  size_t node_count;
  std::vector<Type> result_types;
};

// The fragment's rows, which have its result types. Call it on one of the query's threads.
std::unique_ptr<Stream> OpenFragment(const Fragment& fragment, SourceFactory& sources, WorkContext& context,
                                     Profile* profile = nullptr);

// Encodes all of a stream's rows, on several threads unless they are sorted.
void SendRows(Stream& stream, Output output, Outbox& outbox, WorkContext& context);

std::unique_ptr<RowEncoder> NewEncoder(const std::vector<Type>& types, Output output, const MemoryAccountPtr& memory);

}  // namespace bulkhead
