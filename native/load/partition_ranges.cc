#include "load/partition_ranges.h"

#include <algorithm>
#include <compare>
#include <string>
#include <variant>

#include "common/error.h"
#include "load/lanes.h"

namespace bulkhead::load {
namespace {

template <class Held>
const Held& Get(const plan::Literal& literal) {
  const auto* held = std::get_if<Held>(&literal);
  if (held == nullptr) throw Error(ErrorKind::kInvalid, "A partition's bound is not of its column's type");
  return *held;
}

std::partial_ordering Compare(FlatColumn column, Type type, uint32_t row, const plan::Literal& bound) {
  const bool has_value = column.valid == nullptr || column.valid[row] != 0;
  const bool has_bound = !std::holds_alternative<std::monostate>(bound);
  if (!has_value || !has_bound) return has_value <=> has_bound;
  return VisitLane(type, [&]<class T>(T) -> std::partial_ordering {
    const T& value = static_cast<const T*>(column.values)[row];
    if constexpr (std::is_same_v<T, StringRef>) {
      return value.view() <=> Get<std::string>(bound);
    } else if constexpr (kIsInteger<T>) {
      return Int128{value} <=> Get<Int128>(bound);
    } else {
      return double{value} <=> Get<double>(bound);
    }
  });
}

}  // namespace

bool IsInSomePartition(const SinkSpec& spec, std::span<const FlatColumn> columns, uint32_t row) {
  const auto is_below_row = [&](const Edge& edge) {
    for (size_t place = 0; place < edge.values.size(); ++place) {
      const uint32_t column = spec.partitioning.at(place).column;
      const std::partial_ordering order =
          Compare(columns[column], spec.columns.at(column).type, row, edge.values[place]);
      // NaN, which is unordered, sorts above every number.
      if (!std::is_eq(order)) return !std::is_lt(order);
    }
    return !edge.after;
  };
  const auto& edges = spec.partition_edges;
  return edges.empty() || (std::ranges::partition_point(edges, is_below_row) - edges.begin()) % 2 == 1;
}

}  // namespace bulkhead::load
