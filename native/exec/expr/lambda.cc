#include "exec/expr/lambda.h"

#include <algorithm>
#include <array>
#include <exception>

#include "column/string_arena.h"
#include "common/error.h"
#include "common/stack.h"
#include "exec/expr/flatten.h"
#include "exec/expr/function.h"
#include "exec/expr/mask.h"
#include "nested/lists.h"

namespace bulkhead {
namespace {

using plan::Expr;
using plan::Op;

constexpr uint32_t kLambdaCost = 60;

void FindElementTypes(const Expr& expr, std::vector<std::optional<Type>>& types) {
  if (expr.op == Op::kColumn && expr.column < types.size()) types[expr.column] = expr.type;
  // The columns in a LET's body are its other arguments.
  const size_t operands = expr.args.size() - (expr.op == Op::kLet && !expr.args.empty() ? 1 : 0);
  for (const Expr& operand : std::span(expr.args).first(operands)) FindElementTypes(operand, types);
}

bool IsVolatile(const Expr& expr) {
  return (expr.op == Op::kCall && expr.function->is_volatile) || std::ranges::any_of(expr.args, IsVolatile);
}

// The body is a program of its own, whose morsels are the flat batches.
class Lambda final : public Node {
 public:
  Lambda(Scope& scope, const Expr& let, const Nodes& args)
      : Node(scope, args, kLambdaCost),
        element_types_(ElementTypesOf(let)),
        lane_(LaneOf(let.args.back().type)),
        is_volatile_(IsVolatile(let.args.back())),
        program_(scope.context),
        morsel_(args.size()),
        flat_(scope.context.memory()),
        builder_(scope.context.memory()),
        strings_(scope.context.memory()),
        arrays_(let.column),
        captured_(args.size()) {
    RequireStack();
    if (is_volatile_) MarkAsVolatile();
    Nodes inputs;
    for (uint32_t index = 0; index < args.size(); ++index) {
      const Expr& given = let.args[index];
      const bool is_literal = index >= arrays_.size() && given.op == Op::kLiteral;
      inputs.push_back(is_literal ? BuildLiteral(program_, given.type, given.literal) : BuildColumn(program_, index));
      if (index < arrays_.size() ? !element_types_[index] : is_literal) continue;
      columns_.push_back({index, FlatValues(scope.context.memory())});
    }
    body_ = program_.Compile(let.args.back(), inputs);
  }

 private:
  struct Column {
    uint32_t argument;
    FlatValues values;
  };

  struct Failure {
    uint32_t row;
    std::exception_ptr error;
  };

  void Prepare() override {
    shape_.lane = Lane::kString;
    shape_.may_fail = true;
  }

  FlatColumn Compute(const Rows& rows) override {
    strings_.Reuse();
    failures_.clear();
    std::fill_n(Output<StringRef>(), rows.count, StringRef());
    bool has_failed = !Start(rows, nullptr);
    while (flat_.Next()) {
      const Rows elements = Show();
      const FlatColumn results = body_->Eval(elements, lane_);
      if (program_.scope().failed_serial == elements.serial) {
        // It might not fail again.
        if (is_volatile_) NoteFailures(elements);
        has_failed = true;
      }
      packed::WithLane(lane_, [&]<class T>(T) { Pack<T>(results); });
    }
    if (has_failed || !failures_.empty()) scope_.failed_serial = failed_serial_ = rows.serial;
    return {Output<StringRef>(), shape_.nullable ? OutputValidity() : nullptr};
  }

  // Failures are rare, so the rows that count are computed again to find theirs.
  void RaiseIn(const Rows& rows, const uint8_t* counted) override {
    for (size_t index = 0; index < arrays_.size(); ++index) arg(index).RaiseFailures(rows, counted);
    if (!Start(rows, counted))
      throw Error(ErrorKind::kInvalid, "The arrays of a lambda must have the same number of elements");
    uint8_t* has_elements = Reserve(has_elements_, 1);
    for (uint32_t row = 0; row < rows.count; ++row) has_elements[row] = flat_.length(row) > 0 ? 1 : 0;
    for (size_t index = arrays_.size(); index < args_.size(); ++index) arg(index).RaiseFailures(rows, has_elements);
    while (failed_serial_ == rows.serial && !is_volatile_ && flat_.Next()) {
      const Rows elements = Show();
      body_->Eval(elements, lane_);
      body_->RaiseFailures(elements, nullptr);
    }
    for (const Failure& failure : failures_) {
      if (failed_serial_ == rows.serial && counted[failure.row] != 0) std::rethrow_exception(failure.error);
    }
  }

  // Keeps the first error of a row until it is known whether the row counts.
  template <class Step>
  void Attempt(uint32_t row, Step step) {
    try {
      step();
    } catch (const Error&) {
      // If the whole query has failed, this throws again.
      scope_.context.Checkpoint();
      if (!HasFailed(row)) failures_.push_back({row, std::current_exception()});
    }
  }

  [[nodiscard]] bool HasFailed(uint32_t row) const {
    return std::ranges::find(failures_, row, &Failure::row) != failures_.end();
  }

  void NoteFailures(const Rows& elements) {
    std::array<uint8_t, kBatchRows> own{};
    uint8_t* next = own.data();
    for (const ElementRun& run : flat_.runs()) {
      std::fill_n(next, run.count, 1);
      Attempt(run.row, [&] { body_->RaiseFailures(elements, own.data()); });
      next = std::fill_n(next, run.count, 0);
    }
  }

  // Gives the flattener the rows that are `wanted`, which by default are all. False if one's arrays differ in length.
  bool Start(const Rows& rows, const uint8_t* wanted) {
    uint8_t* valid = OutputValidity();
    std::fill_n(valid, rows.count, 1);
    for (size_t index = 0; index < arrays_.size(); ++index) {
      arrays_[index] = arg(index).Eval(rows, Lane::kString);
      if (arrays_[index].valid != nullptr) IntersectMasks(valid, arrays_[index].valid, rows.count, valid);
    }
    for (const Column& column : columns_) {
      if (column.argument < arrays_.size() || rows.count == 0) continue;
      Node& value = arg(column.argument);
      captured_[column.argument] = ViewOfPlain(value.Eval(rows), value.shape().lane, rows.count);
    }
    bool are_alike = true;
    const std::span<uint64_t> lengths = flat_.Start(rows.count);
    wanted = MaskOrOnes(wanted);
    for (uint32_t row = 0; row < rows.count; ++row) {
      lengths[row] = 0;
      if ((valid[row] & wanted[row]) == 0) continue;
      const uint32_t length = ArrayLength(arrays_.front(), row);
      const auto differs = [=](FlatColumn other) { return ArrayLength(other, row) != length; };
      if (std::any_of(arrays_.begin() + 1, arrays_.end(), differs)) {
        are_alike = false;
      } else {
        lengths[row] = length;
      }
    }
    return are_alike;
  }

  // Binds the body to the flat batch.
  Rows Show() {
    Scope& inner = program_.scope();
    inner.context.Checkpoint();
    for (auto& [argument, values] : columns_) {
      morsel_.view(argument) =
          argument < arrays_.size()
              ? values.Elements(arrays_[argument], element_types_[argument].value_or(Type{}), flat_)
              : values.Repeated(captured_[argument], flat_);
    }
    inner.morsel = morsel_.WithRows(flat_.count());
    ++inner.morsel_serial;
    body_->Bind();
    return {0, flat_.count(), nullptr, nullptr, ++inner.last_serial};
  }

  template <class T>
  void Pack(FlatColumn results) {
    constexpr bool kIsText = std::is_same_v<T, std::string_view>;
    const auto* values = ValuesOf<std::conditional_t<kIsText, StringRef, T>>(results);
    const uint8_t* valid = results.valid;
    if (valid != nullptr && CountMask(valid, flat_.count()) == flat_.count()) valid = nullptr;
    auto* out = Output<StringRef>();
    for (const ElementRun& run : flat_.runs()) {
      const bool ends = run.first + run.count == flat_.length(run.row);
      const auto* own = std::exchange(values, values + run.count);
      if constexpr (!kIsText) {
        if (valid == nullptr && run.first == 0 && ends) {
          out[run.row] = StringRef(packed::MakeList(strings_, std::span(own, run.count)));
          continue;
        }
      }
      const uint8_t* own_valid = valid == nullptr ? nullptr : std::exchange(valid, valid + run.count);
      if (HasFailed(run.row)) continue;
      Attempt(run.row, [&] {
        if (run.first == 0) builder_.Start(lane_);
        for (uint32_t at = 0; at < run.count; ++at) {
          if (own_valid != nullptr && own_valid[at] == 0) {
            builder_.AddNull();
          } else if constexpr (kIsText) {
            builder_.AddBytes(own[at].view());
          } else {
            builder_.Add(own[at]);
          }
        }
        if (ends) out[run.row] = StringRef(builder_.Finish(strings_));
      });
    }
  }

  const std::vector<std::optional<Type>> element_types_;
  const Lane lane_;
  const bool is_volatile_;
  Program program_;
  ComputedMorsel morsel_;
  Node* body_ = nullptr;
  std::vector<Column> columns_;
  Flattener flat_;
  packed::Builder builder_;
  StringArena strings_;
  std::vector<FlatColumn> arrays_;
  std::vector<BlockView> captured_;
  Buffer has_elements_;
  std::vector<Failure> failures_;
  uint64_t failed_serial_ = 0;
};

}  // namespace

std::vector<std::optional<Type>> ElementTypesOf(const Expr& let) {
  std::vector<std::optional<Type>> types(let.column);
  if (!types.empty()) FindElementTypes(let.args.back(), types);
  return types;
}

Node* BuildLambda(Program& program, const Expr& let, const Nodes& args) { return program.Make<Lambda>(let, args); }

}  // namespace bulkhead
