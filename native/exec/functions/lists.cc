// IN over a long list, which is searched where it lies in the plan. src/fe/sql/packed-list.ts gives its form.
#include <algorithm>

#include "common/bisect.h"
#include "common/hash.h"
#include "exec/expr/order.h"
#include "exec/functions/forms.h"

namespace bulkhead {
namespace {

constexpr size_t kHeaderBytes = 8;
constexpr uint32_t kSearchCost = 24;

struct PackedList {
  explicit PackedList(std::string_view bytes) {
    plan::Require(bytes.size() >= kHeaderBytes, "a packed list lacks its header");
    count = LoadUnaligned<uint32_t>(bytes.data());
    width = LoadUnaligned<uint32_t>(bytes.data() + sizeof count);
    items = bytes.substr(kHeaderBytes);
  }

  template <class Stored>
  [[nodiscard]] Stored At(uint32_t index) const {
    if constexpr (std::is_same_v<Stored, std::string_view>) {
      const uint32_t start = index == 0 ? 0 : At<uint32_t>(index - 1);
      return {items.data() + size_t{count} * sizeof(uint32_t) + start, At<uint32_t>(index) - start};
    } else {
      return LoadUnaligned<Stored>(items.data() + size_t{index} * sizeof(Stored));
    }
  }

  [[nodiscard]] bool HoldsStrings() const {
    const size_t ends_bytes = size_t{count} * sizeof(uint32_t);
    if (width != 0 || ends_bytes > items.size()) return false;
    uint32_t end = 0;
    for (uint32_t index = 0; index < count; ++index) {
      if (At<uint32_t>(index) < end) return false;
      end = At<uint32_t>(index);
    }
    return ends_bytes + end == items.size();
  }

  uint32_t count;
  uint32_t width;
  std::string_view items;
};

template <class T, class Stored>
class InPackedList final : public Node {
 public:
  InPackedList(Scope& scope, Node* operand, PackedList list)
      : Node(scope, {operand}, kSearchCost), list_(list), end_(list.count) {}

 private:
  static bool IsBelow(Stored item, const T& value) {
    if constexpr (std::is_same_v<T, StringRef>) {
      return item < value.view();
    } else {
      return IsLess(static_cast<T>(item), value);
    }
  }

  static bool IsSame(Stored item, const T& value) {
    if constexpr (std::is_same_v<T, StringRef>) {
      return item == value.view();
    } else {
      return static_cast<T>(item) == value;
    }
  }

  // The first of the items from `first` to `end` that `passes` fails for.
  template <class Test>
  uint32_t Search(uint32_t first, uint32_t end, const Test& passes) const {
    return FirstNot(first, end, [&](uint32_t at) { return passes(list_.At<Stored>(at)); });
  }

  void Prepare() override {
    if constexpr (std::is_same_v<T, Int128>) {
      const Range bounds = arg(0).shape().range;
      first_ = Search(0, list_.count, [&](Stored item) { return item < bounds.min; });
      end_ = Search(first_, list_.count, [&](Stored item) { return item <= bounds.max; });
      if (first_ == end_) shape_.range.max = 0;
    }
  }

  FlatColumn Compute(const Rows& rows) override {
    const FlatColumn operand = arg(0).Eval(rows, kLaneOf<T>);
    std::transform(ValuesOf<T>(operand), ValuesOf<T>(operand) + rows.count, OutputMask(), [&](const T& value) {
      const uint32_t at = Search(first_, end_, [&](Stored item) { return IsBelow(item, value); });
      return at < end_ && IsSame(list_.At<Stored>(at), value);
    });
    return {OutputMask(), operand.valid};
  }

  const PackedList list_;
  // The items within the morsel's bounds.
  uint32_t first_ = 0;
  uint32_t end_;
};

bool AcceptsList(const plan::Expr& call) {
  if (call.args.size() != 2 || call.type.kind != TypeKind::kBoolean) return false;
  const PackedList list(TextArgument(call, 1));
  const Type type = call.args[0].type;
  if (type.is_string()) return list.HoldsStrings();
  const bool has_width = list.width == 8 || (!type.is_real() && (list.width == 4 || list.width == 16));
  return has_width && list.items.size() == size_t{list.count} * list.width;
}

Node* BuildList(Program& program, const plan::Expr& call, const Nodes& args) {
  const PackedList list(TextArgument(call, 1));
  const Type type = call.args[0].type;
  if (type.is_string()) return program.Make<InPackedList<StringRef, std::string_view>>(args[0], list);
  if (type.is_real()) return program.Make<InPackedList<double, double>>(args[0], list);
  if (list.width == 4) return program.Make<InPackedList<Int128, int32_t>>(args[0], list);
  if (list.width == 8) return program.Make<InPackedList<Int128, int64_t>>(args[0], list);
  return program.Make<InPackedList<Int128, Int128>>(args[0], list);
}

const ScalarFunctions kFunctions{{"in_list", AcceptsList, BuildList}};

}  // namespace
}  // namespace bulkhead
