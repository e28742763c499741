#include "load/partition_ranges.h"

#include <algorithm>
#include <compare>
#include <string>
#include <variant>

#include "common/calendar.h"
#include "common/error.h"
#include "exec/expr/order.h"
#include "load/lanes.h"
#include "load/run.h"

namespace bulkhead::load {
namespace {

template <class Held>
const Held& Get(const plan::Literal& literal) {
  const auto* held = std::get_if<Held>(&literal);
  if (held == nullptr) throw Error(ErrorKind::kInvalid, "A partition's bound is not of its column's type");
  return *held;
}

// `value` is null for NULL.
template <class T>
std::strong_ordering Compare(const T* value, const plan::Literal& bound) {
  const bool has_bound = !std::holds_alternative<std::monostate>(bound);
  if (value == nullptr || !has_bound) return (value != nullptr) <=> has_bound;
  if constexpr (std::is_same_v<T, StringRef>) {
    return value->view() <=> Get<std::string>(bound);
  } else if constexpr (kIsInteger<T>) {
    return Int128{*value} <=> Get<Int128>(bound);
  } else {
    return OrderedBits(double{*value}) <=> OrderedBits(Get<double>(bound));
  }
}

// `compare` orders the row's value in a column against a bound.
template <class CompareColumn>
const PartitionRange* Search(const SinkSpec& spec, const CompareColumn& compare) {
  const auto is_below_row = [&](const Edge& edge) {
    for (size_t place = 0; place < edge.values.size(); ++place) {
      const std::strong_ordering order = compare(spec.partition_columns.at(place), edge.values[place]);
      if (!std::is_eq(order)) return std::is_gt(order);
    }
    return !edge.after;
  };
  const auto found = std::ranges::partition_point(spec.partition_ranges, is_below_row, &PartitionRange::to);
  return found != spec.partition_ranges.end() && is_below_row(found->from) ? &*found : nullptr;
}

}  // namespace

bool RestrictsPartitions(const SinkSpec& spec) {
  if (spec.partition_columns.empty()) return false;
  if (spec.partition_ranges.size() != 1) return true;
  const PartitionRange& range = spec.partition_ranges.front();
  return !range.from.values.empty() || range.from.after || !range.to.values.empty() || !range.to.after;
}

const PartitionRange* FindRange(const SinkSpec& spec, std::span<const FlatColumn> columns, uint32_t row) {
  return Search(spec, [&](uint32_t position, const plan::Literal& bound) {
    return VisitLane(spec.columns.at(position).type, [&]<class T>(T) {
      const FlatColumn column = columns[position];
      const bool is_valid = column.valid == nullptr || column.valid[row] != 0;
      return Compare(is_valid ? static_cast<const T*>(column.values) + row : nullptr, bound);
    });
  });
}

const PartitionRange* FindRange(const SinkSpec& spec, const Run& run, uint32_t row) {
  return Search(spec, [&](uint32_t column, const plan::Literal& bound) {
    return VisitLane(run.type(column), [&]<class T>(T) {
      const T value = run.Get<T>(column, row);
      return Compare(run.IsValid(column, row) ? &value : nullptr, bound);
    });
  });
}

uint64_t PieceOf(int64_t value, TypeKind kind, const Cut& cut) {
  int64_t length = cut.width;
  if (cut.months > 0 && (kind == TypeKind::kDate || kind == TypeKind::kDateTime)) {
    const CivilDate date = ToCivil(kind == TypeKind::kDate ? value : FloorDivide(value, 24 * kMicrosPerHour));
    value = int64_t{date.year} * 12 + date.month - 1;
    length = cut.months;
  }
  if (length <= 0) return static_cast<uint64_t>(value) ^ kSignBit;
  return (static_cast<uint64_t>(FloorDivide(value, length)) ^ kSignBit) -
         (FloorModulo(value, length) < cut.origin ? 1 : 0);
}

std::string PartitionIdOf(const SinkSpec& spec, const Run& run, uint32_t row) {
  const PartitionRange* range = FindRange(spec, run, row);
  if (range == nullptr) throw Error(ErrorKind::kInternal, "A row to be written is in no partition");
  std::string id;
  const auto add = [&](const auto& bits) { id.append(reinterpret_cast<const char*>(&bits), sizeof bits); };
  add(range->part);
  for (size_t place = 0; place < range->cuts.size(); ++place) {
    const uint32_t column = spec.partition_columns.at(place);
    const Cut& cut = range->cuts[place];
    add(run.IsValid(column, row));
    VisitLane(run.type(column), [&]<class T>(T) {
      const T value = run.Get<T>(column, row);
      if constexpr (std::is_same_v<T, StringRef>) {
        add(value.size());
        id += value.view();
      } else if (kIsInteger<T> && (cut.width > 0 || cut.months > 0)) {
        add(PieceOf(static_cast<int64_t>(value), run.type(column).kind, cut));
      } else {
        add(value);
      }
    });
  }
  return id;
}

std::vector<plan::Literal> PartitionKeyOf(const SinkSpec& spec, const Run& run, uint32_t row) {
  std::vector<plan::Literal> key;
  key.reserve(spec.partition_columns.size());
  for (const uint32_t column : spec.partition_columns) {
    key.push_back(VisitLane(run.type(column), [&]<class T>(T) -> plan::Literal {
      if (!run.IsValid(column, row)) return {};
      const T value = run.Get<T>(column, row);
      if constexpr (std::is_same_v<T, StringRef>) {
        return std::string(value.view());
      } else if constexpr (kIsInteger<T>) {
        return Int128{value};
      } else {
        return double{value};
      }
    }));
  }
  return key;
}

}  // namespace bulkhead::load
