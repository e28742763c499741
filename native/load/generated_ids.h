#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "column/flat_column.h"
#include "column/type.h"
#include "memory/buffer.h"
#include "scheduler/turns.h"

namespace bulkhead::load {

// Ids from `first` up to, but not including, `end`.
struct IdRange {
  int64_t first = 0;
  int64_t end = 0;
};

// Gives at least `count` ids that nobody else has, all greater than `above`, or throws. It may wait.
using ReserveIds = std::function<IdRange(uint32_t count, int64_t above)>;

// The values of an AUTO_INCREMENT column for one write. Safe from any of its threads.
class GeneratedIds {
 public:
  GeneratedIds(ReserveIds reserve, WorkContext& context) : reserve_(std::move(reserve)), turns_(context) {}

  // Puts an id in the place of each NULL among `rows` of an INT or BIGINT column, and returns the first. They are
  // consecutive, and greater than every value seen so far. The column may then lie in `room`, which holds a batch.
  std::optional<int64_t> Fill(FlatColumn& column, Type type, std::span<const uint32_t> rows, Buffer& room);

 private:
  int64_t Take(uint32_t count, int64_t greatest_given);

  const ReserveIds reserve_;
  Turns turns_;
  // Both guarded by turns_.
  IdRange left_;
  int64_t greatest_given_ = -1;
};

}  // namespace bulkhead::load
