// The leaves of a plan: row groups from a table or an exchange, cut into morsels.
#include <algorithm>
#include <deque>
#include <mutex>

#include "common/error.h"
#include "exec/describe.h"
#include "exec/live_rows.h"
#include "exec/once.h"
#include "exec/operators.h"

namespace bulkhead {
namespace {

struct Piece {
  std::shared_ptr<const RowGroup> group;
  Morsel morsel;
};

bool IsAllNull(const Block& block) {
  if (!block.has_nulls || block.coding.domain != 2) return false;
  return std::memchr(block.data, 0, block.header.rows) == nullptr;
}

// Keys are packed and sums are sized by the declared bounds, so a block outside them must not be read.
void CheckChunk(const Chunk& chunk, const plan::ColumnInfo& column, uint64_t rows) {
  const auto within_bounds = [&](const std::shared_ptr<const Block>& block) {
    if (block->has_nulls && !column.may_have_nulls) return false;
    return !column.type.is_integral() || BoundsOf(column).Contains(block->range) || IsAllNull(*block);
  };
  if (chunk.type != column.type || chunk.rows != rows ||
      !std::all_of(chunk.blocks.begin(), chunk.blocks.end(), within_bounds)) {
    throw Error(ErrorKind::kBadData, "A column's rows do not match the type, count or bounds recorded for them");
  }
}

// A chunk that follows the group's `width` columns has its live bits.
std::deque<Piece> Cut(const std::shared_ptr<const RowGroup>& group, size_t width) {
  struct Position {
    size_t block = 0;
    uint32_t row = 0;
  };
  std::vector<Position> positions(width);
  std::deque<Piece> pieces;
  for (uint64_t left = group->rows; left > 0; left -= pieces.back().morsel.rows) {
    Morsel morsel{static_cast<uint32_t>(std::min<uint64_t>(left, kBlockRows)), {}};
    for (size_t column = 0; column < positions.size(); ++column) {
      Position& at = positions[column];
      const auto& blocks = group->columns[column]->blocks;
      if (at.row == blocks[at.block]->header.rows) at = {at.block + 1, 0};
      morsel.columns.push_back({blocks[at.block].get(), at.row});
      morsel.rows = std::min(morsel.rows, blocks[at.block]->header.rows - at.row);
    }
    if (group->columns.size() > width) {
      morsel.columns.push_back({group->columns[width]->blocks[0].get(), static_cast<uint32_t>(group->rows - left)});
    }
    for (Position& at : positions) at.row += morsel.rows;
    pieces.push_back({group, std::move(morsel)});
  }
  return pieces;
}

class RowGroupMorsels final : public MorselSource {
 public:
  using Opener = std::function<std::unique_ptr<RowGroupSource>()>;

  RowGroupMorsels(Opener open, std::vector<plan::ColumnInfo> columns, WorkContext& context)
      : open_(std::move(open)), columns_(std::move(columns)), opened_(context) {}

  std::unique_ptr<MorselCursor> NewCursor() override { return std::make_unique<Cursor>(*this); }

 private:
  class Cursor final : public MorselCursor {
   public:
    explicit Cursor(RowGroupMorsels& source) : source_(source) {}
    const Morsel* Next() override {
      // Let go of the last blocks before waiting for more.
      piece_.reset();
      piece_ = source_.Take();
      return piece_ ? &piece_->morsel : nullptr;
    }

   private:
    RowGroupMorsels& source_;
    std::optional<Piece> piece_;
  };

  std::optional<Piece> Take() {
    opened_.Run([&] { groups_ = open_(); });
    for (bool more = true;; more = Refill()) {
      const std::lock_guard lock(mutex_);
      if (!pieces_.empty()) {
        Piece piece = std::move(pieces_.front());
        pieces_.pop_front();
        return piece;
      }
      if (!more) return std::nullopt;
    }
  }

  bool Refill() {
    std::optional<RowGroup> group = groups_->Next();
    if (!group) return false;
    plan::Require(group->columns.size() - columns_.size() <= 1, "an input has the wrong number of columns");
    for (size_t i = 0; i < columns_.size(); ++i) CheckChunk(*group->columns[i], columns_[i], group->rows);
    std::deque<Piece> pieces = Cut(std::make_shared<const RowGroup>(std::move(*group)), columns_.size());
    const std::lock_guard lock(mutex_);
    std::move(pieces.begin(), pieces.end(), std::back_inserter(pieces_));
    return true;
  }

  Opener open_;
  std::vector<plan::ColumnInfo> columns_;
  Once opened_;
  std::unique_ptr<RowGroupSource> groups_;
  std::mutex mutex_;
  std::deque<Piece> pieces_;
};

}  // namespace

Flow OpenRowGroups(std::function<std::unique_ptr<RowGroupSource>()> open, const std::vector<plan::ColumnInfo>& columns,
                   std::optional<uint64_t> rows, WorkContext& context) {
  return {std::make_shared<RowGroupMorsels>(std::move(open), columns, context), columns, rows};
}

Flow plan::Open(const Scan& scan, Opening& opening) {
  const Inputs& inputs = opening.run().inputs;
  SourceFactory& sources = opening.run().sources;
  plan::Require(scan.table < inputs.tables.size(), "no such table");
  const plan::TableInfo& table = inputs.tables[scan.table];
  std::vector<plan::ColumnInfo> columns;
  for (const uint32_t column : scan.columns) {
    plan::Require(column < table.columns.size(), "no such column");
    columns.push_back(table.columns[column]);
  }
  std::unique_ptr<Stream> plain = sources.OpenPlainScan(scan);
  const auto open = [&] { return sources.OpenScan(scan); };
  Flow flow = plain ? OpenPlainRows(std::move(plain), opening.context())
                    : WithoutDeletedRows(OpenRowGroups(open, columns, table.rows, opening.context()));
  flow.source_is_table = true;
  return AllowScreens(std::move(flow), table.rows);
}

Flow plan::Open(const Receive& receive, Opening& opening) {
  const Inputs& inputs = opening.run().inputs;
  SourceFactory& sources = opening.run().sources;
  plan::Require(receive.exchange < inputs.exchanges.size(), "no such exchange");
  std::vector<plan::ColumnInfo> columns;
  for (const Type type : inputs.exchanges[receive.exchange])
    columns.push_back({type, std::nullopt, std::nullopt, true});
  const auto open = [&] { return sources.OpenExchange(receive.exchange); };
  return OpenRowGroups(open, columns, std::nullopt, opening.context());
}

}  // namespace bulkhead
