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
    values_.Resize(kBatchRows);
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
    const auto strings = std::ranges::count_if(string_ids_, [](const auto& ids) { return ids != nullptr; });
    const uint64_t rows_per_slot = strings == 0 ? 8 : keys_.size() == 1 ? 1 : 3;
    return std::max<uint64_t>(likely_live / rows_per_slot, rows / 32) + 1;
  }

  void GroupByCodes() {
    do {
      by_codes_.Add(arguments_, pipeline_.batch(), groups_.strings());
    } while (pipeline_.NextBatch());

    taken_.Resize(size_t{kBatchRows} * grouping_.format.stride());
    std::array<uint32_t, kBatchRows> codes;
    std::array<uint8_t, kBatchRows> valid;
    while (const uint32_t count = by_codes_.Take(taken_.data())) {
      grouping_.context.Checkpoint();
      ClearKeys(count);
      for (size_t key = 0; key < keys_.size(); ++key) {
        by_codes_.CodesOf(key, count, codes.data());
        FlatColumn column{values_.data(), nullptr};
        if (string_ids_[key]) {
          string_ids_[key]->OfCodes(*keys_[key], pipeline_.batch(), {codes.data(), sizeof(uint32_t), count}, ids());
        } else {
          Coding coding = keys_[key]->coding();
          coding.code_bytes = sizeof(uint32_t);
          DecodeValues(coding, codes.data(), count, grouping_.layout.lane(key), values_.data());
          column.valid = DecodeValidity(coding, codes.data(), count, valid.data());
        }
        grouping_.layout.Pack(key, column, count, packed_.data());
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
        if (string_ids_[key]) string_ids_[key]->Of(*keys_[key], batch, ids());
        const FlatColumn column =
            string_ids_[key] ? FlatColumn{ids(), nullptr} : batch.Eval(*keys_[key], grouping_.layout.lane(key));
        grouping_.layout.Pack(key, column, count, packed_.data());
      }
      groups_.AddRows(packed_.data(), arguments_, batch);
    } while (pipeline_.NextBatch());
  }

  [[nodiscard]] uint32_t* ids() const { return reinterpret_cast<uint32_t*>(values_.data()); }

  void ClearKeys(uint32_t count) {
    for (size_t word = 0; word < grouping_.format.key_words; ++word) std::fill_n(&packed_[word * kBatchRows], count, 0);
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
};

}  // namespace

void AggregateInto(Grouping& grouping, ThreadGroups& groups) { Worker(grouping, groups).Run(); }

}  // namespace bulkhead
