// Numbers for the rows of a query on their way to a table, where the last row of a key wins.
#include <atomic>
#include <random>

#include "exec/functions/forms.h"

namespace bulkhead {
namespace {

// They are positive, they grow within a thread, and no two are the same, even on different BEs.
class Ordinal {
 public:
  int64_t operator()(Call& /*call*/) {
    static std::atomic<int64_t> unclaimed = RandomStart();
    if (next_ == end_) {
      next_ = unclaimed.fetch_add(kClaimed, std::memory_order_relaxed);
      end_ = next_ + kClaimed;
    }
    return ++next_;
  }

 private:
  static constexpr int64_t kClaimed = int64_t{1} << 16;

  static int64_t RandomStart() {
    std::random_device device;
    return std::uniform_int_distribution<int64_t>(0, INT64_MAX / 2)(device);
  }

  int64_t next_ = 0;
  int64_t end_ = 0;
};

const ScalarFunctions kFunctions{
    RowFunction<Ordinal>("next_ordinal", [] { return FunctionTraits{.is_volatile = true}; }),
};

}  // namespace
}  // namespace bulkhead
