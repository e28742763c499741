#include "exec/join/membership.h"

#include <utility>

#include "exec/expr/mask.h"

namespace bulkhead {
namespace {

// A byte for every code pays if there are no more codes than this for each row tested.
constexpr uint64_t kCodesPerRow = 4;

class Membership final : public Node {
 public:
  Membership(Scope& scope, Node* word, std::function<const KeySet*()> await_set)
      : Node(scope, {word}, 3), await_set_(std::move(await_set)), table_(scope.context.memory()) {}

 private:
  void Prepare() override {
    set_ = await_set_();
    by_code_ = nullptr;
    if (set_ == nullptr) {
      shape_.range.min = 1;
      shape_.nullable = false;
    } else if (!set_->MayHoldAnyOf(arg(0).shape().range)) {
      shape_.range.max = 0;
    }
  }

  FlatColumn Compute(const Rows& rows) override {
    if (set_ == nullptr) return {UniformMask(true), nullptr};
    Node& word = arg(0);
    const Coding& coding = word.coding();
    if (by_code_ == nullptr && IsWorthTabulating(rows)) by_code_ = set_->Tabulate(coding.base, coding.domain, table_);
    if (by_code_ != nullptr) {
      Gather(by_code_, 1, word.Codes(rows), coding.code_bytes, rows.count, OutputMask());
      return {OutputMask(), word.Validity(rows)};
    }
    const auto test = [&]<class T>(T) {
      const FlatColumn words = word.Eval(rows, kLaneOf<T>);
      set_->MayHold(ValuesOf<T>(words), rows.count, OutputMask());
      return FlatColumn{OutputMask(), words.valid};
    };
    return word.shape().lane <= Lane::kI32 ? test(int32_t{}) : test(int64_t{});
  }

  [[nodiscard]] bool IsWorthTabulating(const Rows& rows) const {
    const Coding& coding = arg(0).coding();
    const uint64_t likely_rows = uint64_t{rows.count} * (scope_.morsel->rows / kBatchRows + 1);
    return set_->is_direct() && arg(0).stores_codes() && coding.table == nullptr && coding.step == 1 &&
           coding.domain <= likely_rows * kCodesPerRow;
  }

  std::function<const KeySet*()> await_set_;
  const KeySet* set_ = nullptr;
  Array<uint8_t> table_;
  const uint8_t* by_code_ = nullptr;
};

}  // namespace

Node* BuildMembership(Program& program, Node* word, std::function<const KeySet*()> await_set) {
  return program.Make<Membership>(word, std::move(await_set));
}

}  // namespace bulkhead
