#include "column/chunk_index.h"

#include <algorithm>
#include <bit>
#include <span>

#include "column/block.h"
#include "column/lanes.h"
#include "common/bisect.h"
#include "common/error.h"
#include "common/hash.h"

namespace bulkhead {
namespace {

// Testing this many rows costs about as much as starting on another span.
constexpr uint64_t kGapRows = 256;
// Finding more values in a block one by one costs as much as testing every row between them.
constexpr size_t kMostBisected = 256;
// Making a filter costs about as much as this many scans of its block, so it waits for as many.
constexpr uint32_t kScansBeforeFilter = 8;
// Values that a filter is asked for, and parts that it may name, before a scan is quicker.
constexpr size_t kMostFilteredValues = 32;
constexpr int kMostFilteredParts = 8;

Int128 LeastOf(const Range& range) { return range.min; }
Int128 MostOf(const Range& range) { return range.max; }
const StringRef& LeastOf(const StringRef& text) { return text; }
const StringRef& MostOf(const StringRef& text) { return text; }
bool IsOneValue(const Range& range) { return range.min == range.max; }
bool IsOneValue(const StringRef& /*text*/) { return true; }

uint64_t HashOf(const StringRef& text) { return text.Hash(); }
uint64_t HashOf(Int128 value) {
  return HashWord(HashWord(static_cast<uint64_t>(value), kHashSeed), static_cast<uint64_t>(value >> 64));
}

// Calls `visit` with the function from a row to its value. A NULL row has some value or other.
template <class Visit>
void WithValues(const Block& block, const Range& /*kind*/, Visit visit) {
  const Coding& coding = block.coding;
  if (coding.domain > 0) {
    WithCodeBytes(coding.code_bytes, [&]<class Code>(Code) {
      visit([codes = static_cast<const Code*>(block.data), base = coding.base, step = coding.step](uint32_t row) {
        return Int128{base} + Int128{codes[row]} * step;
      });
    });
  } else if (block.lane == Lane::kI64) {
    visit([values = static_cast<const int64_t*>(block.data)](uint32_t row) { return Int128{values[row]}; });
  } else {
    visit([values = static_cast<const Int128*>(block.data)](uint32_t row) { return values[row]; });
  }
}

template <class Visit>
void WithValues(const Block& block, const StringRef& /*kind*/, Visit visit) {
  WithCodeBytes(block.coding.code_bytes, [&]<class Code>(Code) {
    visit([codes = static_cast<const Code*>(block.data), table = static_cast<const StringRef*>(block.coding.table)](
              uint32_t row) -> const StringRef& { return table[codes[row]]; });
  });
}

bool IsSorted(const Block& block) {
  const auto ascend = []<class T>(const T* values, size_t count) { return std::is_sorted(values, values + count); };
  const Coding& coding = block.coding;
  const uint32_t rows = block.header.rows;
  if (block.has_nulls) return false;
  if (coding.domain == 0) {
    return block.lane == Lane::kI64 ? ascend(static_cast<const int64_t*>(block.data), rows)
                                    : ascend(static_cast<const Int128*>(block.data), rows);
  }
  const auto codes_ascend = [&]<class Code>(Code) { return ascend(static_cast<const Code*>(block.data), rows); };
  return WithCodeBytes(coding.code_bytes, codes_ascend) &&
         (coding.table == nullptr || ascend(static_cast<const StringRef*>(coding.table), coding.domain));
}

// A Bloom filter for each 64th of a block. Their bits lie side by side, so one probe asks them all.
class PartFilter {
 public:
  template <class ValueAt>
  PartFilter(uint32_t rows, ValueAt value_at, const MemoryAccountPtr& account)
      : part_rows_((rows + 63) / 64),
        word_count_(part_rows_ * kBitsPerRow),
        words_(account, word_count_ * sizeof(uint64_t), Buffer::Fill::kZero) {
    auto* words = words_.as<uint64_t>();
    for (uint32_t row = 0; row < rows; ++row) {
      const uint64_t hash = HashOf(value_at(row));
      const uint64_t part = uint64_t{1} << (row / part_rows_);
      for (uint32_t probe = 0; probe < kProbes; ++probe) words[PlaceOf(hash, probe)] |= part;
    }
  }

  [[nodiscard]] uint32_t part_rows() const { return part_rows_; }
  [[nodiscard]] size_t bytes() const { return words_.size(); }

  // A bit for each part that may have the value.
  [[nodiscard]] uint64_t PartsWith(uint64_t hash) const {
    uint64_t parts = ~uint64_t{0};
    for (uint32_t probe = 0; probe < kProbes; ++probe) parts &= words_.as<uint64_t>()[PlaceOf(hash, probe)];
    return parts;
  }

 private:
  // About one part in a thousand is named wrongly.
  static constexpr uint32_t kBitsPerRow = 16;
  static constexpr uint32_t kProbes = 6;

  [[nodiscard]] size_t PlaceOf(uint64_t hash, uint32_t probe) const {
    const uint32_t mixed = static_cast<uint32_t>(hash) + probe * static_cast<uint32_t>(hash >> 32);
    return (uint64_t{mixed} * word_count_) >> 32;
  }

  const uint32_t part_rows_;
  const uint32_t word_count_;
  Buffer words_;
};

void Append(RowSpans& spans, RowSpan span) {
  if (span.first >= span.end) return;
  if (spans.empty() || span.first > spans.back().end + kGapRows) return spans.push_back(span);
  spans.back().end = std::max(spans.back().end, span.end);
}

RowSpans Intersection(const RowSpans& left, const RowSpans& right) {
  RowSpans common;
  for (auto a = left.begin(), b = right.begin(); a != left.end() && b != right.end(); ++(a->end < b->end ? a : b)) {
    const RowSpan both{std::max(a->first, b->first), std::min(a->end, b->end)};
    if (both.first < both.end) common.push_back(both);
  }
  return common;
}

}  // namespace

class ChunkIndex::OfBlock {
 public:
  OfBlock() = default;
  OfBlock(const OfBlock&) = delete;
  OfBlock& operator=(const OfBlock&) = delete;
  ~OfBlock() { delete filter_.load(); }

  // Appends the rows that may have one of the items, counting from `offset`.
  template <class Item>
  void Find(const Block& block, std::span<const Item> items, uint64_t offset, RowSpans& found, Allowance& allowance) {
    if (items.empty()) return;
    const uint32_t rows = block.header.rows;
    if (order_ == Order::kUnknown) order_ = IsSorted(block) ? Order::kSorted : Order::kUnsorted;
    WithValues(block, items[0], [&](auto value_at) {
      if (order_ == Order::kSorted) return Bisect(rows, value_at, items, offset, found);
      const auto is_one = [](const Item& item) { return IsOneValue(item); };
      const bool is_listed = items.size() <= kMostFilteredValues && std::ranges::all_of(items, is_one);
      const PartFilter* filter = is_listed ? FilterOf(block, value_at, allowance) : nullptr;
      if (filter == nullptr || !Probe(*filter, rows, value_at, items, offset, found))
        Append(found, {offset, offset + rows});
    });
  }

 private:
  enum class Order : uint8_t { kUnknown, kSorted, kUnsorted };

  template <class ValueAt, class Item>
  static void Bisect(uint32_t rows, ValueAt value_at, std::span<const Item> items, uint64_t offset, RowSpans& found) {
    if (items.size() > kMostBisected) {
      const uint32_t first = FirstNot(0, rows, [&](uint32_t row) { return value_at(row) < LeastOf(items.front()); });
      const auto is_within = [&](uint32_t row) { return !(MostOf(items.back()) < value_at(row)); };
      return Append(found, {offset + first, offset + FirstNot(first, rows, is_within)});
    }
    uint32_t end = 0;
    for (const Item& item : items) {
      const auto is_within = [&](uint32_t row) { return !(MostOf(item) < value_at(row)); };
      const uint32_t first = FirstNot(end, rows, [&](uint32_t row) { return value_at(row) < LeastOf(item); });
      // Most runs are short, so their end is looked for nearby.
      uint32_t reach = 1;
      while (first + reach < rows && is_within(first + reach)) reach *= 4;
      end = FirstNot(first, std::min(first + reach, rows), is_within);
      Append(found, {offset + first, offset + end});
    }
  }

  // False, having found nothing, if the items are all over the block.
  template <class ValueAt, class Item>
  static bool Probe(const PartFilter& filter, uint32_t rows, ValueAt value_at, std::span<const Item> items,
                    uint64_t offset, RowSpans& found) {
    RowSpans runs;
    int parts_left = kMostFilteredParts + static_cast<int>(items.size());
    for (const Item& item : items) {
      uint64_t parts = filter.PartsWith(HashOf(LeastOf(item)));
      if ((parts_left -= std::popcount(parts)) < 0) return false;
      for (; parts != 0; parts &= parts - 1) {
        uint32_t first = std::countr_zero(parts) * filter.part_rows();
        uint32_t end = std::min(first + filter.part_rows(), rows);
        while (first < end && !(value_at(first) == LeastOf(item))) ++first;
        while (first < end && !(value_at(end - 1) == LeastOf(item))) --end;
        if (first < end) runs.push_back({offset + first, offset + end});
      }
    }
    std::ranges::sort(runs, {}, &RowSpan::first);
    for (const RowSpan run : runs) Append(found, run);
    return true;
  }

  template <class ValueAt>
  const PartFilter* FilterOf(const Block& block, ValueAt value_at, Allowance& allowance) {
    if (const PartFilter* known = filter_) return known;
    // With few values, every part has each of them.
    const uint32_t rows = block.header.rows;
    if (block.coding.domain > 0 && block.coding.domain < rows / 32) return nullptr;
    if (++scans_ <= kScansBeforeFilter || allowance.filters == 0 || is_claimed_.exchange(true)) return nullptr;
    --allowance.filters;
    try {
      filter_ = new PartFilter(rows, value_at, allowance.account);
      allowance.spent_bytes += filter_.load()->bytes();
    } catch (const Error&) {
      // Memory is short, and the scan can do without.
      scans_ = 0;
      is_claimed_ = false;
    }
    return filter_;
  }

  std::atomic<Order> order_ = Order::kUnknown;
  std::atomic<uint32_t> scans_ = 0;
  std::atomic<bool> is_claimed_ = false;
  // Owned.
  std::atomic<const PartFilter*> filter_ = nullptr;
};

Sought Sought::OfNumbers(std::vector<Int128> numbers) {
  std::ranges::sort(numbers);
  Sought sought;
  for (const Int128 number : numbers) {
    if (sought.ranges.empty() || sought.ranges.back().max != number) sought.ranges.push_back({number, number});
  }
  return sought;
}

uint64_t CountRows(const RowSpans& spans) {
  uint64_t rows = 0;
  for (const RowSpan span : spans) rows += span.end - span.first;
  return rows;
}

ChunkIndex::ChunkIndex(const Chunk& chunk) : blocks_(chunk.blocks.size()) {}

ChunkIndex::~ChunkIndex() = default;

void ChunkIndex::Narrow(const Chunk& chunk, const Sought& sought, RowSpans& spans, Allowance& allowance) {
  if (chunk.type.is_real() || spans.empty()) return;
  RowSpans found;
  uint64_t offset = 0;
  for (size_t at = 0; at < blocks_.size(); offset += chunk.blocks[at++]->header.rows) {
    const Block& block = *chunk.blocks[at];
    if (chunk.type.is_string()) {
      blocks_[at].Find(block, std::span(sought.strings), offset, found, allowance);
      continue;
    }
    const auto first = std::ranges::lower_bound(sought.ranges, block.range.min, {}, &Range::max);
    const auto end = std::ranges::upper_bound(first, sought.ranges.end(), block.range.max, {}, &Range::min);
    if (first != end && first->Contains(block.range)) {
      Append(found, {offset, offset + block.header.rows});
    } else {
      blocks_[at].Find(block, std::span<const Range>(first, end), offset, found, allowance);
    }
  }
  spans = CountRows(spans) == chunk.rows ? std::move(found) : Intersection(spans, found);
}

}  // namespace bulkhead
