#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "column/block.h"

namespace bulkhead {

// Consecutive rows that lie within one block in every column, so that kernels are chosen once for all of them.
struct Morsel {
  struct Slice {
    const BlockView* block = nullptr;
    uint32_t first_row = 0;
  };
  uint32_t rows = 0;
  std::vector<Slice> columns;
};

class MorselCursor {
 public:
  virtual ~MorselCursor() = default;
  // Null at the end. The morsel has at least one row, and is valid until the next call.
  virtual const Morsel* Next() = 0;
};

// Where a pipeline's rows come from. Each thread takes a cursor, and the cursors share the rows between them.
class MorselSource {
 public:
  virtual ~MorselSource() = default;
  virtual std::unique_ptr<MorselCursor> NewCursor() = 0;
};

// For cursors that compute their rows: a morsel over views that the cursor fills in.
class ComputedMorsel {
 public:
  explicit ComputedMorsel(size_t columns) : views_(columns) {
    for (const BlockView& view : views_) morsel_.columns.push_back({&view, 0});
  }

  BlockView& view(size_t column) { return views_[column]; }
  const Morsel* WithRows(uint32_t rows) {
    morsel_.rows = rows;
    return &morsel_;
  }

 private:
  std::vector<BlockView> views_;
  Morsel morsel_;
};

}  // namespace bulkhead
