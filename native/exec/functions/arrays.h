#pragma once

#include "exec/functions/text.h"
#include "nested/lists.h"

// What the kernels on arrays share. One that takes an element takes it as an ARRAY of one, and so needs no types.
namespace bulkhead {

// The base of a kernel that builds lists.
struct ListKernel {
  ListKernel(const plan::Expr& /*call*/, WorkContext& context) : out(context.memory()) {}

  // The elements for whose index `keeps` holds.
  template <class Keeps>
  Text Filtered(Call& call, const packed::List& list, Keeps keeps) {
    out.Start(list.lane());
    for (uint32_t index = 0; index < list.size(); ++index) {
      call.CountWork(1);
      if (keeps(index)) out.AddFrom(list, index);
    }
    return out.Finish(call);
  }

  packed::Builder out;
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
