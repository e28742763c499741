#include "exec/join/key_word.h"

#include "common/simd.h"
#include "exec/describe.h"
#include "exec/expr/builders.h"
#include "exec/expr/check.h"
#include "exec/expr/mask.h"
#include "exec/expr/order.h"

namespace bulkhead {
namespace {

uint64_t WordOf(const StringRef& value) { return value.Hash(); }
uint64_t WordOf(double value) { return OrderedBits(value); }
// The same for a value in any lane, since the two sides of a join may differ in theirs.
uint64_t WordOf(Int128 value) {
  const auto excess = static_cast<uint64_t>(value >> 64) - static_cast<uint64_t>(static_cast<int64_t>(value) >> 63);
  return static_cast<uint64_t>(value) + excess * kHashMultiplier;
}

// Mixes one more key into a hash.
class KeyHash final : public Node {
 public:
  KeyHash(Scope& scope, Node* hash, Node* key) : Node(scope, {hash, key}, 4) {}

 private:
  void Prepare() override { SetIntegerShape(Range::Of<int64_t>()); }

  FlatColumn Compute(const Rows& rows) override {
    const Lane lane = std::max(arg(1).shape().lane, Lane::kI32);
    const FlatColumn hash = arg(0).Eval(rows, Lane::kI64);
    const FlatColumn key = arg(1).Eval(rows, lane);
    WithOrderedLane(lane, [&]<class T>(T) {
      using Wide = std::conditional_t<kIsInteger<T>, Int128, const T&>;
      const auto mix = [](int64_t so_far, Wide value) {
        return HashWord(WordOf(value), static_cast<uint64_t>(so_far) + kHashSeed);
      };
      Map(rows.count, Output<int64_t>(), mix, ValuesOf<int64_t>(hash), ValuesOf<T>(key));
    });
    return {Output<int64_t>(), IntersectMasks(hash.valid, key.valid, rows.count, OutputValidity())};
  }
};

}  // namespace

KeyWord::KeyWord(std::span<const plan::ColumnInfo> probed, std::span<const plan::ColumnInfo> built) {
  plan::Require(probed.size() == built.size(), "a join's keys must come in pairs");
  Range words;
  for (size_t key = 0; key < built.size(); ++key) {
    plan::Require(AreAlike(probed[key].type, built[key].type), "a join's keys must be alike");
    is_exact_ = is_exact_ && StorageLane(probed[key]) == Lane::kI64 && StorageLane(built[key]) == Lane::kI64;
    if (!is_exact_) continue;
    const Range bounds = BoundsOf(probed[key]).Hull(BoundsOf(built[key]));
    const Int128 span = bounds.max - bounds.min + 1;
    if (key > 0) spans_.push_back(span);
    is_exact_ = key == 0 || Range::Of<int64_t>().Contains(span);
    if (!is_exact_) continue;
    words = {words.min * span + bounds.min, words.max * span + bounds.max};
    is_exact_ = Range::Of<int64_t>().Contains(words);
  }
}

Node* KeyWord::Build(Program& program, const std::vector<Node*>& keys) const {
  if (!is_exact_ || keys.empty()) {
    Node* hash = BuildInteger(program, 0);
    for (Node* key : keys) hash = program.Make<KeyHash>(hash, key);
    return program.Tabulated(hash);
  }
  const plan::Expr add{plan::Op::kAdd, {.kind = TypeKind::kLargeInt}, {}, 0, {}};
  Node* word = keys.front();
  for (size_t key = 1; key < keys.size(); ++key) {
    word = BuildIntegerArithmetic(program, add, {BuildScaleUp(program, word, spans_[key - 1], add.type), keys[key]});
  }
  return word;
}

}  // namespace bulkhead
