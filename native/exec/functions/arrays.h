#pragma once

#include "exec/functions/text.h"
#include "nested/lists.h"

// What the kernels on arrays share. One that takes an element takes it as an ARRAY of one, and so needs no types.
namespace bulkhead {

// The base of a kernel that builds lists.
struct ListKernel {
  ListKernel(const plan::Expr& /*call*/, WorkContext& context) : out(context.memory()), places(context.memory()) {}

  // The elements for whose index `keeps` holds.
  template <class Keeps>
  Text Filtered(Call& call, const packed::List& list, Keeps keeps) {
    if (places.size() < list.size()) places.Resize(list.size());
    uint32_t count = 0;
    for (uint32_t index = 0; index < list.size(); ++index) {
      call.CountWork(1);
      places[count] = index;
      count += keeps(index) ? 1 : 0;
    }
    return Picked(call, list, {places.data(), count});
  }

  // The elements at these indices, none of which repeats.
  Text Picked(Call& call, const packed::List& list, std::span<const uint32_t> indices) {
    if (indices.empty()) return {};
    if (list.has_nulls()) {
      out.Start(list.lane());
      for (const uint32_t index : indices) out.AddFrom(list, index);
      return out.Finish(call);
    }
    return packed::WithLane(list.lane(), [&]<class T>(T) {
      constexpr bool kIsText = std::is_same_v<T, Text>;
      const size_t fixed_bytes = packed::kHeaderBytes + indices.size() * (kIsText ? sizeof(uint32_t) : sizeof(T));
      size_t size = fixed_bytes;
      if constexpr (kIsText) {
        for (const uint32_t index : indices) size += list.Raw<T>(index).size();
      }
      char* start = call.Allocate(size);
      packed::WriteHeader(start, indices.size(), list.lane());
      char* at = start + packed::kHeaderBytes;
      [[maybe_unused]] char* end = start + fixed_bytes;
      for (const uint32_t index : indices) {
        if constexpr (kIsText) {
          end = Write(end, list.Raw<T>(index));
          StoreUnaligned(std::exchange(at, at + sizeof(uint32_t)), static_cast<uint32_t>(end - start - fixed_bytes));
        } else {
          StoreUnaligned(std::exchange(at, at + sizeof(T)), list.Raw<T>(index));
        }
      }
      return Text(start, size);
    });
  }

  packed::Builder out;
  Array<uint32_t> places;
};

inline packed::Item OnlyItem(Text array) {
  const packed::List list(array);
  if (list.empty()) packed::ThrowDamaged();
  return packed::ItemAt(list, 0);
}

// For a result whose size an argument chooses, in a row that may not count.
[[gnu::cold]] inline std::nullopt_t FailForSize(Call& call) {
  return call.Fail(ErrorKind::kLimitExceeded,
                   "An ARRAY holds at most " + std::to_string(packed::kMaxBytes >> 20) + " MB");
}

}  // namespace bulkhead
