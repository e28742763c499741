// AND, OR, NOT and IS NULL.
#include <algorithm>
#include <cstring>

#include "common/simd.h"
#include "exec/expr/builders.h"
#include "exec/expr/mask.h"

namespace bulkhead {
namespace {

using plan::Op;

// One operand equal to `decisive` settles the result: false for AND, true for OR.
class Connective final : public Node {
 public:
  Connective(Scope& scope, const Nodes& args, bool decisive)
      : Node(scope, args, static_cast<uint32_t>(args.size() / 4)), decisive_(decisive ? 1 : 0) {}

 private:
  // Left to right, as MySQL: an operand cannot fail in a row that earlier ones have settled.
  void RaiseIn(const Rows& rows, const uint8_t* counted) override {
    uint8_t* open = Reserve(open_, 1);
    std::memcpy(open, counted, rows.count);
    for (Node* operand : args_) {
      operand->RaiseFailures(rows, open);
      DropSettled(rows, operand->Eval(rows, Lane::kI8), open);
    }
  }

  void Prepare() override {
    const auto always = [](Int128 value) {
      return [=](Node* node) { return node->shape().range == Range{value, value}; };
    };
    const auto settles = [&](Node* node) { return !node->shape().nullable && always(decisive_)(node); };
    if (std::any_of(args_.begin(), args_.end(), settles)) shape_.range = {decisive_, decisive_};
    if (std::all_of(args_.begin(), args_.end(), always(1 - decisive_))) shape_.range = {1 - decisive_, 1 - decisive_};
  }

  void DropSettled(const Rows& rows, FlatColumn operand, uint8_t* open) const {
    const auto drop = [decisive = decisive_](uint8_t is_open, uint8_t value, uint8_t valid) {
      return is_open & ((value ^ decisive) | (valid ^ 1));
    };
    Map(rows.count, open, drop, open, MaskOf(operand), MaskOrOnes(operand.valid));
  }

  FlatColumn Compute(const Rows& rows) override {
    uint8_t* open = OutputMask();
    std::memset(open, 1, rows.count);
    const uint8_t* all_valid = nullptr;
    for (Node* operand : args_) {
      const FlatColumn value = operand->Eval(rows, Lane::kI8);
      DropSettled(rows, value, open);
      if (value.valid != nullptr) all_valid = IntersectMasks(all_valid, value.valid, rows.count, OutputValidity());
    }
    if (all_valid != nullptr) {
      Map(
          rows.count, OutputValidity(), [](uint8_t is_open, uint8_t valid) { return (is_open ^ 1) | valid; }, open,
          all_valid);
    }
    if (decisive_ == 1)
      Map(
          rows.count, open, [](uint8_t is_open) { return is_open ^ 1; }, open);
    return {open, all_valid == nullptr ? nullptr : OutputValidity()};
  }

  uint8_t decisive_;
  Buffer open_;
};

class Not final : public Node {
 public:
  Not(Scope& scope, Node* operand) : Node(scope, {operand}, 0) {}

 private:
  void Prepare() override { shape_.range = {1 - arg(0).shape().range.max, 1 - arg(0).shape().range.min}; }

  FlatColumn Compute(const Rows& rows) override {
    const FlatColumn operand = arg(0).Eval(rows, Lane::kI8);
    Map(
        rows.count, OutputMask(), [](uint8_t value) { return value ^ 1; }, MaskOf(operand));
    return {OutputMask(), operand.valid};
  }
};

class IsNotNull final : public Node {
 public:
  IsNotNull(Scope& scope, Node* operand) : Node(scope, {operand}, 1) {}

 private:
  void Prepare() override {
    if (!std::exchange(shape_.nullable, false)) shape_.range.min = 1;
  }

  FlatColumn Compute(const Rows& rows) override {
    const uint8_t* valid = arg(0).Validity(rows);
    return {MaskOrOnes(valid), nullptr};
  }
};

}  // namespace

Node* BuildLogic(Program& program, Op op, const Nodes& args) {
  if (op == Op::kNot) return program.Make<Not>(args[0]);
  if (op == Op::kIsNull) return program.Make<Not>(program.Make<IsNotNull>(args[0]));
  return program.Make<Connective>(args, op == Op::kOr);
}

}  // namespace bulkhead
