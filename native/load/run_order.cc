#include "load/run_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <string>

#include "common/error.h"
#include "exec/expr/order.h"
#include "load/lanes.h"
#include "load/partition_ranges.h"
#include "load/run.h"

namespace bulkhead::load {
namespace {

constexpr uint32_t kRadixBits = 11;
// Below this, clearing the radix counters costs more than comparing.
constexpr size_t kMinRadixRows = 512;
constexpr size_t kFetchedAhead = 24;
constexpr uint32_t kStepsPerCheckpoint = 16384;

struct [[gnu::packed]] Entry {
  uint64_t word;
  uint32_t row;
};
static_assert(RunOrder::kBytesPerRow == 2 * sizeof(Entry) + sizeof(uint32_t));

// Rows are ordered by one 64-bit word at a time; those that tie go on to the next.
struct Key {
  enum class Part : uint8_t { kRange, kValidity, kHigh, kLow, kWholeString };
  uint32_t column;
  Part part;
};

template <class T>
uint64_t WordOf(const T& value, Key::Part part) {
  if constexpr (std::is_same_v<T, StringRef>) {
    const size_t start = part == Key::Part::kHigh ? 0 : 8;
    uint64_t word = 0;
    if (value.size() > start) std::memcpy(&word, value.data() + start, std::min<size_t>(8, value.size() - start));
    return __builtin_bswap64(word);
  } else if constexpr (std::is_floating_point_v<T>) {
    return OrderedBits(value);
  } else if constexpr (std::is_same_v<T, Int128>) {
    return part == Key::Part::kHigh ? static_cast<uint64_t>(value >> 64) ^ kSignBit : static_cast<uint64_t>(value);
  } else {
    return static_cast<uint64_t>(int64_t{value}) ^ kSignBit;
  }
}

class Sorter {
 public:
  Sorter(const Run& run, const SinkSpec& spec, WorkContext& context) : run_(run), spec_(spec), context_(context) {
    if (!spec.partition_columns.empty()) keys_.push_back({spec.partition_columns.front(), Key::Part::kRange});
    for (const uint32_t column : spec.partition_columns) AddKeys(column);
    partition_keys_ = keys_.size();
    for (const uint32_t column : spec.sort_columns) AddKeys(column);
  }

  // Returns where each file ends.
  std::vector<size_t> Sort(std::span<uint32_t> rows) {
    if (keys_.empty()) {
      std::iota(rows.begin(), rows.end(), 0);
      return {rows.size()};
    }
    const Buffer memory(context_.memory(), 2 * rows.size() * sizeof(Entry));
    entries_ = {memory.as<Entry>(), rows.size()};
    spare_ = memory.as<Entry>() + rows.size();
    for (uint32_t row = 0; row < rows.size(); ++row) entries_[row].row = row;
    Refine(entries_, 0);
    for (size_t index = 0; index < rows.size(); ++index) rows[index] = entries_[index].row;
    return partition_ends_;
  }

 private:
  void AddKeys(uint32_t column) {
    const Type type = run_.type(column);
    if (run_.has_nulls(column)) keys_.push_back({column, Key::Part::kValidity});
    keys_.push_back({column, Key::Part::kHigh});
    if (LaneBytes(LaneOf(type)) > 8) keys_.push_back({column, Key::Part::kLow});
    if (type.is_string()) keys_.push_back({column, Key::Part::kWholeString});
  }

  void Step() {
    if (++steps_ % kStepsPerCheckpoint == 0) context_.Checkpoint();
  }

  [[nodiscard]] const PartitionRange& RangeOf(uint32_t row) const {
    const auto& ranges = spec_.partition_ranges;
    const PartitionRange* range = ranges.size() == 1 ? &ranges.front() : FindRange(spec_, run_, row);
    if (range == nullptr) throw Error(ErrorKind::kInternal, "A row to be written is in no partition");
    return *range;
  }

  // How the key at `level` is cut in the present range, if it is a partition column's.
  [[nodiscard]] Cut CutAt(size_t level) const {
    if (level >= partition_keys_) return {};
    const auto& columns = spec_.partition_columns;
    return range_->cuts.at(std::ranges::find(columns, keys_[level].column) - columns.begin());
  }

  void EndPartition(size_t end) {
    partition_ends_.push_back(end);
    if (spec_.max_partitions == 0 || partition_ends_.size() <= spec_.max_partitions) return;
    throw Error(ErrorKind::kLimitExceeded,
                "A load writes at most " + std::to_string(spec_.max_partitions) +
                    " partitions; load fewer at a time, or partition the table more coarsely");
  }

  // `range` ties on the keys before `level`.
  void Refine(std::span<Entry> range, size_t level) {
    if (level == 1 && partition_keys_ > 0) {
      range_ = &RangeOf(range.front().row);
      if (range_->cuts.empty()) level = partition_keys_;
    }
    if (level == partition_keys_ || (level < partition_keys_ && range.size() == 1)) {
      EndPartition(range.data() + range.size() - entries_.data());
    }
    if (level == keys_.size() || range.size() == 1) return;
    if (keys_[level].part == Key::Part::kWholeString) {
      SortByString(range, keys_[level].column);
    } else if (keys_[level].part == Key::Part::kRange) {
      for (Entry& entry : range) {
        Step();
        entry.word = RangeOf(entry.row).part;
      }
      SortByWord(range);
    } else {
      LoadWords(range, keys_[level], CutAt(level));
      SortByWord(range);
    }
    const Key& next = keys_[std::min(level + 1, keys_.size() - 1)];
    for (size_t start = 0, end = 0, fetched = 0; start < range.size(); start = end) {
      // Most ties are a few rows, too few for LoadWords to fetch ahead in.
      for (fetched = std::max(fetched, start); fetched < std::min(start + kFetchedAhead, range.size()); ++fetched) {
        run_.Prefetch(next.column, range[fetched].row);
      }
      for (const uint64_t word = range[start].word; end < range.size() && range[end].word == word;) ++end;
      Refine(range.subspan(start, end - start), level + 1);
    }
  }

  void LoadWords(std::span<Entry> range, Key key, const Cut& cut) {
    const bool is_cut = cut.width > 0 || cut.months > 0;
    const Type type = run_.type(key.column);
    VisitLane(type, [&]<class T>(T) {
      for (size_t index = 0; index < range.size(); ++index) {
        Step();
        if (index + kFetchedAhead < range.size()) run_.Prefetch(key.column, range[index + kFetchedAhead].row);
        Entry& entry = range[index];
        const T value = run_.Get<T>(key.column, entry.row);
        if (key.part == Key::Part::kValidity) {
          entry.word = run_.IsValid(key.column, entry.row) ? 1 : 0;
        } else if (!is_cut) {
          entry.word = WordOf(value, key.part);
        } else if constexpr (kIsInteger<T>) {
          entry.word = PieceOf(static_cast<int64_t>(value), type.kind, cut);
        }
      }
    });
  }

  // Leaves equal words on equal strings.
  void SortByString(std::span<Entry> range, uint32_t column) {
    const auto less = [&](Entry left, Entry right) {
      Step();
      return run_.Get<StringRef>(column, left.row) < run_.Get<StringRef>(column, right.row);
    };
    const auto stably = [&](Entry left, Entry right) {
      return left.row < right.row ? !less(right, left) : less(left, right);
    };
    if (!std::ranges::is_sorted(range, less)) std::ranges::sort(range, stably);
    range[0].word = 0;
    for (size_t index = 1; index < range.size(); ++index) {
      range[index].word = range[index - 1].word + (less(range[index - 1], range[index]) ? 1 : 0);
    }
  }

  void SortByWord(std::span<Entry> range) {
    const auto less = [](Entry left, Entry right) { return left.word < right.word; };
    if (std::ranges::is_sorted(range, less)) return;
    if (range.size() < kMinRadixRows) {
      std::ranges::sort(range, {}, [](Entry entry) { return UInt128{entry.word} << 32 | entry.row; });
      return;
    }
    const uint64_t base = std::ranges::min(range, less).word;
    uint64_t varying = 0;
    for (const Entry entry : range) varying |= entry.word - base;
    std::span<Entry> from = range;
    std::span<Entry> to(spare_, range.size());
    for (int shift = std::countr_zero(varying); shift < 64 && varying >> shift != 0; shift += kRadixBits) {
      const auto digit = [&](Entry entry) { return (entry.word - base) >> shift & ((1U << kRadixBits) - 1); };
      std::array<uint32_t, 1U << kRadixBits> starts{};
      for (const Entry entry : from) ++starts[digit(entry)];
      std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
      for (const Entry entry : from) {
        Step();
        to[starts[digit(entry)]++] = entry;
      }
      std::swap(from, to);
    }
    if (from.data() != range.data()) std::ranges::copy(from, range.begin());
  }

  const Run& run_;
  const SinkSpec& spec_;
  WorkContext& context_;
  std::vector<Key> keys_;
  size_t partition_keys_ = 0;
  std::span<Entry> entries_;
  Entry* spare_ = nullptr;
  uint32_t steps_ = 0;
  const PartitionRange* range_ = nullptr;
  std::vector<size_t> partition_ends_;
};

}  // namespace

RunOrder::RunOrder(const Run& run, const SinkSpec& spec, WorkContext& context)
    : rows_(context.memory(), run.rows() * sizeof(uint32_t)) {
  const std::span<uint32_t> rows(rows_.as<uint32_t>(), run.rows());
  size_t start = 0;
  for (const size_t end : Sorter(run, spec, context).Sort(rows)) {
    files_.emplace_back(rows.subspan(start, end - start));
    start = end;
  }
}

}  // namespace bulkhead::load
