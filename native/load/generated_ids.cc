#include "load/generated_ids.h"

#include <algorithm>

namespace bulkhead::load {

int64_t GeneratedIds::Take(uint32_t count, int64_t greatest_given) {
  const Turns::Turn turn(turns_);
  greatest_given_ = std::max(greatest_given_, greatest_given);
  if (left_.first <= greatest_given_) left_.first = greatest_given_ < left_.end ? greatest_given_ + 1 : left_.end;
  if (left_.end - left_.first < count) {
    const IdRange more = reserve_(count, greatest_given_);
    const bool follows = more.first == left_.end && left_.first < left_.end;
    left_ = {follows ? left_.first : more.first, more.end};
  }
  left_.first += count;
  return left_.first - count;
}

std::optional<int64_t> GeneratedIds::Fill(FlatColumn& column, Type type, std::span<const uint32_t> rows, Buffer& room) {
  const auto is_null = [&](uint32_t row) { return column.valid != nullptr && column.valid[row] == 0; };
  const auto fill = [&]<class T>(const T* given) -> std::optional<int64_t> {
    int64_t greatest = -1;
    uint32_t nulls = 0;
    for (const uint32_t row : rows) {
      if (is_null(row)) {
        ++nulls;
      } else {
        greatest = std::max<int64_t>(greatest, given[row]);
      }
    }
    const int64_t first = Take(nulls, greatest);
    if (nulls == 0) return std::nullopt;
    int64_t next = first;
    for (const uint32_t row : rows) room.as<T>()[row] = is_null(row) ? static_cast<T>(next++) : given[row];
    column = {room.data(), nullptr};
    return first;
  };
  return type.kind == TypeKind::kInt ? fill(static_cast<const int32_t*>(column.values))
                                     : fill(static_cast<const int64_t*>(column.values));
}

}  // namespace bulkhead::load
