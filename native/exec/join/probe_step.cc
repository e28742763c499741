#include "exec/join/probe_step.h"

#include <atomic>
#include <numeric>

#include "common/simd.h"
#include "exec/expr/builders.h"
#include "exec/expr/mask.h"
#include "exec/join/membership.h"

namespace bulkhead {
namespace {

using plan::JoinKind;

constexpr uint32_t kNoRow = JoinIndex::kNoRow;
// A whole batch moves this far down its chains in well under a time slice.
constexpr uint32_t kLinksPerCheckpoint = 64;

class ProbeStep final : public Step {
 public:
  ProbeStep(BuildSide& build, Node& word, Node& may_match, Nodes conditions, WorkContext& context)
      : build_(build),
        kind_(build.plan().kind),
        word_(word),
        may_match_(may_match),
        conditions_(std::move(conditions)),
        context_(context),
        saved_(context.memory()) {}

  bool BindMorsel() override {
    may_match_.Bind();
    index_ = build_.index();
    finished_ = build_.rows() == 0 && !keeps_unmatched();
    pending_ = false;
    for (Node* condition : conditions_) condition->Bind();
    return keeps_unmatched() || may_match_.shape().may_fail || may_match_.shape().range.max == 1;
  }

  [[nodiscard]] bool finished() const override { return finished_; }

  void Apply(Batch& batch) override {
    batch.CompactForCost(word_.shape().cost + 4);
    const uint8_t* possible = Screen(batch);
    const bool is_settled = index_ == nullptr;
    if (kind_ == JoinKind::kAnti && is_settled) return KeepWhere(batch, possible, 0);
    if (!keeps_unmatched()) batch.Keep({possible, nullptr});
    if (is_settled || batch.live_count() == 0) return;
    batch.Compact();
    if (kind_ == JoinKind::kInner && build_.words().is_direct() && !index_->has_chains()) {
      index_->FindChains(ValuesOf<int64_t>(word_.Eval(batch.rows(), Lane::kI64)), batch.live_count(),
                         batch.AddPartners());
      return TestConditions(batch);
    }
    StartWalk(batch);
    if (kind_ <= JoinKind::kLeft) {
      pending_ = true;
      Resume(batch);
      return;
    }
    while (NextPairs(batch)) context_.Checkpoint();
    batch.Restore(saved_);
    KeepWhere(batch, marks_build() ? UniformMask(false) : matched_.data(), kind_ == JoinKind::kAnti ? 0 : 1);
  }

  bool Resume(Batch& batch) override {
    if (!pending_) return false;
    if (NextPairs(batch)) return true;
    pending_ = false;
    batch.Restore(saved_);
    KeepWhere(batch, kind_ == JoinKind::kLeft ? matched_.data() : UniformMask(true), 0);
    std::fill_n(batch.AddPartners(), saved_.count, build_.rows());
    return true;
  }

 private:
  [[nodiscard]] bool keeps_unmatched() const { return kind_ == JoinKind::kLeft || kind_ == JoinKind::kAnti; }
  [[nodiscard]] bool marks_build() const { return kind_ >= JoinKind::kBuildSemi; }

  static void KeepWhere(Batch& batch, const uint8_t* mask, uint8_t wanted) {
    std::array<uint8_t, kBatchRows> kept;
    Map(
        batch.rows().count, kept.data(), [=](uint8_t value) { return value == wanted; }, mask);
    batch.Keep({kept.data(), nullptr});
  }

  // The rows whose word the index may hold.
  const uint8_t* Screen(const Batch& batch) {
    const FlatColumn may_match = batch.Eval(may_match_, Lane::kI8);
    return IntersectMasks(MaskOf(may_match), may_match.valid, batch.rows().count, matched_.data());
  }

  void StartWalk(Batch& batch) {
    const uint32_t count = batch.live_count();
    saved_.CopyFrom(batch.row_set());
    walk_count_ = count;
    if (keeps_unmatched()) {
      walk_count_ = MaskToPositions(Screen(batch), count, walk_rows_.data());
    } else {
      std::iota(walk_rows_.begin(), walk_rows_.begin() + count, 0);
    }
    const FlatColumn words = word_.Eval(batch.rows(), Lane::kI64);
    Gather(words.values, sizeof(int64_t), walk_rows_.data(), sizeof(uint16_t), walk_count_, walk_words_.data());
    index_->FindChains(walk_words_.data(), walk_count_, walk_partners_.data());
    std::fill_n(matched_.begin(), count, 0);
  }

  // Moves every unfinished row one link down its chain, so that the cache misses of many rows overlap.
  // Lists the pairs whose words match.
  uint32_t Advance(uint32_t pairs) {
    const bool wants_one_match = kind_ == JoinKind::kSemi || kind_ == JoinKind::kAnti;
    uint32_t walking = 0;
    for (uint32_t i = 0; i < walk_count_; ++i) {
      const uint16_t row = walk_rows_[i];
      const uint32_t partner = walk_partners_[i];
      const int64_t word = walk_words_[i];
      const bool matches = index_->Matches(partner, word);
      pair_rows_[pairs] = row;
      pair_partners_[pairs] = partner;
      pairs += matches ? 1 : 0;
      bool is_done = wants_one_match && (matched_[row] != 0 || (matches && conditions_.empty()));
      // Whoever marked this row has gone on down the chain.
      if (marks_build() && matches && conditions_.empty()) is_done = !Mark(partner);
      walk_rows_[walking] = row;
      walk_words_[walking] = word;
      walk_partners_[walking] = index_->Next(partner);
      walking += !is_done && walk_partners_[walking] != kNoRow ? 1 : 0;
    }
    walk_count_ = walking;
    return pairs;
  }

  // Returns whether the row was unmarked.
  [[nodiscard]] bool Mark(uint32_t partner) const {
    const std::atomic_ref mark(build_.marks()[partner]);
    const bool is_new = mark.load(std::memory_order_relaxed) == 0;
    if (is_new) mark.store(1, std::memory_order_relaxed);
    return is_new;
  }

  // Fills the batch with the next pairs that match, and notes them. Returns false when there are no more.
  bool NextPairs(Batch& batch) {
    uint32_t pairs = 0;
    for (uint32_t link = 1; walk_count_ > 0 && pairs + walk_count_ <= kBatchRows; ++link) {
      pairs = Advance(pairs);
      // A hashed chain can hold any number of rows of another word, which give no pairs.
      if (link % kLinksPerCheckpoint == 0) context_.Checkpoint();
    }
    if (pairs == 0) return false;
    batch.Pick(saved_, pair_rows_.data(), pairs);
    std::copy_n(pair_partners_.begin(), pairs, batch.AddPartners());
    // Not compacted, so that the batch's rows stay in line with the pairs.
    for (Node* condition : conditions_) batch.Keep(batch.Eval(*condition, Lane::kI8));
    const uint8_t* live = MaskOrOnes(batch.live());
    for (uint32_t pair = 0; kind_ != JoinKind::kInner && pair < pairs; ++pair) {
      matched_[pair_rows_[pair]] |= live[pair];
      if (marks_build() && live[pair] != 0 && !conditions_.empty()) (void)Mark(pair_partners_[pair]);
    }
    return true;
  }

  void TestConditions(Batch& batch) const {
    for (Node* condition : conditions_) {
      if (batch.live_count() == 0) return;
      batch.CompactForCost(condition->shape().cost);
      batch.Keep(batch.Eval(*condition, Lane::kI8));
    }
  }

  BuildSide& build_;
  JoinKind kind_;
  Node& word_;
  Node& may_match_;
  Nodes conditions_;
  WorkContext& context_;
  const JoinIndex* index_ = nullptr;
  bool finished_ = false;

  // The batch being joined, and which of its rows have matched.
  RowSet saved_;
  bool pending_ = false;
  std::array<uint8_t, kBatchRows> matched_;
  // Its rows that are still walking a chain.
  uint32_t walk_count_ = 0;
  std::array<uint16_t, kBatchRows + 8> walk_rows_;
  std::array<int64_t, kBatchRows> walk_words_;
  std::array<uint32_t, kBatchRows> walk_partners_;
  std::array<uint16_t, kBatchRows> pair_rows_;
  std::array<uint32_t, kBatchRows> pair_partners_;
};

}  // namespace

void AttachProbe(BuildSide& build, Pipeline& pipeline) {
  const plan::Join& join = build.plan();
  Program& program = pipeline.program();
  const uint32_t number = pipeline.joins();
  const size_t width = build.input().columns.size();
  Nodes both = pipeline.columns();
  for (size_t column = 0; column < width; ++column)
    both.push_back(BuildPartnerColumn(program, build.columns()[column], number));

  Nodes keys;
  Nodes conditions;
  for (const plan::Expr& key : join.probe_keys) {
    keys.push_back(program.Compile(key, pipeline.columns()));
    const std::optional<size_t> stored = build.ColumnOfKey(keys.size() - 1);
    if (build.key_word().is_exact() || !stored) continue;
    const BlockView& build_key = build.columns()[*stored];
    conditions.push_back(BuildEqual(program, keys.back(), BuildPartnerColumn(program, build_key, number)));
  }
  if (join.condition)
    std::ranges::copy(program.CompileConjuncts(*join.condition, both), std::back_inserter(conditions));
  Node* word = build.key_word().Build(program, keys);
  Node* may_match = BuildMembership(program, word, [&build] {
    build.Await();
    return &build.words();
  });
  pipeline.AddStep(
      std::make_unique<ProbeStep>(build, *word, *may_match, std::move(conditions), program.scope().context));
  if (join.kind <= JoinKind::kLeft) pipeline.SetJoinedColumns(std::move(both));
}

}  // namespace bulkhead
