#pragma once

#include <type_traits>

namespace bulkhead {

// The first place from `first` to `end` that `holds` is false for; it is true for all before, and for none after.
// std::ranges::partition_point over an iota view would do, but Debian 12's clang cannot read GCC 12's views.
template <class Place, class Test>
Place FirstNot(std::type_identity_t<Place> first, Place end, const Test& holds) {
  while (first < end) {
    const Place middle = first + (end - first) / 2;
    if (holds(middle)) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  return first;
}

}  // namespace bulkhead
