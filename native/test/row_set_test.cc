#include "column/row_set.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <iterator>
#include <string>
#include <vector>

#include "common/error.h"
#include "exec/seek.h"
#include "test/fuzzing.h"
#include "test/table_fixtures.h"

namespace bulkhead::testing {
namespace {

constexpr std::array<uint32_t, 9> kSizes{1, 31, 32, 33, 256, 257, kBatchRows + 1, 65'537, kBlockRows};

// Few of the rows, or most, as the two forms of a set need.
std::vector<uint32_t> RandomBitmap(uint32_t rows, std::mt19937_64& random) {
  const uint64_t one_in = std::array<uint64_t, 4>{1, 2, 32, 5000}.at(random() % 4);
  std::vector<uint32_t> bitmap((rows + 31) / 32);
  for (uint32_t row = 0; row < rows; ++row) bitmap[row / 32] |= (random() % one_in == 0 ? 1U : 0U) << row % 32;
  return bitmap;
}

std::vector<uint8_t> Encoded(const std::vector<uint32_t>& bitmap) {
  const std::string bytes = EncodeRowSet(bitmap);
  return {bytes.begin(), bytes.end()};
}

bool HasBit(const uint32_t* words, uint64_t row) { return (words[row / 32] >> row % 32 & 1) != 0; }

// One row group of row ids, of which only the given spans are sought.
class MaskedGroup final : public SourceFactory {
 public:
  MaskedGroup(RowGroup group, RowSpans spans) : group_(std::move(group)), spans_(std::move(spans)) {}

  std::unique_ptr<RowGroupSource> OpenScan(const plan::Scan& /*scan*/) override {
    return std::make_unique<Source>(*this);
  }
  std::unique_ptr<RowGroupSource> OpenExchange(uint32_t /*exchange*/) override { return nullptr; }

 private:
  class Source final : public SeekingSource {
   public:
    explicit Source(const MaskedGroup& table) : table_(table) {}
    void Add(Seek /*seek*/) override {}
    uint64_t MostRows(uint64_t /*few*/) override { return table_.group_.rows; }
    std::optional<RowGroup> Next() override {
      return is_taken_.exchange(true) ? std::nullopt : std::optional(table_.group_);
    }
    std::optional<RowGroup> NextSought(RowSpans& spans) override {
      spans = table_.spans_;
      return Next();
    }

   private:
    const MaskedGroup& table_;
    std::atomic<bool> is_taken_ = false;
  };

  RowGroup group_;
  RowSpans spans_;
};

TEST_CASE("a scan gives just the rows that are not deleted, wherever its spans start") {
  constexpr int64_t kFirstId = int64_t{5} << kRowPositionBits;
  const Host host(1);
  host.Run([&] {
    ForEachSeed([&](std::mt19937_64& random) {
      for (uint32_t round = 0; round < 4 * kSizes.size(); ++round) {
        CAPTURE(round);
        const uint32_t rows = kSizes.at(round % kSizes.size());
        const std::vector<uint32_t> deleted = RandomBitmap(rows, random);
        const uint64_t middle = random() % rows;
        RowSpans spans{{middle, rows}};
        if (middle > 1) spans.insert(spans.begin(), {random() % (middle - 1), middle - 1});
        std::vector<int64_t> expected;
        for (const RowSpan span : spans) {
          for (uint64_t row = span.first; row < span.end; ++row) {
            if (!HasBit(deleted.data(), row)) expected.push_back(kFirstId + static_cast<int64_t>(row));
          }
        }

        const MemoryAccountPtr& memory = host.query->memory();
        MaskedGroup table({rows, {RowIdsFrom(kFirstId, rows, memory), LiveBitsOf(Encoded(deleted), rows, memory)}},
                          spans);
        const plan::Node scan{plan::Scan{0, {0}}, {}};
        const plan::Inputs inputs{{{{{kBigInt, {}, {}, false}}, rows}}, {}};
        const auto stream = OpenStream(scan, inputs, table, *host.query);
        const auto reader = stream->NewReader();
        std::vector<int64_t> found;
        while (const uint32_t count = reader->Next()) {
          std::copy_n(ValuesOf<int64_t>(reader->Column(0)), count, std::back_inserter(found));
        }
        CHECK(found == expected);
      }
    });
  });
}

TEST_CASE("recent deletes add to a mask, and must be in order and within the row group") {
  MemoryLedger ledger(size_t{1} << 30);
  const auto positions_in = [](const std::vector<uint32_t>& words, size_t cut = 0) {
    return PositionsIn({reinterpret_cast<const uint8_t*>(words.data()), words.size() * sizeof(uint32_t) - cut}, 70);
  };
  const auto first_words = [](const ChunkPtr& live) {
    const auto* words = static_cast<const uint32_t*>(live->blocks[0]->data);
    return std::array{~words[0], ~words[1], ~words[2]};
  };
  const ChunkPtr base = LiveBitsOf(Encoded({0b10, 0, 0}), 70, ledger.pool());
  const std::vector<uint32_t> recent = positions_in({0, 69});
  CHECK(first_words(LiveBitsWithout(base.get(), recent, 70, ledger.pool())) == std::array{0b11U, 0U, 1U << 5});
  CHECK(first_words(LiveBitsWithout(nullptr, recent, 70, ledger.pool())) == std::array{0b1U, 0U, 1U << 5});
  CHECK(first_words(base) == std::array{0b10U, 0U, 0U});
  CHECK_THROWS_AS(positions_in({70}), Error);
  CHECK_THROWS_AS(positions_in({2, 1}), Error);
  CHECK_THROWS_AS(positions_in({1, 2}, 1), Error);
}

TEST_CASE("a damaged set of rows is refused, or stays within its row group's mask") {
  MemoryLedger ledger(size_t{1} << 30);
  ForEachSeed([&](std::mt19937_64& random) {
    int refused = 0;
    for (int round = 0; round < 2000; ++round) {
      const uint32_t rows = 1 + random() % 300;
      std::vector<uint8_t> bytes = Encoded(RandomBitmap(rows + random() % 2 * 64, random));
      ChangeByte(random, bytes, bytes.size());
      if (round % 8 == 0) bytes.resize(random() % bytes.size());
      try {
        const ChunkPtr live = LiveBitsOf(bytes, rows, ledger.pool());
        // The spare bytes, which a scan reads too.
        CHECK(static_cast<const uint64_t*>(live->blocks[0]->data)[live->rows - 1] == UINT64_MAX);
      } catch (const Error& error) {
        CHECK(error.kind() == ErrorKind::kBadData);
        ++refused;
      }
    }
    CHECK(refused > 250);
  });
}

}  // namespace
}  // namespace bulkhead::testing
