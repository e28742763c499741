#include <algorithm>

#include "exec/expr/check.h"
#include "exec/live_rows.h"
#include "exec/operators.h"
#include "exec/profile.h"
#include "exec/seek.h"

namespace bulkhead {
namespace {

// Tests conjuncts in order of cost per row dropped, as measured so far.
class FilterStep final : public Step {
 public:
  // Extends the pipeline's last step if that is a filter, so that screens and conjuncts are ordered together.
  static void Add(Pipeline& pipeline, Node* node, bool is_screen) {
    auto* filter = dynamic_cast<FilterStep*>(Profile::BeneathSamplers(pipeline.last_step()));
    if (filter == nullptr) {
      pipeline.AddStep(std::make_unique<FilterStep>());
      filter = static_cast<FilterStep*>(pipeline.last_step());
    }
    filter->conjuncts_.push_back({node, filter->conjuncts_.size(), is_screen});
  }

  bool BindMorsel() override {
    std::sort(conjuncts_.begin(), conjuncts_.end(),
              [](const Conjunct& a, const Conjunct& b) { return a.Rank() < b.Rank(); });
    active_.clear();
    for (Conjunct& conjunct : conjuncts_) {
      conjunct.node->Bind();
      conjunct.tested /= 2;
      conjunct.dropped /= 2;
      const Shape& shape = conjunct.node->shape();
      if (!shape.may_fail && shape.range.max == 0) return false;
      if (shape.may_fail || shape.nullable || shape.range.min == 0) active_.push_back(&conjunct);
    }
    // Those that can overflow come last and as written, so that their guards have run.
    const auto fallible = std::stable_partition(
        active_.begin(), active_.end(), [](const Conjunct* conjunct) { return !conjunct->node->shape().may_fail; });
    std::sort(fallible, active_.end(), [](const Conjunct* a, const Conjunct* b) { return a->position < b->position; });
    return true;
  }

  void Apply(Batch& batch) override {
    for (Conjunct* conjunct : active_) {
      const uint32_t before = batch.live_count();
      if (before == 0) return;
      if (conjunct->IsIdle()) continue;
      batch.CompactForCost(conjunct->node->shape().cost);
      batch.Keep(batch.Eval(*conjunct->node, Lane::kI8));
      conjunct->tested += before;
      conjunct->dropped += before - batch.live_count();
    }
  }

 private:
  struct Conjunct {
    Node* node;
    size_t position;
    bool is_screen;
    double tested = 0;
    double dropped = 0;

    // A screen that drops little is not worth its cost. It is tried again as the counts fade.
    [[nodiscard]] bool IsIdle() const { return is_screen && tested >= 2 * kBatchRows && dropped * 3 < tested; }

    [[nodiscard]] double Rank() const {
      const uint32_t cost = node->shape().cost == 0 ? node->full_cost() : node->shape().cost;
      return (cost + 0.5) * (tested + 2) / (dropped + 1);
    }
  };

  std::vector<Conjunct> conjuncts_;
  std::vector<Conjunct*> active_;
};

}  // namespace

Flow OpenFilter(const plan::Filter& filter, Flow input) {
  CheckPredicate(filter.predicate, input.columns);
  SeekNow(input, SeeksOf(filter.predicate));
  input.operators.emplace_back([&filter](Pipeline& pipeline) {
    for (Node* conjunct : pipeline.program().CompileConjuncts(filter.predicate, pipeline.columns())) {
      FilterStep::Add(pipeline, conjunct, false);
    }
  });
  return input;
}

Flow WithoutDeletedRows(Flow scan) {
  scan.operators.emplace_back([width = scan.source_width](Pipeline& pipeline) {
    FilterStep::Add(pipeline, BuildLiveRows(pipeline.program(), width), false);
  });
  return scan;
}

Flow AllowScreens(Flow scan, uint64_t rows) {
  for (auto& screens : scan.screens) screens = std::make_shared<Screens>(Screens{rows, {}});
  scan.operators.emplace_back([screens = scan.screens](Pipeline& pipeline) {
    for (size_t column = 0; column < screens.size(); ++column) {
      for (const auto& build : screens[column]->tests) {
        FilterStep::Add(pipeline, build(pipeline.program(), pipeline.columns()[column]), true);
      }
    }
  });
  return scan;
}

Flow plan::Open(const Filter& filter, Opening& opening) { return OpenFilter(filter, opening.Input()); }

}  // namespace bulkhead
