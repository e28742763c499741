#include "exec/aggregate/aggregate_worker.h"

#include <algorithm>

#include "exec/aggregate/code_groups.h"

namespace bulkhead {
namespace {

class Worker {
 public:
  Worker(Grouping& grouping, ThreadGroups& groups)
      : grouping_(grouping),
        groups_(groups),
        pipeline_(grouping.input, grouping.context),
        by_codes_(grouping.format),
        packed_(grouping.format.memory),
        taken_(grouping.format.memory),
        values_(grouping.format.memory) {
    for (const plan::Expr& key : grouping.plan.keys) keys_.push_back(pipeline_.AddOutput(key));
    for (const plan::Expr* argument : grouping.measures.arguments())
      arguments_.push_back(pipeline_.AddOutput(*argument));
    for (const auto& interner : grouping.interners) {
      string_ids_.push_back(interner ? std::make_unique<StringIds>(*interner, grouping.format.memory) : nullptr);
    }
  }

  void Run() {
    if (keys_.empty()) return ReduceAll();
    packed_.Resize(size_t{kBatchRows} * grouping_.format.key_words);
    while (pipeline_.NextMorsel()) {
      if (!pipeline_.NextBatch()) continue;
      if (by_codes_.Bind(keys_, WorthwhileCodeSlots())) {
        GroupByCodes();
      } else {
        GroupByValues();
      }
    }
  }

 private:
  void ReduceAll() {
    Array<uint64_t> group(grouping_.format.memory);
    group.Assign(grouping_.format.stride(), 0);
    while (pipeline_.NextBatchOfAnyMorsel()) {
      uint32_t cost = 0;
      for (const Node* argument : arguments_) cost = std::max(cost, argument->shape().cost + 1);
      if (cost > 0) pipeline_.batch().CompactForCost(cost);
      grouping_.measures.Reduce(arguments_, pipeline_.batch(), group.data(), groups_.strings());
    }
    if (group[0] > 0) groups_.AddGroups(group.data(), 1);
  }

  // Every slot is read at the morsel's end, which must cost less than hashing its rows would have.
  [[nodiscard]] uint64_t WorthwhileCodeSlots() {
    const Batch& first = pipeline_.batch();
    const uint64_t rows = pipeline_.morsel_rows();
    const uint64_t likely_live = rows * first.live_count() / std::min<uint64_t>(rows, kBatchRows);
    const bool is_one_string = keys_.size() == 1 && string_ids_[0] != nullptr;
    return std::max<uint64_t>(is_one_string ? likely_live : likely_live / 8, rows / 32) + 1;
  }

  void GroupByCodes() {
    do {
      by_codes_.Add(arguments_, pipeline_.batch(), groups_.strings());
    } while (pipeline_.NextBatch());

    taken_.Resize(size_t{kBatchRows} * grouping_.format.stride());
    values_.Resize(kBatchRows);
    std::array<uint32_t, kBatchRows> codes;
    std::array<uint8_t, kBatchRows> valid;
    while (const uint32_t count = by_codes_.Take(taken_.data())) {
      grouping_.context.Checkpoint();
      ClearKeys(count);
      for (size_t key = 0; key < keys_.size(); ++key) {
        Coding coding = keys_[key]->coding();
        coding.code_bytes = sizeof(uint32_t);
        by_codes_.CodesOf(key, count, codes.data());
        DecodeValues(coding, codes.data(), count, LaneOfKey(key), values_.data());
        Pack(key, {values_.data(), DecodeValidity(coding, codes.data(), count, valid.data())}, count);
      }
      PlaceKeys(grouping_.format, packed_.data(), count, taken_.data());
      groups_.AddGroups(taken_.data(), count);
    }
  }

  void GroupByValues() {
    Batch& batch = pipeline_.batch();
    do {
      batch.Compact();
      const uint32_t count = batch.rows().count;
      ClearKeys(count);
      for (size_t key = 0; key < keys_.size(); ++key) {
        if (string_ids_[key]) {
          string_ids_[key]->Of(*keys_[key], batch, ids_.data());
          grouping_.layout.Pack(key, {ids_.data(), nullptr}, count, packed_.data());
        } else {
          Pack(key, batch.Eval(*keys_[key], LaneOfKey(key)), count);
        }
      }
      groups_.AddRows(packed_.data(), arguments_, batch);
    } while (pipeline_.NextBatch());
  }

  [[nodiscard]] Lane LaneOfKey(size_t key) const {
    return string_ids_[key] ? Lane::kString : grouping_.layout.lane(key);
  }

  void ClearKeys(uint32_t count) {
    for (size_t word = 0; word < grouping_.format.key_words; ++word) std::fill_n(&packed_[word * kBatchRows], count, 0);
  }

  void Pack(size_t key, FlatColumn column, uint32_t count) {
    if (string_ids_[key]) {
      grouping_.interners[key]->Intern(column, count, ids_.data());
      column = {ids_.data(), nullptr};
    }
    grouping_.layout.Pack(key, column, count, packed_.data());
  }

  Grouping& grouping_;
  ThreadGroups& groups_;
  Pipeline pipeline_;
  std::vector<Node*> keys_;
  std::vector<Node*> arguments_;
  std::vector<std::unique_ptr<StringIds>> string_ids_;
  CodeGroups by_codes_;
  Array<uint64_t> packed_;
  Array<uint64_t> taken_;
  Array<Int128> values_;
  std::array<uint32_t, kBatchRows> ids_;
};

}  // namespace

void AggregateInto(Grouping& grouping, ThreadGroups& groups) { Worker(grouping, groups).Run(); }

}  // namespace bulkhead
