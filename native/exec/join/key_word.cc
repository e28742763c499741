#include "exec/join/key_word.h"

#include "common/simd.h"
#include "exec/expr/builders.h"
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

Node* BuildKeyWord(Program& program, const std::vector<Node*>& keys, bool is_exact) {
  if (is_exact && !keys.empty()) return keys.front();
  Node* word = BuildInteger(program, 0);
  for (Node* key : keys) word = program.Make<KeyHash>(word, key);
  return program.Tabulated(word);
}

}  // namespace bulkhead
