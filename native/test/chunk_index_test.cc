#include "column/chunk_index.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <random>
#include <string>
#include <thread>

#include "common/limits.h"
#include "memory/ledger.h"
#include "test/fuzzing.h"

namespace bulkhead::testing {
namespace {

constexpr uint32_t kRows = kBlockRows + 5000;

std::string TextOf(int64_t number) { return "a key of some length " + std::to_string(1'000'000'000 + number); }

ChunkPtr Encoded(Type type, const void* values, const uint8_t* valid, MemoryLedger& ledger) {
  ChunkBuilder builder(type, ledger.pool(), ledger.pool());
  for (uint32_t row = 0; row < kRows; row += kBatchRows) {
    const void* first = static_cast<const uint8_t*>(values) + row * LaneBytes(LaneOf(type));
    builder.Append({first, valid == nullptr ? nullptr : valid + row}, std::min(kBatchRows, kRows - row));
  }
  return builder.Finish();
}

TEST_CASE("a search keeps every sought row, and few others once blocks are sorted or filtered") {
  MemoryLedger ledger(size_t{1} << 30);
  std::mt19937_64 random(5);
  for (int round = 0; round < 24; ++round) {
    CAPTURE(round);
    const bool is_sorted = round % 2 == 0;
    const bool is_string = round / 2 % 2 == 0;
    const bool has_nulls = round / 4 % 2 == 0;
    const int64_t spacing = is_string ? 1 : std::array<int64_t, 3>{1, 1000, int64_t{1} << 40}.at(round / 8);
    std::vector<int64_t> numbers(kRows);
    std::vector<uint8_t> valid(kRows);
    for (int64_t& number : numbers) number = static_cast<int64_t>(random() % 100'000) * spacing;
    for (uint8_t& is_valid : valid) is_valid = has_nulls && random() % 50 == 0 ? 0 : 1;
    if (is_sorted) std::ranges::sort(numbers);
    std::vector<std::string> texts;
    for (const int64_t number : numbers) texts.push_back(is_string ? TextOf(number) : "");
    const std::vector<StringRef> refs(texts.begin(), texts.end());
    const ChunkPtr chunk = is_string ? Encoded({TypeKind::kString}, refs.data(), valid.data(), ledger)
                                     : Encoded({TypeKind::kBigInt}, numbers.data(), valid.data(), ledger);

    ChunkIndex index(*chunk);
    for (int search = 0; search < 30; ++search) {
      const bool is_range = !is_string && search % 5 == 4;
      const std::array<uint64_t, 3> picked{search == 0 ? 0 : random() % kRows, random() % kRows, kRows - 1};
      Sought sought = Sought::OfNumbers({numbers[picked[0]], numbers[picked[1]], numbers[picked[2]], -1});
      if (is_range) sought.ranges = {{numbers[picked[0]], numbers[picked[0]] + 20 * spacing}};
      const std::vector<Range> ranges = sought.ranges;
      if (is_string) sought = {{}, {refs[picked[0]], refs[picked[1]], refs[picked[2]]}};
      std::sort(sought.strings.begin(), sought.strings.end());

      RowSpans spans{{0, kRows}};
      ChunkIndex::Allowance allowance{ledger.pool(), 2};
      index.Narrow(*chunk, sought, spans, allowance);
      std::vector<bool> is_kept(kRows);
      for (const RowSpan span : spans) std::fill(is_kept.begin() + span.first, is_kept.begin() + span.end, true);
      uint32_t lost = 0;
      for (uint32_t row = 0; row < kRows; ++row) {
        const auto holds = [&](Range range) { return range.Contains(numbers[row]); };
        lost += valid[row] != 0 && !is_kept[row] && std::ranges::any_of(ranges, holds) ? 1 : 0;
      }
      CHECK(lost == 0);
      CHECK(static_cast<uint64_t>(std::ranges::count(is_kept, true)) == CountRows(spans));
      if ((is_sorted && !has_nulls) || (search >= 20 && !is_range && !has_nulls)) CHECK(CountRows(spans) < 5000);
    }
  }
}

TEST_CASE("threads that search one chunk at once find its rows, whatever its numbers") {
  constexpr uint32_t kCount = 3000;
  MemoryLedger ledger(size_t{1} << 30);
  ForEachSeed([&](std::mt19937_64& random) {
    for (uint32_t round = 0; round < 24; ++round) {
      CAPTURE(round);
      const Int128 least = std::array<Int128, 4>{-1500, INT64_MIN, INT64_MAX, -(Int128{1} << 120)}.at(round % 4);
      const Int128 spacing = std::array<Int128, 3>{1, Int128{1} << 33, Int128{1} << 70}.at(round / 4 % 3);
      std::vector<Int128> numbers(kCount);
      for (Int128& number : numbers) number = least + spacing * static_cast<int64_t>(random() % kCount);
      if (round < 12) std::ranges::sort(numbers);
      ChunkBuilder builder({TypeKind::kLargeInt}, ledger.pool(), ledger.pool());
      builder.Append({numbers.data()}, kCount);
      const ChunkPtr chunk = builder.Finish();
      ChunkIndex index(*chunk);
      std::atomic<uint32_t> lost = 0;
      const auto search = [&](uint64_t seed) {
        std::mt19937_64 own(seed);
        for (int turn = 0; turn < 30; ++turn) {
          // More than are bisected one by one, now and then.
          std::vector<uint32_t> rows(turn % 10 == 9 ? 400 : 2);
          std::vector<Int128> values;
          for (uint32_t& row : rows) values.push_back(numbers[row = own() % kCount]);
          RowSpans spans{{0, kCount}};
          ChunkIndex::Allowance allowance{ledger.pool(), 1};
          index.Narrow(*chunk, Sought::OfNumbers(values), spans, allowance);
          for (const uint32_t row : rows) {
            if (std::ranges::none_of(spans, [&](RowSpan span) { return span.first <= row && row < span.end; })) ++lost;
          }
        }
      };
      std::vector<std::thread> threads;
      while (threads.size() < 3) threads.emplace_back(search, random());
      for (std::thread& thread : threads) thread.join();
      CHECK(lost == 0);
    }
  });
}

}  // namespace
}  // namespace bulkhead::testing
