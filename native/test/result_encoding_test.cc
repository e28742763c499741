#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <thread>

#include "common/hash.h"
#include "fragment/block_codec.h"
#include "fragment/fragment.h"
#include "fragment/inbox.h"
#include "fragment/mysql_encoder.h"
#include "test/fragment_fixtures.h"

namespace bulkhead::testing {
namespace {

using mysql::Protocol;
using namespace std::string_literals;

constexpr size_t kFullPacket = 0xffffff;

template <class T>
std::string Cell(Type type, T value, Protocol protocol = Protocol::kText) {
  std::vector<char> out(mysql::kMaxCellBytes);
  const std::string cell(out.data(), mysql::CellWriterFor(type, protocol)(out.data(), &value, 0, type.scale));
  if (protocol == Protocol::kBinary) return cell;
  REQUIRE(static_cast<size_t>(cell[0]) == cell.size() - 1);
  return cell.substr(1);
}

Type Decimal(uint8_t precision, uint8_t scale) { return {TypeKind::kDecimal, precision, scale}; }

struct Packet {
  uint8_t sequence_id;
  std::string_view payload;
};

std::vector<Packet> PacketsOf(const Piece& piece) {
  std::vector<Packet> packets;
  for (const char* at = piece.data.begin(); at < piece.data.end(); at += 4 + packets.back().payload.size()) {
    packets.push_back({static_cast<uint8_t>(at[3]), {at + 4, LoadUnaligned<uint32_t>(at) & kFullPacket}});
  }
  return packets;
}

TEST_CASE("exact numbers show all the digits of their scale") {
  CHECK(Cell({TypeKind::kTinyInt}, int8_t{-128}) == "-128");
  CHECK(Cell({TypeKind::kBigInt}, std::numeric_limits<int64_t>::min()) == "-9223372036854775808");
  CHECK(Cell({TypeKind::kLargeInt}, static_cast<Int128>(UInt128{1} << 127)) ==
        "-170141183460469231731687303715884105728");
  CHECK(Cell({TypeKind::kLargeInt}, Int128{1} << 63) == "9223372036854775808");
  CHECK(Cell({TypeKind::kLargeInt}, PowerOfTen(19)) == "10000000000000000000");
  CHECK(Cell(Decimal(4, 2), int16_t{0}) == "0.00");
  CHECK(Cell(Decimal(9, 4), int32_t{-5}) == "-0.0005");
  CHECK(Cell(Decimal(18, 2), int64_t{12}) == "0.12");
  CHECK(Cell(Decimal(18, 2), int64_t{100}) == "1.00");
  CHECK(Cell(Decimal(38, 38), 1 - PowerOfTen(38)) == "-0." + std::string(38, '9'));
  CHECK(Cell(Decimal(38, 1), PowerOfTen(30) + 7) == "1" + std::string(29, '0') + ".7");
}

TEST_CASE("floating-point numbers switch to an exponent where MySQL does") {
  const std::vector<std::pair<double, std::string>> cases = {
      {0.0, "0"},           {-0.0, "-0"},
      {100, "100"},         {0.1 + 0.2, "0.30000000000000004"},
      {-12.5, "-12.5"},     {1e14, "100000000000000"},
      {1e15, "1e15"},       {1234567890123456.8, "1234567890123456.8"},
      {1.5e300, "1.5e300"}, {1e-15, "0.000000000000001"},
      {1e-16, "1e-16"},     {5e-324, "5e-324"},
      {NAN, "NaN"},         {-INFINITY, "-Infinity"},
  };
  for (const auto& test : cases) CHECK(Cell({TypeKind::kDouble}, test.first) == test.second);
  CHECK(Cell({TypeKind::kFloat}, 0.1F) == "0.1");
  CHECK(Cell({TypeKind::kFloat}, 16777216.0F) == "16777216");

  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const double value = i % 2 == 0 ? std::bit_cast<double>(random()) : std::ldexp(double(random()), i % 140 - 130);
    if (!std::isnan(value)) REQUIRE(std::strtod(Cell({TypeKind::kDouble}, value).c_str(), nullptr) == value);
  }
}

TEST_CASE("dates and times show their type's fraction digits") {
  CHECK(Cell({TypeKind::kDate}, int32_t{-719'528}) == "0000-01-01");
  CHECK(Cell({TypeKind::kDate}, int32_t{11'016}) == "2000-02-29");
  CHECK(Cell({TypeKind::kDate}, int32_t{2'932'896}) == "9999-12-31");
  CHECK(Cell({TypeKind::kDate}, std::numeric_limits<int32_t>::min()) == "-5877641-06-23");
  CHECK(Cell({TypeKind::kDateTime, 0, 6}, int64_t{-1}) == "1969-12-31 23:59:59.999999");
  CHECK(Cell({TypeKind::kDateTime, 0, 3}, int64_t{1'020'000}) == "1970-01-01 00:00:01.020");
  CHECK(Cell({TypeKind::kDateTime, 0, 6}, std::numeric_limits<int64_t>::min()) == "-290308-12-21 19:59:05.224192");
  CHECK(Cell({TypeKind::kTime}, int64_t{-3'020'399'000'000}) == "-838:59:59");
  CHECK(Cell({TypeKind::kTime, 0, 1}, int64_t{-500'000}) == "-00:00:00.5");
}

TEST_CASE("binary cells follow the prepared-statement protocol") {
  const auto binary = [](Type type, auto value) { return Cell(type, value, Protocol::kBinary); };
  CHECK(binary({TypeKind::kSmallInt}, int16_t{-2}) == "\xfe\xff");
  CHECK(binary({TypeKind::kFloat}, 1.0F) == "\0\0\x80\x3f"s);
  CHECK(binary(Decimal(4, 1), int16_t{25}) == "\0032.5");
  CHECK(binary({TypeKind::kLargeInt}, Int128{7}) == "\0017");
  CHECK(binary({TypeKind::kDate}, int32_t{0}) == "\x04\xb2\x07\x01\x01");
  CHECK(binary({TypeKind::kDateTime, 0, 6}, int64_t{3'723'000'004}) == "\x0b\xb2\x07\x01\x01\x01\x02\x03\x04\0\0\0"s);
  CHECK(binary({TypeKind::kTime}, int64_t{-90'000'000'000}) == "\x08\x01\x01\0\0\0\x01\0\0"s);
  CHECK(ErrorOf([&] { binary({TypeKind::kDate}, int32_t{-800'000}); }).kind() == ErrorKind::kOutOfRange);
}

TEST_CASE("a row of 16 MB or more is split, and one that fills its last packet ends with an empty one") {
  const Host host(1);
  const std::string bytes = [] {
    std::string text(2 * kFullPacket + 10, 0);
    for (size_t i = 0; i < text.size(); i += 97) text[i] = static_cast<char>(i);
    return text;
  }();
  // Each with the size of its length prefix.
  const std::vector<std::pair<size_t, size_t>> sizes = {
      {250, 1}, {251, 3}, {65'536, 4}, {kFullPacket - 5, 4}, {kFullPacket - 4, 4}, {2 * kFullPacket + 10, 9}};
  for (const auto& [size, prefix] : sizes) {
    const StringRef text({bytes.data(), size});
    const FlatColumn column{&text};
    const auto encoder = mysql::NewEncoder({{TypeKind::kBinary}}, Protocol::kText, host.query->memory());
    encoder->Append({&column, 1}, 0, 1);
    Piece piece = encoder->Finish();
    mysql::NumberPackets(piece, 255);

    std::string payload;
    uint8_t sequence_id = 255;
    const std::vector<Packet> packets = PacketsOf(piece);
    for (const Packet& packet : packets) {
      CHECK(packet.sequence_id == sequence_id++);
      CHECK((packet.payload.size() == kFullPacket) == (&packet != &packets.back()));
      payload += packet.payload;
    }
    CHECK(piece.next_sequence_id == sequence_id);
    CHECK((std::string_view(payload).substr(prefix) == text.view()));
  }
}

void AcknowledgeUntil(const std::future<void>& done, Outbox& outbox, const std::atomic<size_t>& delivered) {
  for (size_t acknowledged = 0; done.wait_for(std::chrono::microseconds(200)) == std::future_status::timeout;) {
    for (; acknowledged < delivered; ++acknowledged) outbox.Acknowledge();
  }
}

TEST_CASE("a stalled reader pauses the threads, which give up their slots, and packets stay in sequence") {
  constexpr uint64_t kRows = 300'000;
  Host host(2);
  std::atomic<size_t> delivered = 0;
  std::vector<bool> seen(kRows);
  uint8_t sequence_id = 9;
  size_t faults = 0;
  const auto take = [&](const Piece& piece) {
    for (const Packet& packet : PacketsOf(piece)) {
      const size_t n = std::stoull(std::string(packet.payload.substr(1, packet.payload[0])));
      faults += packet.sequence_id != sequence_id++ || seen.at(n) ||
                !packet.payload.ends_with(n % 7 == 0 ? "\xfb" : CountingStream::TextOf(n));
      seen.at(n) = true;
    }
    ++delivered;
    return true;
  };
  Outbox outbox(9, take);
  CountingStream stream(kRows, *host.query);
  auto done = Host::Start(*host.query, [&] { SendRows(stream, Output::kMysqlText, outbox, *host.query); });

  while (delivered < kWindowBytes / kPieceBytes) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  Host::Start(*host.scheduler.StartQuery("test"), [] {}).get();
  CHECK(done.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);
  CHECK(delivered <= kWindowBytes / kPieceBytes + 1);
  CHECK(host.ledger.used_bytes() >= kWindowBytes);

  AcknowledgeUntil(done, outbox, delivered);
  done.get();
  for (const Piece& piece : outbox.TakeHeld()) take(piece);
  CHECK(faults == 0);
  CHECK(std::count(seen.begin(), seen.end(), true) == kRows);
}

TEST_CASE("a second reader gets what the first left, in sequence, whenever it comes") {
  for (const uint64_t rows : {uint64_t{30'000}, uint64_t{300'000}}) {
    Host host(2);
    std::atomic<size_t> delivered = 0;
    uint8_t sequence_id = 0;
    uint64_t taken = 0;
    const auto take = [&](const Piece& piece) {
      for (const Packet& packet : PacketsOf(piece)) taken += packet.sequence_id == sequence_id++;
      return ++delivered > 1;
    };
    Outbox outbox(0, take);
    CountingStream stream(rows, *host.query);
    auto done = Host::Start(*host.query, [&] {
      SendRows(stream, Output::kMysqlText, outbox, *host.query);
      outbox.End();
    });
    while (delivered == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    done.wait_for(std::chrono::milliseconds(50));
    CHECK(delivered == 1);

    uint64_t taken_at_end = 0;
    outbox.Divert(take, [&] { taken_at_end = taken; });
    AcknowledgeUntil(done, outbox, delivered);
    done.get();
    CHECK(taken_at_end == rows);
    CHECK(outbox.TakeHeld().empty());
  }
}

TEST_CASE("blocks pass through an inbox, which asks its senders to pause") {
  constexpr uint64_t kRows = 100'000;
  const Host host(2);
  const MemoryAccountPtr& memory = host.query->memory();
  CountingStream stream(kRows, *host.query);
  std::atomic<int> resumed = 0;
  Inbox inbox(stream.types(), [&] { ++resumed; });
  bool paused = false;
  std::atomic<size_t> delivered = 0;
  const auto push = [&](const Piece& piece) {
    Piece copy{Array<char>(memory, piece.data.size()), piece.rows};
    std::copy(piece.data.begin(), piece.data.end(), copy.data.begin());
    CHECK(ErrorOf([&] { DecodeBlocks(copy, {{TypeKind::kBigInt}}, memory); }).kind() == ErrorKind::kBadData);
    paused = !inbox.Push(std::move(copy));
    ++delivered;
    return true;
  };
  Outbox outbox(std::nullopt, push);
  auto sent = Host::Start(*host.query, [&] { SendRows(stream, Output::kBlocks, outbox, *host.query); });
  AcknowledgeUntil(sent, outbox, delivered);
  sent.get();
  for (const Piece& piece : outbox.TakeHeld()) push(piece);
  inbox.End();
  CHECK(paused);

  uint64_t rows = 0;
  host.Run([&] {
    const auto source = inbox.Open(*host.query);
    while (const auto group = source->Next()) rows += group->columns.at(1)->rows;
  });
  CHECK(rows == kRows);
  CHECK(resumed == 1);
  CHECK(ErrorOf([&] { inbox.Open(*host.query); }).kind() == ErrorKind::kInvalid);
}

}  // namespace
}  // namespace bulkhead::testing
