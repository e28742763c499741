#include "nested/map_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace bulkhead::packed {

bool MapBuilder::MarkRepeats(const List& keys, Pacer& pacer) {
  order_.Resize(keys.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](uint32_t index) {
    pacer.Step();
    return std::pair(keys.Get(index), index);
  });
  is_repeated_.Assign(keys.size(), 0);
  bool has_repeats = false;
  for (uint32_t at = 1; at < keys.size(); ++at, pacer.Step()) {
    if (keys.Get(order_[at - 1]) != keys.Get(order_[at])) continue;
    is_repeated_[order_[at - 1]] = 1;
    has_repeats = true;
  }
  return has_repeats;
}

std::string_view MapBuilder::Make(std::string_view keys, std::string_view values, Pacer& pacer) {
  const List key_list(keys);
  const List value_list(values);
  if (key_list.size() != value_list.size()) ThrowDamaged();
  if (key_list.size() < 2 || !MarkRepeats(key_list, pacer)) return MakeMap(result_, keys, values);
  keys_.Start(key_list.lane());
  values_.Start(value_list.lane());
  for (uint32_t index = 0; index < key_list.size(); ++index, pacer.Step()) {
    if (is_repeated_[index] != 0) continue;
    keys_.AddFrom(key_list, index);
    values_.AddFrom(value_list, index);
  }
  return MakeMap(result_, keys_.Finish(), values_.Finish());
}

}  // namespace bulkhead::packed
