// Functions that order the elements of arrays, or compute with them.
#include <numeric>

#include "exec/expr/element_function.h"
#include "exec/expr/order.h"
#include "exec/functions/arrays.h"
#include "exec/functions/forms.h"
#include "exec/functions/size_limited.h"

namespace bulkhead {
namespace {

using packed::List;

template <class T>
bool IsBelow(T left, T right) {
  if constexpr (std::is_floating_point_v<T>) {
    return IsLess(double{left}, double{right});
  } else {
    return left < right;
  }
}

// Calls `visit` with a value of the type that the list stores, which `T` must be able to hold.
template <class T, class Visit>
void WithStored(const List& list, Visit visit) {
  if (list.empty()) return;
  packed::WithLane(list.lane(), [&]<class Stored>(Stored stored) {
    if constexpr (std::is_same_v<T, Text> != std::is_same_v<Stored, Text> ||
                  std::is_floating_point_v<T> != std::is_floating_point_v<Stored> || sizeof(Stored) > sizeof(T)) {
      packed::ThrowDamaged();
    } else {
      visit(stored);
    }
  });
}

template <class T, class Visit>
void ForEachValue(const List& list, Visit visit) {
  WithStored<T>(list, [&]<class Stored>(Stored) {
    for (uint32_t index = 0; index < list.size(); ++index) {
      if (!list.IsNull(index)) visit(static_cast<T>(list.Raw<Stored>(index)));
    }
  });
}

template <bool kIsGreatest, class T>
struct Extreme {
  std::optional<T> operator()(Call& /*call*/, Text array) const {
    T best{};
    bool has_value = false;
    ForEachValue<T>(List(array), [&](T value) {
      best = !has_value || (kIsGreatest ? IsBelow(best, value) : IsBelow(value, best)) ? value : best;
      has_value = true;
    });
    return has_value ? std::optional(best) : std::nullopt;
  }
};
template <class T>
using Greatest = Extreme<true, T>;
template <class T>
using Least = Extreme<false, T>;

// Returns false on overflow.
template <class T>
bool Add(T& total, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    total += value;
    return true;
  } else {
    return !__builtin_add_overflow(total, value, &total);
  }
}

[[gnu::cold]] std::nullopt_t FailForRange(Call& call, Type type) {
  return call.Fail(ErrorKind::kOutOfRange, TypeName(type) + " value is out of range");
}

template <class T>
struct Sum {
  std::optional<T> operator()(Call& call, Text array) const {
    T total = 0;
    bool fits = true;
    const List list(array);
    // A NULL is stored as zero, and narrower values cannot overflow.
    WithStored<T>(list, [&]<class Stored>(Stored) {
      for (uint32_t index = 0; index < list.size(); ++index) {
        if constexpr (sizeof(Stored) < sizeof(T)) {
          total += list.Raw<Stored>(index);
        } else {
          fits &= Add(total, list.Raw<Stored>(index));
        }
      }
    });
    const bool has_value = list.has_nulls() ? std::memchr(list.valid(), 1, list.size()) != nullptr : !list.empty();
    if (!fits) return FailForRange(call, call.type());
    return has_value ? std::optional(total) : std::nullopt;
  }
};

std::optional<double> Product(Call& /*call*/, Text array) {
  std::optional<double> product;
  ForEachValue<double>(List(array), [&](double value) { product = product.value_or(1) * value; });
  return product;
}

// Running totals, or differences. The second argument gives only their type.
template <bool kIsTotal, class T>
struct Scan : ListKernel {
  Scan(const plan::Expr& call, WorkContext& context)
      : ListKernel(call, context), type(call.args[1].type), range(type.is_real() ? Range{} : RangeOf(type)) {}

  MaybeText operator()(Call& call, Text array, std::optional<T> /*typed*/) {
    const List list(array);
    out.Start(LaneOf(type));
    std::optional<T> before;
    for (uint32_t index = 0; index < list.size(); ++index, call.CountWork(1)) {
      const std::optional<T> value = list.Get<T>(index);
      std::optional<T> result;
      if (!Step(index == 0, before, value, result)) return FailForRange(call, type);
      out.Add(result);
      before = kIsTotal ? result : value;
    }
    return out.Finish(call);
  }

  bool Step(bool is_first, std::optional<T> before, std::optional<T> value, std::optional<T>& result) const {
    if (kIsTotal ? !before && !value : !value || (!before && !is_first)) return true;
    T number = kIsTotal || !is_first ? value.value_or(0) : 0;
    if constexpr (std::is_floating_point_v<T>) {
      result = kIsTotal ? number + before.value_or(0) : number - before.value_or(0);
      return true;
    } else {
      const bool fits =
          kIsTotal ? Add(number, before.value_or(0)) : !__builtin_sub_overflow(number, before.value_or(0), &number);
      result = number;
      return fits && range.Contains(Int128{number});
    }
  }

  Type type;
  Range range;
};
template <class T>
using RunningTotals = SizeLimited<Scan<true, T>>;
template <class T>
using Differences = SizeLimited<Scan<false, T>>;

template <template <class> class Kernel, size_t kArgument>
const ScalarFunction& NumberForm(const plan::Expr& call) {
  const Type type = kArgument < call.args.size() ? call.args[kArgument].type : call.type;
  if (type.is_real()) return Form<Kernel<double>, MayFail>();
  return IsWide(type) ? Form<Kernel<Int128>, MayFail>() : Form<Kernel<int64_t>, MayFail>();
}

// NULLs come first, or last if it is descending.
struct Sort : ListKernel {
  Sort(const plan::Expr& call, WorkContext& context) : ListKernel(call, context), room(context.memory()) {}

  Text operator()(Call& call, Text array, bool is_descending) {
    const List list(array);
    if (list.size() < 2) return array;
    room.Resize(list.size());
    return packed::WithLane(list.lane(), [&]<class T>(T) {
      T* begin = reinterpret_cast<T*>(room.data());
      T* end = begin;
      for (uint32_t index = 0; index < list.size(); ++index) {
        if (!list.IsNull(index)) *end++ = list.Raw<T>(index);
      }
      std::sort(begin, end, [&](T left, T right) {
        call.CountWork(1);
        return IsBelow(left, right);
      });
      if (is_descending) std::reverse(begin, end);
      if constexpr (!std::is_same_v<T, Text>) {
        if (!list.has_nulls()) return packed::MakeList(call, std::span<const T>(begin, end));
      }
      out.Start(list.lane());
      while (!is_descending && out.size() + (end - begin) < list.size()) out.AddNull();
      for (const T& value : std::span(begin, end)) out.Add(value);
      while (out.size() < list.size()) out.AddNull();
      return out.Finish(call);
    });
  }

  Array<Int128> room;
};

// Stable, and ascending with NULLs first. Keys that are NULL as a whole are passed over.
struct SortBy : ListKernel {
  using ListKernel::ListKernel;

  MaybeText operator()(Call& call, Text array, Rest<Text> given) {
    const List list(array);
    keys.clear();
    for (size_t index = 0; index < given.size(); ++index) {
      const MaybeText bytes = given[index];
      if (bytes && keys.emplace_back(*bytes).size() != list.size())
        return call.Fail(ErrorKind::kInvalid, "ARRAY_SORTBY needs as many keys as elements");
    }
    places.Resize(list.size());
    std::iota(places.begin(), places.end(), 0);
    std::sort(places.begin(), places.end(), [&](uint32_t left, uint32_t right) {
      call.CountWork(keys.size());
      for (const List& key : keys) {
        if (const int sign = Compare(key, left, right)) return sign < 0;
      }
      return left < right;
    });
    return Picked(call, list, places);
  }

  static int Compare(const List& key, uint32_t left, uint32_t right) {
    if (key.IsNull(left) || key.IsNull(right)) return int{key.IsNull(right)} - int{key.IsNull(left)};
    return packed::WithLane(key.lane(), [&]<class T>(T) {
      return int{IsBelow(key.Raw<T>(right), key.Raw<T>(left))} - int{IsBelow(key.Raw<T>(left), key.Raw<T>(right))};
    });
  }

  std::vector<List> keys;
};

const ScalarFunctions kFunctions{
    ElementFunction<Greatest>("array_max", kPerByte),
    ElementFunction<Least>("array_min", kPerByte),
    Overloaded<NumberForm<Sum, kByResult>>("array_sum"),
    RowFunction<KernelOf<Product>>("array_product", kPerByte),
    Overloaded<NumberForm<RunningTotals, 1>>("array_cum_sum"),
    Overloaded<NumberForm<Differences, 1>>("array_difference"),
    RowFunction<Sort>("array_sort", kCostly),
    RowFunction<SortBy>("array_sortby", kCostlyMayFail),
};

}  // namespace
}  // namespace bulkhead
