#include <doctest/doctest.h>

#include <random>
#include <string>
#include <vector>

#include "column/block.h"
#include "column/padded_string.h"
#include "column/text_values.h"
#include "load/short_numbers.h"
#include "parquet/chunk_reader.h"
#include "parquet/chunk_writer.h"
#include "test/fragment_fixtures.h"

namespace bulkhead::testing {
namespace {

std::vector<uint8_t> Serialized(const Chunk& chunk) {
  std::vector<uint8_t> bytes;
  SerializeChunk(chunk, [&](std::span<const uint8_t> piece) { bytes.insert(bytes.end(), piece.begin(), piece.end()); });
  return bytes;
}

// Reads back what was written, and then damaged copies of it, which may give anything but a crash.
void RoundTrip(Type type, FlatColumn column, uint32_t rows, std::mt19937_64& random, Query& query) {
  std::vector<uint8_t> pages;
  const auto keep = [&](std::span<const uint8_t> bytes) { pages.insert(pages.end(), bytes.begin(), bytes.end()); };
  const parquet::WrittenChunk written =
      parquet::ChunkWriter(keep, query).Write(type, column.values, parquet::Levels(column.valid, rows));
  const parquet::ChunkForm form{parquet::PhysicalOf(type), written.layout.codec};
  const ChunkPtr read = parquet::ReadChunk(pages, form, type, rows, query.memory(), query);
  REQUIRE(read);
  ChunkBuilder builder(type, query.memory(), query.memory());
  builder.Append(column, rows);
  CHECK(Serialized(*read) == Serialized(*builder.Finish()));
  for (int round = 0; round < (rows < 1000 ? 100 : 2); ++round) {
    std::vector<uint8_t> damaged = pages;
    damaged[random() % damaged.size()] = static_cast<uint8_t>(random());
    const ChunkPtr chunk = parquet::ReadChunk(damaged, form, type, rows, query.memory(), query);
    CHECK((!chunk || chunk->rows == rows));
  }
}

TEST_CASE("a column chunk reads back as the blocks of its values, and damage does no harm") {
  std::mt19937_64 random(1);
  const Host host(1);
  host.Run([&] {
    for (uint32_t round = 0; round < 260; ++round) {
      const uint32_t rows = round % 43 == 0 ? 140'000 : 1 + random() % (round % 2 == 0 ? 60 : 700);
      const uint64_t repeats = 1 + random() % (round % 3 == 0 ? 40 : 1);
      const uint64_t one_null_in = 1 + random() % 4;
      std::vector<int64_t> longs(rows);
      std::vector<int32_t> ints(rows);
      std::vector<std::string> texts(rows);
      std::vector<StringRef> strings(rows);
      std::vector<uint8_t> valid(rows);
      for (uint32_t row = 0; row < rows; ++row) {
        longs[row] = row > 0 && random() % repeats != 0 ? longs[row - 1] : static_cast<int64_t>(random()) >> round % 64;
        ints[row] = static_cast<int32_t>(longs[row]);
        texts[row] = std::to_string(longs[row]);
        strings[row] = StringRef(texts[row]);
        valid[row] = random() % one_null_in != 0 ? 1 : 0;
      }
      const uint8_t* nulls = round % 5 < 2 ? valid.data() : nullptr;
      INFO(round);
      RoundTrip({TypeKind::kBigInt}, {longs.data(), nulls}, rows, random, *host.query);
      RoundTrip({TypeKind::kInt}, {ints.data(), nulls}, rows, random, *host.query);
      RoundTrip({TypeKind::kString}, {strings.data(), nulls}, rows, random, *host.query);
    }
  });
}

TEST_CASE("the short cuts through text agree with the long ways") {
  std::mt19937_64 random(1);
  const std::string alphabet = "01234567890123456789012345678901234567899..-+e /:\xff\xb0";
  int taken = 0;
  for (int round = 0; round < 200'000; ++round) {
    std::string padded(32, '7');
    const std::string_view text(padded.data(), random() % 15);
    for (size_t at = 0; at < text.size(); ++at) padded[at] = alphabet[random() % alphabet.size()];
    const StringRef string(text);
    if (!PaddedString(text).HasSameWords(string)) FAIL(std::string(text));
    const bool is_decimal = round % 2 == 0;
    const uint32_t scale = is_decimal ? random() % 8 : 0;
    int64_t quick = 0;
    if (!(is_decimal ? load::ParseShortExact<true>(string, scale, quick)
                     : load::ParseShortExact<false>(string, 0, quick))) {
      continue;
    }
    ++taken;
    Int128 value = 0;
    if (ParseExact(text, scale, is_decimal, value) != Verdict::kOk || value != quick) FAIL(std::string(text));
  }
  CHECK(taken > 40'000);
}

}  // namespace
}  // namespace bulkhead::testing
