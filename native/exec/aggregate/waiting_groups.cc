#include "exec/aggregate/waiting_groups.h"

#include <algorithm>
#include <bit>

#include "exec/sharding.h"

namespace bulkhead {
namespace {

// Between these, all threads' records for a shard take about as much memory as the shard does.
constexpr size_t kLeastPendingWords = size_t{1} << 10;
constexpr size_t kMostPendingWords = size_t{1} << 16;
constexpr size_t kWordsPerString = 8;

}  // namespace

WaitingGroups::WaitingGroups(Grouping& grouping, size_t key, ThreadGroups& target)
    : grouping_(grouping),
      key_(key),
      stride_(grouping.format.stride()),
      interner_(*grouping.interners[key]),
      target_(target),
      pending_(interner_.shards()),
      groups_(grouping.format.memory, size_t{kBatchRows} * stride_),
      strings_(grouping.format.memory, kBatchRows) {}

void WaitingGroups::Add(const uint64_t* groups, FlatColumn strings, uint32_t count) {
  if (strings.valid != nullptr) AddNulls(groups, strings.valid, count);
  const auto* texts = ValuesOf<StringRef>(strings);
  std::array<StringInterner::Place, kBatchRows> places;
  interner_.Locate(texts, count, places.data());
  for (size_t row = 0; row < count; ++row) {
    if (strings.valid != nullptr && strings.valid[row] == 0) continue;
    const StringRef& text = texts[row];
    const size_t words = RecordWords(text.size());
    Pending& pending = pending_[places[row].shard];
    if (static_cast<size_t>(pending.end - pending.next) < words) MakeRoom(places[row].shard, words);
    uint64_t* record = std::exchange(pending.next, pending.next + words);
    // There are too many streams for the CPU to follow by itself.
    __builtin_prefetch(record + 24, 1);
    StoreUnaligned(record, Header{places[row].hash, text.size()});
    CopyGroup(record + 1, groups + row * stride_, stride_);
    std::memcpy(record + 1 + stride_, text.data(), text.size());
  }
}

// The id of NULL is 0, so their keys are complete.
void WaitingGroups::AddNulls(const uint64_t* groups, const uint8_t* valid, uint32_t count) {
  uint32_t nulls = 0;
  for (size_t row = 0; row < count; ++row) {
    CopyGroup(&groups_[size_t{nulls} * stride_], groups + row * stride_, stride_);
    nulls += valid[row] ^ 1U;
  }
  if (nulls > 0) target_.AddGroups(groups_.data(), nulls);
}

void WaitingGroups::MakeRoom(uint32_t shard, size_t words) {
  Flush(shard);
  const size_t share = interner_.size() / pending_.size() * kWordsPerString / grouping_.threads;
  words = std::max(words, std::clamp(std::bit_ceil(share), kLeastPendingWords, kMostPendingWords));
  Pending& pending = pending_[shard];
  if (pending.records.size() != words * sizeof(uint64_t)) {
    pending.records = Buffer(grouping_.format.memory, words * sizeof(uint64_t));
  }
  pending.next = pending.records.as<uint64_t>();
  pending.end = pending.next + words;
}

void WaitingGroups::Flush() {
  // From a random shard on, or threads that finish together would wait for each other at every one.
  const size_t first = FreshSeed();
  for (size_t turn = 0; turn < pending_.size(); ++turn) {
    const auto shard = static_cast<uint32_t>((first + turn) % pending_.size());
    Flush(shard);
    pending_[shard] = {};
  }
}

void WaitingGroups::Flush(uint32_t shard) {
  const Pending& pending = pending_[shard];
  std::array<StringInterner::Place, kBatchRows> places;
  std::array<uint32_t, kBatchRows> ids;
  for (const uint64_t* record = pending.records.as<uint64_t>(); record != pending.next;) {
    grouping_.context.Checkpoint();
    uint32_t count = 0;
    for (; record != pending.next && count < kBatchRows; ++count) {
      const auto header = LoadUnaligned<Header>(record);
      places[count] = {header.hash, shard};
      CopyGroup(&groups_[size_t{count} * stride_], record + 1, stride_);
      strings_[count] = StringRef({reinterpret_cast<const char*>(record + 1 + stride_), header.string_bytes});
      record += RecordWords(header.string_bytes);
    }
    interner_.InternInOneShard(strings_.data(), places.data(), count, ids.data());
    grouping_.layout.AddIds(key_, ids.data(), count, &groups_[grouping_.format.key_offset()], stride_);
    target_.AddGroups(groups_.data(), count);
  }
}

}  // namespace bulkhead
