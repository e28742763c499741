// Columns and literals.
#include <algorithm>

#include "column/string_arena.h"
#include "exec/expr/builders.h"
#include "exec/expr/mask.h"

namespace bulkhead {
namespace {

class Column final : public Node {
 public:
  // With `joined`, `index` is that of the join; otherwise, that of the morsel's column.
  Column(Scope& scope, uint32_t index, const BlockView* joined)
      : Node(scope, {}, joined == nullptr ? 0 : 1), index_(index), joined_(joined) {
    MarkAsColumn();
  }

 private:
  void Prepare() override {
    slice_ = joined_ == nullptr ? scope_.morsel->columns[index_] : Morsel::Slice{joined_, 0};
    const BlockView& block = *slice_.block;
    shape_.lane = block.lane;
    shape_.range = block.range;
    shape_.nullable = block.has_nulls;
    coding_ = block.coding;
    stores_codes_ = coding_.domain > 0;
    if (stores_codes_ && coding_.table == nullptr) SetIntegerShape(block.range);
  }

  FlatColumn Compute(const Rows& rows) override {
    const BlockView& block = *slice_.block;
    FlatColumn column{Read(rows, block.data, block.row_bytes(), [&] { return Output(block.lane); }), nullptr};
    if (block.has_nulls) column.valid = Read(rows, block.valid, 1, [&] { return OutputValidity(); });
    return column;
  }

  const void* ComputeCodes(const Rows& rows) override {
    if (!stores_codes_) return Node::ComputeCodes(rows);
    return Read(rows, slice_.block->data, coding_.code_bytes, [&] { return OutputCodes(); });
  }

  // Copies nothing unless rows are selected.
  template <class MakeOutput>
  const uint8_t* Read(const Rows& rows, const void* data, size_t row_bytes, MakeOutput make_output) const {
    if (joined_ != nullptr) {
      void* out = make_output();
      Gather(data, row_bytes, rows.partners + size_t{index_} * kBatchRows, sizeof(uint32_t), rows.count, out);
      return static_cast<const uint8_t*>(out);
    }
    const uint8_t* first = static_cast<const uint8_t*>(data) + (size_t{slice_.first_row} + rows.start) * row_bytes;
    if (rows.selection == nullptr) return first;
    void* out = make_output();
    Gather(first, row_bytes, rows.selection, sizeof(uint16_t), rows.count, out);
    return static_cast<const uint8_t*>(out);
  }

  uint32_t index_;
  const BlockView* joined_;
  Morsel::Slice slice_;
};

class Literal final : public Node {
 public:
  Literal(Scope& scope, Type type, const plan::Literal& literal)
      : Node(scope, {}, 0),
        type_(type),
        is_null_(std::holds_alternative<std::monostate>(literal)),
        arena_(scope.context.memory()) {
    if (const auto* exact = std::get_if<Int128>(&literal)) exact_ = *exact;
    if (const auto* real = std::get_if<double>(&literal)) real_ = *real;
    if (const auto* text = std::get_if<std::string>(&literal)) text_ = arena_.Copy(StringRef(*text));
  }

 private:
  void Prepare() override {
    shape_.nullable = is_null_;
    SetIntegerShape({exact_, exact_});
    if (type_.is_real()) shape_.lane = Lane::kF64;
    if (type_.is_string()) shape_.lane = Lane::kString;
  }

  FlatColumn Compute(const Rows& rows) override { return ComputeIn(rows, shape_.lane); }

  FlatColumn ComputeIn(const Rows& rows, Lane lane) override {
    if (lane == Lane::kF32) return Node::ComputeIn(rows, lane);
    uint32_t& filled = filled_rows_[static_cast<size_t>(lane)];
    if (filled < rows.count) {
      const auto fill = [&]<class T>(T value) { std::fill_n(Output<T>(), rows.count, value); };
      if (lane == Lane::kF64) fill(real_);
      if (lane == Lane::kString) fill(text_);
      if (IsIntegerLane(lane)) WithIntegerLane(lane, [&]<class T>(T) { fill(static_cast<T>(exact_)); });
      filled = rows.count;
    }
    return {Output(lane), is_null_ ? UniformMask(false) : nullptr};
  }

  Type type_;
  bool is_null_;
  StringArena arena_;
  Int128 exact_ = 0;
  double real_ = 0;
  StringRef text_;
  std::array<uint32_t, kLaneCount> filled_rows_{};
};

}  // namespace

Node* BuildColumn(Program& program, uint32_t morsel_column) { return program.Make<Column>(morsel_column, nullptr); }

Node* BuildPartnerColumn(Program& program, const BlockView& column, uint32_t join) {
  return program.Make<Column>(join, &column);
}

Node* BuildLiteral(Program& program, Type type, const plan::Literal& literal) {
  return program.Make<Literal>(type, literal);
}

Node* BuildInteger(Program& program, Int128 value) {
  return BuildLiteral(program, {.kind = TypeKind::kLargeInt}, value);
}

}  // namespace bulkhead
