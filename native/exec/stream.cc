#include "exec/stream.h"

#include "exec/operators.h"

namespace bulkhead {
namespace {

struct Opener {
  const plan::Inputs& inputs;
  SourceFactory& sources;
  WorkContext& context;

  [[nodiscard]] Flow Open(const plan::Node& node) const {
    std::vector<Flow> below;
    below.reserve(node.inputs.size());
    for (const plan::Node& input : node.inputs) below.push_back(Open(input));
    const auto& kind = node.kind;
    if (std::holds_alternative<plan::Concat>(kind)) return OpenConcat(std::move(below), context);
    if (const auto* scan = std::get_if<plan::Scan>(&kind)) return OpenScan(*scan, inputs, sources, context);
    if (const auto* receive = std::get_if<plan::Receive>(&kind)) return OpenReceive(*receive, inputs, sources, context);
    if (const auto* join = std::get_if<plan::Join>(&kind)) {
      plan::Require(below.size() == 2, "a join needs two inputs");
      return OpenJoin(*join, std::move(below[0]), std::move(below[1]), context);
    }
    plan::Require(below.size() == 1, "an operator needs one input");
    Flow& input = below.front();
    if (const auto* filter = std::get_if<plan::Filter>(&kind)) return OpenFilter(*filter, std::move(input));
    if (const auto* project = std::get_if<plan::Project>(&kind))
      return OpenProject(*project, std::move(input), context);
    if (const auto* sort = std::get_if<plan::Sort>(&kind)) return OpenSort(*sort, std::move(input), context);
    if (const auto* limit = std::get_if<plan::Limit>(&kind)) return OpenLimit(*limit, std::move(input), context);
    return OpenAggregate(std::get<plan::Aggregate>(kind), std::move(input), context);
  }
};

class PipelineReader final : public StreamReader {
 public:
  PipelineReader(const Flow& flow, WorkContext& context) : flow_(flow), pipeline_(flow, context) {
    pipeline_.OutputAllColumns();
  }

  uint32_t Next() override {
    if (!pipeline_.NextBatchOfAnyMorsel()) return 0;
    pipeline_.batch().Compact();
    return pipeline_.batch().live_count();
  }

  FlatColumn Column(uint32_t index) override {
    return pipeline_.batch().Eval(*pipeline_.columns()[index], LaneOf(flow_.columns[index].type));
  }

 private:
  const Flow& flow_;
  Pipeline pipeline_;
};

class FlowStream final : public Stream {
 public:
  FlowStream(Flow flow, WorkContext& context) : flow_(std::move(flow)), context_(context) {
    for (const plan::ColumnInfo& column : flow_.columns) types_.push_back(column.type);
  }

  [[nodiscard]] const std::vector<Type>& types() const override { return types_; }
  [[nodiscard]] std::optional<uint64_t> max_rows() const override { return flow_.LikelyRows(); }
  [[nodiscard]] uint32_t max_readers() const override { return flow_.UsefulThreads(context_); }
  std::unique_ptr<StreamReader> NewReader() override { return std::make_unique<PipelineReader>(flow_, context_); }

 private:
  Flow flow_;
  WorkContext& context_;
  std::vector<Type> types_;
};

}  // namespace

std::unique_ptr<Stream> OpenStream(const plan::Node& root, const plan::Inputs& inputs, SourceFactory& sources,
                                   WorkContext& context) {
  return std::make_unique<FlowStream>(Opener{inputs, sources, context}.Open(root), context);
}

}  // namespace bulkhead
