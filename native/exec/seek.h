#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "column/chunk_index.h"
#include "exec/pipeline.h"
#include "exec/stream.h"

// Lets a scan pass over rows without reading them. The plan is right without it: its filters and joins still run.
namespace bulkhead {

// Rows of a scan that have other values in this column are not wanted.
struct Seek {
  uint32_t column = 0;
  Sought values;
};

// A source that can tell where in its row groups the sought rows lie.
class SeekingSource : public RowGroupSource {
 public:
  // These two come before any row is taken.
  virtual void Add(Seek seek) = 0;
  // At most how many rows it will give, judging by what is in memory. It stops looking once that passes `few`.
  virtual uint64_t MostRows(uint64_t few) = 0;

  // As Next, but it leaves out the groups that have no sought row, and says which rows of the others may be.
  virtual std::optional<RowGroup> NextSought(RowSpans& spans) = 0;
};

// What the conjuncts of a checked predicate demand of single columns. The strings point into the predicate.
std::vector<Seek> SeeksOf(const plan::Expr& predicate);

// These two do nothing unless the column has come from a table's scan, and could be screened there.
// Also lowers the flow's source_rows, so that few rows get one thread and small tables.
void SeekNow(Flow& flow, std::vector<Seek> seeks);
// `values` is asked when the first row is wanted.
void SeekLater(const Flow& flow, uint32_t column, std::function<std::optional<Sought>()> values);

}  // namespace bulkhead
