// The leaves of a plan: row groups from a table or an exchange, cut into morsels.
#include <algorithm>
#include <deque>
#include <mutex>

#include "common/error.h"
#include "exec/describe.h"
#include "exec/live_rows.h"
#include "exec/once.h"
#include "exec/operators.h"
#include "exec/seek.h"

namespace bulkhead {
namespace {

// Rows that one thread gets through before another would have woken.
constexpr uint64_t kFewRows = 32768;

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
std::vector<Piece> Cut(const std::shared_ptr<const RowGroup>& group, size_t width, const RowSpans& spans) {
  struct Position {
    size_t block = 0;
    uint64_t block_start = 0;
  };
  std::vector<Position> positions(width);
  std::vector<Piece> pieces;
  for (const RowSpan span : spans) {
    for (uint64_t row = span.first; row < span.end; row += pieces.back().morsel.rows) {
      Morsel morsel{static_cast<uint32_t>(std::min<uint64_t>(span.end - row, kBlockRows)), {}};
      morsel.columns.reserve(group->columns.size());
      for (size_t column = 0; column < width; ++column) {
        Position& at = positions[column];
        const auto& blocks = group->columns[column]->blocks;
        while (row >= at.block_start + blocks[at.block]->header.rows) at.block_start += blocks[at.block++]->header.rows;
        const auto first = static_cast<uint32_t>(row - at.block_start);
        morsel.columns.push_back({blocks[at.block].get(), first});
        morsel.rows = std::min(morsel.rows, blocks[at.block]->header.rows - first);
      }
      if (group->columns.size() > width) {
        morsel.columns.push_back({group->columns[width]->blocks[0].get(), static_cast<uint32_t>(row)});
      }
      pieces.push_back({group, std::move(morsel)});
    }
  }
  return pieces;
}

bool Includes(const Screens& screens, const Screens* wanted, int depth) {
  const auto includes = [&](const std::shared_ptr<Screens>& part) { return Includes(*part, wanted, depth - 1); };
  return &screens == wanted || (depth > 0 && std::ranges::any_of(screens.parts, includes));
}

class RowGroupMorsels final : public MorselSource {
 public:
  using Opener = std::function<std::unique_ptr<RowGroupSource>()>;

  RowGroupMorsels(Opener open, std::vector<plan::ColumnInfo> columns, WorkContext& context)
      : open_(std::move(open)), columns_(std::move(columns)), opened_(context) {}

  std::unique_ptr<MorselCursor> NewCursor() override { return std::make_unique<Cursor>(*this); }

  // Marks it as a table's, whose columns have these.
  void SetScreens(const std::vector<std::shared_ptr<Screens>>& screens) {
    screens_.assign(screens.begin(), screens.end());
  }

  // The column of its own that screens of the flow's column would reach.
  [[nodiscard]] std::optional<uint32_t> ColumnBehind(const Flow& flow, uint32_t column) const {
    constexpr int kDeepestJoin = 4;
    for (uint32_t own = 0; flow.screens[column] && own < screens_.size(); ++own) {
      const std::shared_ptr<Screens> screens = screens_[own].lock();
      if (screens && Includes(*flow.screens[column], screens.get(), kDeepestJoin)) return own;
    }
    return std::nullopt;
  }

  // Null if its source cannot seek.
  SeekingSource* Open() {
    if (!groups_) groups_ = open_();
    return seeking_ = dynamic_cast<SeekingSource*>(groups_.get());
  }

  void SeekLater(uint32_t column, std::function<std::optional<Sought>()> values) {
    later_.emplace_back(column, std::move(values));
  }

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
    opened_.Run([&] {
      if (Open() == nullptr) return;
      for (const auto& [column, values] : later_) {
        if (std::optional<Sought> sought = values()) seeking_->Add({column, *std::move(sought)});
      }
    });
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
    RowSpans spans;
    std::optional<RowGroup> group = seeking_ != nullptr ? seeking_->NextSought(spans) : groups_->Next();
    if (!group) return false;
    if (seeking_ == nullptr) spans = {{0, group->rows}};
    plan::Require(group->columns.size() - columns_.size() <= 1, "an input has the wrong number of columns");
    for (size_t i = 0; i < columns_.size(); ++i) CheckChunk(*group->columns[i], columns_[i], group->rows);
    std::vector<Piece> pieces = Cut(std::make_shared<const RowGroup>(std::move(*group)), columns_.size(), spans);
    const std::lock_guard lock(mutex_);
    std::move(pieces.begin(), pieces.end(), std::back_inserter(pieces_));
    return true;
  }

  Opener open_;
  std::vector<plan::ColumnInfo> columns_;
  Once opened_;
  std::unique_ptr<RowGroupSource> groups_;
  SeekingSource* seeking_ = nullptr;
  std::vector<std::weak_ptr<Screens>> screens_;
  std::vector<std::pair<uint32_t, std::function<std::optional<Sought>()>>> later_;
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
  flow = AllowScreens(std::move(flow), table.rows);
  if (auto* morsels = dynamic_cast<RowGroupMorsels*>(flow.source.get())) morsels->SetScreens(flow.screens);
  return flow;
}

void SeekNow(Flow& flow, std::vector<Seek> seeks) {
  auto* morsels = dynamic_cast<RowGroupMorsels*>(flow.source.get());
  SeekingSource* source = nullptr;
  for (Seek& seek : seeks) {
    const auto column = morsels != nullptr ? morsels->ColumnBehind(flow, seek.column) : std::nullopt;
    if (!column) continue;
    if (source == nullptr) source = morsels->Open();
    if (source != nullptr) source->Add({*column, std::move(seek.values)});
  }
  if (source != nullptr && flow.source_rows) flow.source_rows = std::min(*flow.source_rows, source->MostRows(kFewRows));
}

void SeekLater(const Flow& flow, uint32_t column, std::function<std::optional<Sought>()> values) {
  auto* morsels = dynamic_cast<RowGroupMorsels*>(flow.source.get());
  if (morsels == nullptr) return;
  if (const auto own = morsels->ColumnBehind(flow, column)) morsels->SeekLater(*own, std::move(values));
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
