#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "column/block.h"
#include "column/clock.h"
#include "column/padded_string.h"
#include "column/text_values.h"
#include "common/duckdb_codecs.h"
#include "load/short_numbers.h"
#include "parquet/chunk_reader.h"
#include "parquet/chunk_writer.h"
#include "parquet/decoders.h"
#include "test/fragment_fixtures.h"
#include "test/fuzzing.h"

namespace bulkhead::testing {
namespace {

std::vector<uint8_t> Serialized(const Chunk& chunk) {
  std::vector<uint8_t> bytes;
  SerializeChunk(chunk, [&](std::span<const uint8_t> piece) { bytes.insert(bytes.end(), piece.begin(), piece.end()); });
  return bytes;
}

// The same pages without their codec, which would turn most damage away before it reached a decoder.
std::vector<uint8_t> Uncompressed(std::span<const uint8_t> pages, parquet::ChunkLayout layout, Query& query) {
  std::vector<uint8_t> plain;
  if (layout.codec == parquet::Codec::kNone) return {pages.begin(), pages.end()};
  layout.codec = parquet::Codec::kNone;
  const auto keep = [&](std::span<const uint8_t> bytes) { plain.insert(plain.end(), bytes.begin(), bytes.end()); };
  parquet::PageWriter writer(keep, query);
  for (parquet::Cursor cursor(pages); !cursor.rest().empty();) {
    const parquet::PageHeader header = parquet::ReadPageHeader(cursor);
    const std::span<const uint8_t> stored = cursor.Take(header.stored_bytes);
    uint8_t* body = writer.Start().Extend(header.body_bytes);
    duckdb_zstd::ZSTD_decompress(body, header.body_bytes, stored.data(), stored.size());
    writer.Finish(static_cast<parquet::PageType>(header.type), header.count, layout);
  }
  return plain;
}

// Reads back what was written, and then damaged copies of it, which may give anything but a crash.
parquet::ColumnStats RoundTrip(Type type, FlatColumn column, uint32_t rows, std::mt19937_64& random, Query& query) {
  std::vector<uint8_t> pages;
  const auto keep = [&](std::span<const uint8_t> bytes) { pages.insert(pages.end(), bytes.begin(), bytes.end()); };
  const parquet::WrittenChunk written =
      parquet::ChunkWriter(keep, query).Write(type, column.values, parquet::Levels(column.valid, rows));
  const std::vector<uint8_t> plain = Uncompressed(pages, written.layout, query);
  const auto read = [&](const std::vector<uint8_t>& bytes, parquet::Codec codec) {
    return parquet::ReadChunk(bytes, {parquet::PhysicalOf(type), codec}, type, rows, query.memory(), query);
  };
  const ChunkPtr whole = read(pages, written.layout.codec);
  REQUIRE(whole);
  ChunkBuilder builder(type, query.memory(), query.memory());
  builder.Append(column, rows);
  CHECK(Serialized(*whole) == Serialized(*builder.Finish()));
  REQUIRE(read(plain, parquet::Codec::kNone));
  for (int round = 0; round < (rows < 1000 ? 60 : 2); ++round) {
    const bool is_plain = round % 4 != 0;
    std::vector<uint8_t> damaged = is_plain ? plain : pages;
    for (int changes = round % 3; changes >= 0; --changes)
      ChangeByte(random, damaged, random() % 2 == 0 ? 60 : SIZE_MAX);
    if (round % 20 == 19) damaged.resize(random() % damaged.size());
    const ChunkPtr chunk = read(damaged, is_plain ? parquet::Codec::kNone : written.layout.codec);
    CHECK((!chunk || chunk->rows == rows));
  }
  return written.stats;
}

// Rows drawn from `choices`, with NULLs or without. Their bounds must hold each of them.
template <class Wide, class T>
void RoundTripOf(Type type, const std::vector<T>& choices, std::mt19937_64& random, Query& query) {
  INFO(TypeName(type));
  const uint32_t rows = 1 + random() % (random() % 2 == 0 ? 40 : 400);
  const bool has_nulls = random() % 2 == 0;
  std::vector<T> values(rows);
  std::vector<uint8_t> valid(rows);
  for (T& value : values) value = choices[random() % choices.size()];
  for (uint8_t& is_valid : valid) is_valid = has_nulls && random() % 3 == 0 ? 0 : 1;
  const parquet::ColumnStats stats =
      RoundTrip(type, {values.data(), has_nulls ? valid.data() : nullptr}, rows, random, query);
  CHECK(std::cmp_equal(stats.null_count, std::ranges::count(valid, 0)));
  const auto* min = std::get_if<Wide>(&stats.min);
  const auto* max = std::get_if<Wide>(&stats.max);
  uint32_t outside = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    Wide value{};
    if constexpr (std::is_same_v<T, StringRef>) {
      value = values[row].view();
    } else {
      value = values[row];
    }
    const bool is_within = (min == nullptr || *min <= value) && (max == nullptr || value <= *max);
    outside += valid[row] != 0 && !is_within ? 1 : 0;
  }
  CHECK(outside == 0);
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

TEST_CASE("every type reads back at its edges, within its bounds") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr Int128 kWide = Int128{1'000'000'000'000'000'000} * 1'000'000'000'000'000'000 * 100 - 1;
  const std::string stem(62, 'a');
  const std::vector<std::string> texts{"",         std::string(1, '\0'), "twelve bytes",      "thirteen byte",
                                       stem + "😀", stem + "\x7f\x7f!",   stem + "\uFFFF end", "\U0010FFFF" + stem};
  const Host host(1);
  Query& query = *host.query;
  host.Run([&] {
    ForEachSeed([&](std::mt19937_64& random) {
      const auto some = [&]<class T>(std::vector<T> all) {
        std::ranges::shuffle(all, random);
        all.resize(1 + random() % all.size());
        return all;
      };
      const auto exact = [&]<class T>(Type type, std::vector<T> all) {
        RoundTripOf<Int128>(type, some(std::move(all)), random, query);
      };
      for (int round = 0; round < 20; ++round) {
        exact({TypeKind::kBoolean}, std::vector<int8_t>{0, 1});
        exact({TypeKind::kTinyInt}, std::vector<int8_t>{INT8_MIN, -1, 0, INT8_MAX});
        exact({TypeKind::kSmallInt}, std::vector<int16_t>{INT16_MIN, 0, INT16_MAX});
        exact({TypeKind::kInt}, std::vector<int32_t>{INT32_MIN, -1, 0, INT32_MAX});
        exact({TypeKind::kBigInt}, std::vector<int64_t>{INT64_MIN, -1, 0, INT64_MAX});
        exact({TypeKind::kDecimal, 38, 2}, std::vector<Int128>{-kWide, -1, 0, 255, kWide});
        exact({TypeKind::kDate}, std::vector<int32_t>{kFirstDay, -1, 0, kLastDay});
        exact({TypeKind::kDateTime, 0, 6}, std::vector<int64_t>{kFirstDay * kMicrosPerDay, -1, 0, kMicrosPerDay});
        const std::vector<double> reals = some(std::vector{-kInfinity, -0.0, 0.0, 0.1, kInfinity, std::nan("")});
        RoundTripOf<double>({TypeKind::kDouble}, reals, random, query);
        RoundTripOf<double>({TypeKind::kFloat}, std::vector<float>(reals.begin(), reals.end()), random, query);
        RoundTripOf<std::string>({TypeKind::kString}, some(std::vector<StringRef>(texts.begin(), texts.end())), random,
                                 query);
      }
    });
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
