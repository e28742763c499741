#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "common/date_text.h"
#include "common/error.h"
#include "load/column_assigner.h"
#include "load/text/json_text.h"
#include "load/text/text_file.h"
#include "load/text/text_sample.h"
#include "memory/ledger.h"
#include "parquet/column_stats.h"
#include "test/fuzzing.h"

namespace bulkhead::load {
namespace {

using Row = std::vector<std::optional<std::string>>;

MemoryAccountPtr Memory() { return std::make_shared<LedgerAccount>("a test", nullptr); }

class StringSource final : public ByteSource {
 public:
  explicit StringSource(std::string_view text) : text_(text) {}
  size_t Read(std::span<char> into) override {
    const size_t count = text_.copy(into.data(), std::min<size_t>(into.size(), 70001));
    text_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view text_;
};

// A malformed row is empty.
std::vector<Row> ReadAll(const TextFormat& format, std::string_view text) {
  TextFile file(format, std::make_unique<StringSource>(text), "a file", Memory());
  StringArena arena(Memory());
  std::vector<FieldText> values(format.fields.size());
  std::vector<Row> rows;
  for (Records batch; file.Next(batch);) {
    for (const Record& record : batch.records) {
      Row& row = rows.emplace_back();
      if (!batch.syntax->Parse(record.text, values, arena)) row.assign(values.begin(), values.end());
    }
  }
  return rows;
}

std::string RandomText(std::mt19937_64& random, const std::vector<std::string>& pieces, uint32_t most) {
  std::string text;
  for (uint32_t count = random() % most; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

const std::vector<TextField> kFields{{"a", {}, {}}, {"b", {}, {}}};

std::string Exact(std::string_view text, uint32_t scale, bool round) {
  Int128 value = 0;
  return ParseExact(text, scale, round, value) == Verdict::kOk ? ExactText(value, scale) : "refused";
}

TEST_CASE("exact numbers keep every digit, or are refused") {
  CHECK(Exact("-170141183460469231731687303715884105728", 0, false) == "-170141183460469231731687303715884105728");
  CHECK(Exact("170141183460469231731687303715884105728", 0, false) == "refused");
  CHECK(Exact("1e999", 0, false) == "refused");
  CHECK(Exact("1.5E+3", 0, false) == "1500");
  CHECK(Exact("1.000", 0, false) == "1");
  CHECK(Exact("1.001", 0, false) == "refused");
  CHECK(Exact("-.005", 2, true) == "-0.01");
  CHECK(Exact("5e-9", 2, true) == "0.00");
  for (const char* bad : {"", ".", "-", "1e", "0x10", "1_000", "1,5", "--1", "1 2"})
    CHECK(Exact(bad, 2, true) == "refused");
}

TEST_CASE("quoted CSV reads back what was written, across buffers") {
  std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp)
  const TextFormat format{kFields, CsvOptions{"||", "\n", "\"", "\\"}};
  std::vector<Row> rows;
  std::string text;
  while (text.size() < (size_t{5} << 19)) {
    Row& row = rows.emplace_back();
    for (const char* end : {"||", "\r\n"}) {
      const std::string value = RandomText(random, {"x", "\"", "\\", "\n", "||", "\\N", "long enough to pad"}, 30);
      text += '"';
      for (const char character : value) {
        if (character == '"') text += random() % 2 == 0 ? '"' : '\\';
        text.append(character == '\\' ? 2 : 1, character);
      }
      text += std::string("\"") + end;
      row.emplace_back(value);
    }
  }
  CHECK(ReadAll(format, text) == rows);
}

TEST_CASE("rows of SQL values keep what their strings hold") {
  const auto rows =
      ReadAll({kFields, ValuesOptions{}}, "( -1.5 ,'it''s'),\n(null,\t'NULL')('),(\\\\', \"\\\"\\t\\%\")(1)(1,2,3)");
  CHECK(rows == std::vector<Row>{{"-1.5", "it's"}, {std::nullopt, "NULL"}, {"),(\\", "\"\t\\%"}, {}, {}});
}

TEST_CASE("JSON values keep their text") {
  const TextFormat format{kFields, JsonOptions{}};
  const auto rows =
      ReadAll(format, R"([{"A": 1234567890123456789.12, "b": "\ud83d\ude00\n"}, {"b": [1, {"c": "]"}]}, {"a": 01}])");
  CHECK(rows == std::vector<Row>{{"1234567890123456789.12", "😀\n"}, {std::nullopt, R"([1, {"c": "]"}])"}, {}});
}

TEST_CASE("an empty text is told why it is not JSON") {
  CHECK(json::WhyInvalid(std::string()).starts_with("it ends too soon"));
}

TEST_CASE("no text harms the readers") {
  const std::vector<std::string> pieces{"{",      "}",       "[", "]",   "\"",   "\\", ",",    ":",           "\n",
                                        "\"a\":", "{\"a\":", "1", "\\u", "d83d", " ",  "null", "{\"a\":[{}]}"};
  const std::vector<std::string> rows{R"({"a": {"a": -1.5e3, "b": "\ud83d\ude00\n"}, "B": [true, {"c": null}]})",
                                      "\n",
                                      "a,b\r\n",
                                      R"("x""\",y",\N)",
                                      "1||2<>",
                                      "(NULL, 'a''b')"};
  const std::vector<TextFormat> formats{{kFields, JsonOptions{}},
                                        {kFields, JsonOptions{true, {"a"}}},
                                        {kFields, JsonOptions{false, {"a"}}},
                                        {{{"a", {"B", 1U, "c"}, "0"}}, JsonOptions{}},
                                        {kFields, ValuesOptions{}},
                                        {kFields, CsvOptions{"||", "<>", "", ""}},
                                        {kFields, CsvOptions{",", "\n", "\"", "\\", true, 1, 1, true}}};
  testing::ForEachSeed([&](std::mt19937_64& random) {
    for (int round = 0; round < 8000; ++round) {
      std::string text = random() % 2 == 0 ? RandomText(random, pieces, 12) : RandomText(random, rows, 5);
      if (!text.empty() && random() % 2 == 0) testing::ChangeByte(random, text, text.size());
      const TextFormat& format = formats[round % formats.size()];
      try {
        const size_t count = ReadAll(format, text).size();
        CHECK(count <= text.size());
        const TextFormat unnamed{{}, format.options};
        const bool has_fields = round % 2 == 0 && std::holds_alternative<JsonOptions>(format.options);
        TextSample(has_fields ? format : unnamed, Memory(), [] {}).Add(text, random() % 2 == 0);
      } catch (const Error& error) {
        CHECK_MESSAGE(error.kind() == ErrorKind::kBadData, std::string(error.what()));
      }
    }
  });
}

TEST_CASE("no text harms the parsers of values, and an exact number reads back") {
  const std::vector<std::string> pieces{"-",  "+", ".", "e", "0", "9",          "99999999999999999999", ":",
                                        "12", "T", " ", "Z", "/", "2024-02-29", "23:59:59.9999999",     "\xff"};
  testing::ForEachSeed([&](std::mt19937_64& random) {
    for (int round = 0; round < 20000; ++round) {
      const std::string text = RandomText(random, pieces, 7);
      const uint32_t scale = random() % 39;
      const std::string exact = Exact(text, scale, true);
      if (exact != "refused") CHECK(Exact(exact, scale, false) == exact);
      double real = 0;
      ParseReal(text, real);
      ParseDateTime(text);
      ParseTime(text);
    }
  });
}

TEST_CASE("the bounds of long strings enclose them and stay UTF-8") {
  std::mt19937_64 random(3);  // NOLINT(cert-msc51-cpp)
  for (int round = 0; round < 2000; ++round) {
    const std::string text = RandomText(random, {"\x7f", "a", "ÿ", "é", "\xf4\x8f\xbf\xbf", "\xed\x9f\xbf"}, 80);
    const StringRef value(text);
    parquet::ColumnBounds bounds;
    bounds.Add(std::span(&value, 1));
    const parquet::ColumnStats stats = bounds.Finish(0);
    const auto& min = std::get<std::string>(stats.min);
    const auto* max = std::get_if<std::string>(&stats.max);
    CHECK((min <= text && IsUtf8(min)));
    CHECK((max == nullptr || (text <= *max && IsUtf8(*max))));
  }
}

}  // namespace
}  // namespace bulkhead::load
