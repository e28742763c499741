#include "load/topic/change_events.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "column/value_text.h"
#include "common/error.h"
#include "load/column_assigner.h"
#include "load/text/json_text.h"

namespace bulkhead::load {
namespace {

// What Debezium sends for a large value that an update left unchanged, as text and as base64.
constexpr std::array<std::string_view, 2> kUnavailable = {R"("__debezium_unavailable_value")",
                                                          R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")"};
constexpr int64_t kMicrosInDay = 86'400'000'000;
constexpr int64_t kFirstDay = -719'528;
constexpr int64_t kLastDay = 2'932'896;
constexpr uint32_t kMaxScale = 38;

[[noreturn]] void Fail(const std::string& problem, std::string_view text) {
  throw Error(ErrorKind::kBadData, problem + ": " + QuoteValue(text));
}

std::string_view Member(std::string_view object, std::string_view quoted_key) {
  std::string_view found;
  json::Walk(object, [&](std::string_view key, std::string_view value) {
    if (key == quoted_key) found = value;
  });
  return found;
}

std::string_view Inside(std::string_view text) {
  return text.starts_with('"') ? text.substr(1, text.size() - 2) : text;
}

int64_t ToInteger(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) Fail("the event's schema expects an integer", text);
  return number;
}

uint32_t ToScale(std::string_view text) { return std::clamp<int64_t>(ToInteger(Inside(text)), -1, kMaxScale + 1); }

// Two's complement, most significant byte first, in base64.
Int128 ToUnscaled(std::string_view quoted) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string_view text = Inside(quoted).substr(0, Inside(quoted).find('='));
  const size_t bytes = text.size() * 6 / 8;
  if (bytes == 0 || bytes > sizeof(Int128) || text.find_first_not_of(kDigits) != std::string_view::npos) {
    Fail("the event's schema expects a decimal of up to 38 digits in base64", quoted);
  }
  UInt128 number = kDigits.find(text[0]) >= 32 ? ~UInt128{0} : 0;
  size_t bits = bytes * 8;
  for (const char digit : text) {
    const size_t taken = std::min<size_t>(bits, 6);
    number = number << taken | kDigits.find(digit) >> (6 - taken);
    bits -= taken;
  }
  return static_cast<Int128>(number);
}

struct Envelope {
  explicit Envelope(std::string_view event) {
    const bool is_valid = json::Walk(event, [this](std::string_view key, std::string_view value) {
      if (key == R"("schema")") schema = value;
      if (key == R"("payload")") payload = value;
      if (key == R"("before")") before = value;
      if (key == R"("after")") after = value;
      if (key == R"("op")") operation = Inside(value);
    });
    if (!is_valid) throw Error(ErrorKind::kBadData, "this is not valid JSON: " + json::WhyInvalid(event));
  }

  std::string_view schema, payload, before, after, operation;
};

}  // namespace

std::string_view ChangeEvents::Flatten(std::string_view event) {
  const Envelope outer(event);
  // The tombstone that follows a delete.
  if (event == "null" || outer.payload == "null") return {};
  const Envelope change = outer.payload.empty() ? outer : Envelope(outer.payload);
  const std::string_view operation = change.operation;
  if (operation == "m") return {};
  if (operation == "t") Fail("the source table was truncated, which a load does not repeat", event);
  const bool deletes = operation == "d";
  const std::string_view row = deletes ? change.before : change.after;
  if (!(deletes || operation == "c" || operation == "r" || operation == "u") || !row.starts_with('{')) {
    Fail("this is no Debezium event with an op and its row", event);
  }
  if (outer.schema != schema_) ReadSchema(outer.schema);
  row_ = deletes ? R"({"__op":1)" : R"({"__op":0)";
  json::Walk(row, [&](std::string_view key, std::string_view value) {
    if (std::ranges::count(kUnavailable, value) > 0) {
      if (deletes) return;
      Fail("the event lacks a value that did not change; set REPLICA IDENTITY FULL on the source table", key);
    }
    row_.append(",").append(key).append(":");
    const auto encoding = encodings_.find(key);
    if (encoding == encodings_.end() || value == "null") {
      row_.append(value);
    } else {
      Append(value, encoding->second);
    }
  });
  return row_.append("}");
}

void ChangeEvents::ReadSchema(std::string_view schema) {
  static constexpr std::array<std::pair<std::string_view, Encoding::Kind>, 8> kKinds{{
      {"io.debezium.time.Date", Encoding::kDays},
      {"org.apache.kafka.connect.data.Date", Encoding::kDays},
      {"io.debezium.time.Timestamp", Encoding::kMillis},
      {"org.apache.kafka.connect.data.Timestamp", Encoding::kMillis},
      {"io.debezium.time.MicroTimestamp", Encoding::kMicros},
      {"io.debezium.time.NanoTimestamp", Encoding::kNanos},
      {"org.apache.kafka.connect.data.Decimal", Encoding::kDecimal},
      {"io.debezium.data.VariableScaleDecimal", Encoding::kVariableDecimal},
  }};
  decltype(encodings_) encodings;
  const auto read_field = [&](std::string_view /*key*/, std::string_view field) {
    const std::string_view name = Inside(Member(field, R"("name")"));
    for (const auto& [known, kind] : kKinds) {
      if (name != known) continue;
      const uint32_t scale =
          kind == Encoding::kDecimal ? ToScale(Member(Member(field, R"("parameters")"), R"("scale")")) : 0;
      encodings.emplace(Member(field, R"("field")"), Encoding{kind, scale});
    }
  };
  json::Walk(Member(schema, R"("fields")"), [&](std::string_view /*key*/, std::string_view part) {
    if (Member(part, R"("field")") == R"("after")") json::Walk(Member(part, R"("fields")"), read_field);
  });
  encodings_ = std::move(encodings);
  schema_ = schema;
}

void ChangeEvents::Append(std::string_view value, Encoding encoding) {
  std::array<char, mysql::kMaxValueTextBytes> text{};
  char* end = text.data();
  if (encoding.kind == Encoding::kVariableDecimal) {
    Append(Member(value, R"("value")"), {Encoding::kDecimal, ToScale(Member(value, R"("scale")"))});
    return;
  }
  if (encoding.kind == Encoding::kDecimal) {
    // With decimal.format=NUMERIC it is a number already.
    if (!value.empty() && !value.starts_with('"')) {
      row_.append(value);
      return;
    }
    if (encoding.scale > kMaxScale) Fail("a decimal's scale is not from 0 to 38", value);
    end = mysql::WriteExact(end, ToUnscaled(value), encoding.scale);
  } else {
    Int128 micros = ToInteger(value);
    if (encoding.kind == Encoding::kDays) micros *= kMicrosInDay;
    if (encoding.kind == Encoding::kMillis) micros *= 1000;
    if (encoding.kind == Encoding::kNanos) micros = (micros - (micros < 0 ? 999 : 0)) / 1000;
    if (micros < kFirstDay * kMicrosInDay || micros >= (kLastDay + 1) * kMicrosInDay) {
      Fail("a date is not in the years 0 to 9999", value);
    }
    const mysql::DateTime moment = mysql::SplitDateTime(static_cast<int64_t>(micros), 6);
    end = mysql::WriteDate(end, moment.date);
    if (encoding.kind != Encoding::kDays) {
      *end++ = ' ';
      end = mysql::WriteDuration(end, moment.time, encoding.kind == Encoding::kMillis ? 3 : 6);
    }
  }
  row_.append("\"").append(text.data(), end).append("\"");
}

}  // namespace bulkhead::load
