// Functions that compare the elements of arrays for equality. NULL equals NULL, except in ARRAYS_OVERLAP.
#include "exec/functions/arrays.h"

namespace bulkhead {
namespace {

using packed::ItemAt;
using packed::List;

constexpr size_t kStepsPerLookup = 8;

class Position {
 public:
  Position(const plan::Expr& call, WorkContext& /*context*/) {
    if (const std::string* element = LiteralText(call.args[1])) constant_ = OnlyItem(*element);
  }

  [[gnu::flatten]] int64_t operator()(Call& /*call*/, Text array, Text element) const {
    const List list(array);
    const packed::Item wanted = constant_ ? constant_ : OnlyItem(element);
    if (wanted && !list.has_nulls()) {
      if (list.lane() == Lane::kString) return PlaceOf(list, *wanted);
      if (list.lane() == Lane::kI32) return PlaceOf(list, packed::Decode<int32_t>(*wanted));
      if (list.lane() == Lane::kI64) return PlaceOf(list, packed::Decode<int64_t>(*wanted));
    }
    const auto found = list.Find(wanted);
    return found ? *found + 1 : 0;
  }

 private:
  // From the end, so that the first is the last to be found and the loop needs no way out.
  template <class T>
  static uint32_t PlaceOf(const List& list, T wanted) {
    uint32_t place = 0;
    for (uint32_t index = list.size(); index-- > 0;) {
      const T value = list.Raw<T>(index);
      if constexpr (std::is_same_v<T, Text>) {
        if (value.size() == wanted.size())
          place = SameBytes(value.data(), wanted.data(), wanted.size()) ? index + 1 : place;
      } else {
        place = value == wanted ? index + 1 : place;
      }
    }
    return place;
  }

  packed::Item constant_;
};

int64_t CountEqual(Call& /*call*/, Text array, Text element) {
  const List list(array);
  const packed::Item wanted = OnlyItem(element);
  int64_t count = 0;
  if (wanted && list.lane() == Lane::kI8 && wanted->size() == 1 && wanted->front() != 0)
    return std::count(list.values(), list.values() + list.size(), wanted->front());
  for (uint32_t index = 0; index < list.size(); ++index) count += ItemAt(list, index) == wanted ? 1 : 0;
  return count;
}

// Whether any element is `kTruth`, in three-valued logic.
template <bool kTruth>
std::optional<bool> HasTruth(Call& /*call*/, Text truths) {
  const List list(truths);
  for (uint32_t index = 0; index < list.size(); ++index) {
    if ((list.Raw<int8_t>(index) != 0) == kTruth && !list.IsNull(index)) return true;
  }
  return list.has_nulls() ? std::nullopt : std::optional(false);
}

bool ContainsRun(Call& call, Text array, Text run) {
  const List list(array);
  const List wanted(run);
  for (uint32_t start = 0; start + wanted.size() <= list.size(); ++start) {
    uint32_t same = 0;
    while (same < wanted.size() && ItemAt(list, start + same) == ItemAt(wanted, same)) ++same;
    if (same == wanted.size()) return true;
    call.CountWork(same + 1);
  }
  return false;
}

struct Remove : ListKernel {
  using ListKernel::ListKernel;

  Text operator()(Call& call, Text array, Text element) {
    const List list(array);
    const packed::Item unwanted = OnlyItem(element);
    if (!list.Find(unwanted)) return array;
    return Filtered(call, list, [&](uint32_t index) { return ItemAt(list, index) != unwanted; });
  }
};

struct Compact : ListKernel {
  using ListKernel::ListKernel;

  Text operator()(Call& call, Text array) {
    const List list(array);
    return Filtered(call, list, [&](uint32_t at) { return at == 0 || ItemAt(list, at) != ItemAt(list, at - 1); });
  }
};

struct Distinct : ListKernel {
  Distinct(const plan::Expr& call, WorkContext& context) : ListKernel(call, context), seen(context.memory()) {}

  Text operator()(Call& call, Text array) {
    const List list(array);
    seen.Clear();
    for (uint32_t index = 0; index < list.size(); ++index, call.CountWork(kStepsPerLookup))
      seen.Insert(ItemAt(list, index));
    if (seen.size() == list.size()) return array;
    out.Start(list.lane());
    for (uint32_t number = 0; number < seen.size(); ++number) AddItem(out, seen[number]);
    return out.Finish(call);
  }

  packed::ElementSet seen;
};

// The base of a kernel that looks elements up in its second array. A literal one is read once.
class Looking : public ListKernel {
 public:
  Looking(const plan::Expr& call, WorkContext& context)
      : ListKernel(call, context), set_(context.memory()), literal_(LiteralText(call.args[1])) {}

 protected:
  const packed::ElementSet& SetOf(Call& call, Text array) {
    if (literal_ != nullptr && std::exchange(is_read_, true)) return set_;
    const List list(literal_ != nullptr ? *literal_ : array);
    set_.Clear();
    for (uint32_t index = 0; index < list.size(); ++index, call.CountWork(kStepsPerLookup))
      set_.Insert(ItemAt(list, index));
    return set_;
  }

 private:
  packed::ElementSet set_;
  const std::string* literal_;
  bool is_read_ = false;
};

// The elements that the other array has too, or those that it lacks.
template <bool kIsShared>
struct Sift : Looking {
  using Looking::Looking;

  Text operator()(Call& call, Text array, Text other) {
    const packed::ElementSet& set = SetOf(call, other);
    const List list(array);
    return Filtered(call, list, [&](uint32_t index) { return set.Find(ItemAt(list, index)).has_value() == kIsShared; });
  }
};

struct Overlap : Looking {
  using Looking::Looking;

  std::optional<bool> operator()(Call& call, Text array, Text other) {
    const packed::ElementSet& set = SetOf(call, other);
    const List list(array);
    for (uint32_t index = 0; index < list.size(); ++index, call.CountWork(kStepsPerLookup)) {
      if (!list.IsNull(index) && set.Find(list.Bytes(index))) return true;
    }
    return list.has_nulls() || List(other).has_nulls() ? std::nullopt : std::optional(false);
  }
};

const ScalarFunctions kFunctions{
    RowFunction<Position>("array_position", kPerByte),
    RowFunction<KernelOf<CountEqual>>("array_count_equal", kPerByte),
    RowFunction<KernelOf<HasTruth<true>>>("array_has_true"),
    RowFunction<KernelOf<HasTruth<false>>>("array_has_false"),
    RowFunction<KernelOf<ContainsRun>>("array_contains_run", kPerByte),
    RowFunction<Remove>("array_remove", kPerByte),
    RowFunction<Compact>("array_compact", kPerByte),
    RowFunction<Distinct>("array_distinct", kCostly),
    RowFunction<Sift<true>>("array_shared", kCostly),
    RowFunction<Sift<false>>("array_unshared", kCostly),
    RowFunction<Overlap>("arrays_overlap", kCostly),
};

}  // namespace
}  // namespace bulkhead
