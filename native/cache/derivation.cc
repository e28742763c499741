#include "cache/derivation.h"

#include <deque>
#include <utility>

#include "exec/operators.h"
#include "exec/stream.h"

namespace bulkhead::cache {
namespace {

class OneGroup final : public RowGroupSource {
 public:
  explicit OneGroup(const ChunkPtr& chunk) : group_(RowGroup{chunk->rows, {chunk}}) {}
  std::optional<RowGroup> Next() override { return std::exchange(group_, std::nullopt); }

 private:
  std::optional<RowGroup> group_;
};

// The chunk comes as an exchange, so that its rows do not count as scanned a second time.
class ChunkSource final : public SourceFactory {
 public:
  explicit ChunkSource(ChunkPtr chunk) : chunk_(std::move(chunk)) {}
  std::unique_ptr<RowGroupSource> OpenScan(const plan::Scan& /*scan*/) override { return nullptr; }
  std::unique_ptr<RowGroupSource> OpenExchange(uint32_t /*exchange*/) override {
    return std::make_unique<OneGroup>(chunk_);
  }

 private:
  ChunkPtr chunk_;
};

}  // namespace

std::vector<ChunkPtr> Derive(const ChunkPtr& source, std::vector<plan::Expr> expressions, const MemoryAccountPtr& owner,
                             WorkContext& context) {
  const plan::Node root(plan::Project{std::move(expressions)}, {plan::Node(plan::Receive{}, {})});
  const plan::Inputs inputs{{}, {{source->type}}};
  ChunkSource sources(source);
  const std::unique_ptr<Stream> stream = OpenStream(root, inputs, sources, context);
  std::deque<ChunkBuilder> builders;
  for (const Type type : stream->types()) builders.emplace_back(type, context.memory(), owner);
  // With one reader, the rows keep their order.
  const std::unique_ptr<StreamReader> reader = stream->NewReader();
  while (const uint32_t rows = reader->Next()) {
    for (uint32_t index = 0; index < builders.size(); ++index) {
      builders[index].Append(reader->Column(index), rows);
      context.Checkpoint();
    }
  }
  std::vector<ChunkPtr> chunks;
  for (ChunkBuilder& builder : builders) {
    chunks.push_back(builder.Finish());
    context.Checkpoint();
  }
  return chunks;
}

}  // namespace bulkhead::cache
