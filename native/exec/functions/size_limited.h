#pragma once

#include "exec/expr/row_function.h"

namespace bulkhead {

// For a kernel whose builder throws when a value passes its limit. That fails only the row, which a filter, a CASE or a
// view may have ruled out. The kernel must start each row afresh, and its traits must say that it may fail.
template <class Kernel, class = decltype(&Kernel::operator())>
struct SizeLimited;

template <class Kernel, class Result, class... Args>
struct SizeLimited<Kernel, Result (Kernel::*)(Call&, Args...)> : Kernel {
  using Kernel::Kernel;

  std::optional<Text> operator()(Call& call, Args... args) {
    try {
      return Kernel::operator()(call, args...);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kLimitExceeded) throw;
      // If it was a limit of the whole query, this throws again.
      call.context().Checkpoint();
      return call.Fail(error.kind(), error.what());
    }
  }
};

}  // namespace bulkhead
