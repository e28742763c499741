#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/error.h"
#include "load/text/json_text.h"
#include "load/topic/change_events.h"
#include "load/topic/message_file.h"
#include "parquet/varint.h"
#include "test/fragment_fixtures.h"
#include "test/fuzzing.h"

namespace bulkhead::load {
namespace {

using Values = std::vector<std::optional<std::string>>;

enum class Packing : uint8_t { kNone, kSnappy, kFramedSnappy, kOther };

constexpr uint64_t kBaseOffset = 100;

std::string BigEndian(uint64_t number, size_t bytes) {
  std::string text;
  while (bytes > 0) text += static_cast<char>(number >> 8 * --bytes);
  return text;
}

std::string Unsigned(uint64_t number) {
  std::array<uint8_t, parquet::kMaxVarintBytes> bytes{};
  return {bytes.data(), parquet::WriteVarint(bytes.data(), number)};
}

std::string Signed(int64_t number) { return Unsigned(parquet::ToZigzag(number)); }

std::string Sized(const std::optional<std::string>& bytes) {
  return bytes ? Signed(std::ssize(*bytes)) + *bytes : Signed(-1);
}

// A block of short literals, and of a repeat wherever the next eight bytes have come before.
std::string Snappy(std::string_view text) {
  std::string block = Unsigned(text.size());
  for (size_t at = 0; at < text.size(); at += 8) {
    const std::string_view piece = text.substr(at, 8);
    const size_t distance = at - text.find(piece);
    block += static_cast<char>((piece.size() - 1) << 2 | (distance > 0 ? 2 : 0));
    block += distance > 0 ? std::string{static_cast<char>(distance), static_cast<char>(distance >> 8)} : piece;
  }
  return block;
}

std::string Batch(uint64_t base_offset, const Values& values, Packing packing) {
  std::string records;
  int64_t delta = 0;
  for (const auto& value : values) {
    records += Sized(std::string(1, '\0') + Signed(0) + Signed(delta++) + Sized("key") + Sized(value) + Signed(0));
  }
  if (packing == Packing::kSnappy) records = Snappy(records);
  if (packing == Packing::kFramedSnappy) {
    const std::array blocks{Snappy(records.substr(0, 7)), Snappy(records.substr(7))};
    records = "\x82SNAPPY" + std::string(9, '\0');
    for (const std::string& block : blocks) records += BigEndian(block.size(), 4) + block;
  }
  const uint64_t codec = std::array<uint64_t, 4>{0, 2, 2, 4}.at(static_cast<size_t>(packing));
  const std::string body = std::string(9, '\0') + BigEndian(codec, 2) + std::string(38, '\0') + records;
  return BigEndian(base_offset, 8) + BigEndian(body.size(), 4) + body;
}

std::string Wanted(uint64_t first, uint64_t end) { return BigEndian(first, 8) + BigEndian(end, 8); }

// Stands in for the codecs that compression_test.cc covers.
std::unique_ptr<ByteSource> Unchanged(std::unique_ptr<ByteSource> source, const std::string& /*name*/,
                                      WorkContext& /*context*/) {
  return source;
}

// Each row as its offset and its field `a`, or `bad`.
std::vector<std::string> ReadAll(Messages messages, std::string_view bytes, WorkContext& context) {
  const TextFormat format{.fields = {{"a"}}, .options = JsonOptions{}, .messages = messages};
  const auto file = OpenMessageFile(format, std::make_unique<HeldBytes>(bytes), "a topic", Unchanged, context);
  StringArena arena(context.memory());
  std::vector<FieldText> values(1);
  std::vector<std::string> rows;
  for (Records batch; file->Next(batch);) {
    for (const Record& record : batch.records) {
      const bool is_bad = record.is_defect || batch.syntax->Parse(record.text, values, arena);
      rows.push_back(std::to_string(record.line) + " " + std::string(is_bad ? "bad" : values[0].value_or("NULL")));
    }
  }
  return rows;
}

std::string Event(const std::string& type, const std::string& value) {
  return R"({"schema":{"fields":[{"field":"after","fields":[{"field":"a","parameters":{"scale":"2"},"name":")" + type +
         R"("}]}]},"payload":{"op":"c","after":{"a":)" + value + "}}}";
}

// Each with the value that it gives.
const std::vector<std::pair<std::string, std::string>> kEvents{
    {Event("io.debezium.time.Date", "-719528"), "0000-01-01"},
    {Event("io.debezium.time.Timestamp", "-1"), "1969-12-31 23:59:59.999"},
    {Event("io.debezium.time.MicroTimestamp", "253402300799999999"), "9999-12-31 23:59:59.999999"},
    {Event("io.debezium.time.NanoTimestamp", "-1"), "1969-12-31 23:59:59.999999"},
    {Event("org.apache.kafka.connect.data.Decimal", R"("/w==")"), "-0.01"},
    {Event("io.debezium.data.VariableScaleDecimal", R"({"scale":38,"value":"gAAAAAAAAAAAAAAAAAAAAA=="})"),
     "-1.70141183460469231731687303715884105728"},
    {R"({"op":"d","before":{"a":"gone"},"after":null})", "gone"},
};

TEST_CASE("a partition gives the rows of its wanted messages, and a malformed one harms no other") {
  const Values values{R"({"a":0})", R"({"a":1})",           std::nullopt,   R"([{"a":2},{"a")",
                      "",           R"([{"a":3},{"a":4}])", R"({"a":null})"};
  const testing::Host host(1);
  host.Run([&] {
    for (const Packing packing : {Packing::kNone, Packing::kSnappy, Packing::kFramedSnappy, Packing::kOther}) {
      const std::string bytes = Wanted(101, 201) + Batch(kBaseOffset, values, packing) + Batch(200, values, packing);
      CHECK(ReadAll(Messages::kPlain, bytes, *host.query) ==
            std::vector<std::string>{"101 1", "103 2", "103 bad", "105 3", "105 4", "106 NULL", "200 0"});
    }
    const Values events{"\xEF\xBB\xBF", "null", R"({"payload":1})", kEvents.back().first};
    const std::string bytes = Wanted(0, 200) + Batch(kBaseOffset, events, Packing::kNone);
    CHECK(ReadAll(Messages::kDebezium, bytes, *host.query) ==
          std::vector<std::string>{"100 bad", "102 bad", "103 gone"});
  });
}

TEST_CASE("no damage to a batch harms its reader") {
  const Values values{R"({"a":"some text, some text, some text"})", std::nullopt, R"([{"a":1},{"a":2}])",
                      kEvents.back().first};
  const testing::Host host(1);
  host.Run([&] {
    testing::ForEachSeed([&](std::mt19937_64& random) {
      for (int round = 0; round < 4000; ++round) {
        const std::string batch = Batch(kBaseOffset, values, static_cast<Packing>(round % 4));
        std::string bytes = Wanted(0, 200) + batch + batch;
        for (int changes = round % 3; changes >= 0; --changes) testing::ChangeByte(random, bytes, bytes.size());
        if (round % 17 == 0) bytes.resize(random() % bytes.size());
        try {
          const auto rows = ReadAll(round % 5 == 0 ? Messages::kDebezium : Messages::kPlain, bytes, *host.query);
          CHECK(rows.size() < 100);
        } catch (const Error& error) {
          CHECK_MESSAGE(error.kind() == ErrorKind::kBadData, std::string(error.what()));
        }
      }
    });
  });
}

TEST_CASE("an event's values are read as its schema says, and a damaged one is refused or gives a row") {
  ChangeEvents events;
  for (const auto& [event, value] : kEvents) CHECK(events.Flatten(event).ends_with(R"("a":")" + value + R"("})"));
  testing::ForEachSeed([&](std::mt19937_64& random) {
    for (int round = 0; round < 10'000; ++round) {
      const std::string& event = kEvents[random() % kEvents.size()].first;
      // With no byte to spare after it.
      std::vector<char> bytes(event.begin(), event.end());
      const size_t at = random() % bytes.size();
      if (round % 3 == 0) testing::ChangeByte(random, bytes, bytes.size());
      if (round % 3 == 1) bytes[at] = event[random() % event.size()];
      if (round % 3 == 2)
        bytes.erase(bytes.begin() + at, bytes.begin() + std::min(at + 1 + random() % 20, bytes.size()));
      bytes.shrink_to_fit();
      try {
        const std::string_view row = events.Flatten({bytes.data(), bytes.size()});
        CHECK((row.empty() || json::IsValid(row)));
      } catch (const Error& error) {
        CHECK_MESSAGE(error.kind() == ErrorKind::kBadData, std::string(error.what()));
      }
    }
  });
}

}  // namespace
}  // namespace bulkhead::load
