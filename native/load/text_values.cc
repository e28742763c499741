#include "load/text_values.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <chrono>
#include <optional>

#include "common/calendar.h"

namespace bulkhead::load {
namespace {

constexpr UInt128 kMaxMagnitude = UInt128{1} << 127;

bool IsDigit(char character) { return character >= '0' && character <= '9'; }
char Lower(char character) {
  return character >= 'A' && character <= 'Z' ? static_cast<char>(character + 32) : character;
}

class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] char peek() const { return done() ? '\0' : rest_.front(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  bool Take(char expected) {
    if (done() || rest_.front() != expected) return false;
    rest_.remove_prefix(1);
    return true;
  }
  // True for a minus.
  bool TakeSign() { return !Take('+') && Take('-'); }
  std::string_view TakeDigits(size_t at_most = std::string_view::npos) {
    size_t count = 0;
    while (count < rest_.size() && count < at_most && IsDigit(rest_[count])) ++count;
    const std::string_view digits = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return digits;
  }
  bool TakeNumber(size_t min_digits, size_t max_digits, int& number) {
    const std::string_view digits = TakeDigits(max_digits);
    number = 0;
    for (const char digit : digits) number = number * 10 + (digit - '0');
    return digits.size() >= min_digits;
  }

 private:
  std::string_view rest_;
};

// The digits of `whole` then `fraction`, with the point after `kept` of them.
Verdict Magnitude(std::string_view whole, std::string_view fraction, int64_t kept, bool round, UInt128& magnitude) {
  const auto count = static_cast<int64_t>(whole.size() + fraction.size());
  if (kept >= count && kept <= 19) {
    uint64_t small = 0;
    for (const char digit : whole) small = small * 10 + (digit - '0');
    for (const char digit : fraction) small = small * 10 + (digit - '0');
    for (int64_t place = count; place < kept; ++place) small *= 10;
    magnitude = small;
    return Verdict::kOk;
  }
  const auto digit_at = [&](int64_t place) {
    if (place < 0 || place >= count) return 0;
    const auto index = static_cast<size_t>(place);
    return (index < whole.size() ? whole[index] : fraction[index - whole.size()]) - '0';
  };
  magnitude = 0;
  for (int64_t place = 0; place < kept; ++place) {
    if (magnitude > kMaxMagnitude / 10) return Verdict::kOutOfRange;
    magnitude = magnitude * 10 + digit_at(place);
  }
  if (round) {
    magnitude += digit_at(kept) >= 5 ? 1 : 0;
    return Verdict::kOk;
  }
  for (int64_t place = std::max<int64_t>(kept, 0); place < count; ++place) {
    if (digit_at(place) != 0) return Verdict::kHasFraction;
  }
  return Verdict::kOk;
}

template <class Real>
Verdict ParseFloating(std::string_view text, Real& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) return Verdict::kMalformed;
  return error == std::errc{} ? Verdict::kOk : Verdict::kOutOfRange;
}

std::optional<int64_t> TakeDays(Cursor& cursor) {
  int year = 0;
  int month = 0;
  int day = 0;
  if (!cursor.TakeNumber(4, 4, year)) return std::nullopt;
  const char mark = cursor.peek();
  const bool marked = mark == '-' || mark == '/' || mark == '.';
  for (int* part : {&month, &day}) {
    if ((marked && !cursor.Take(mark)) || !cursor.TakeNumber(marked ? 1 : 2, 2, *part)) return std::nullopt;
  }
  if (marked && IsDigit(cursor.peek())) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

std::optional<int64_t> TakeClock(Cursor& cursor, size_t hour_digits, int max_hours) {
  int hours = 0;
  int minutes = 0;
  int seconds = 0;
  if (!cursor.TakeNumber(1, hour_digits, hours)) return std::nullopt;
  const bool marked = cursor.Take(':');
  if (!cursor.TakeNumber(marked ? 1 : 2, 2, minutes)) return std::nullopt;
  const bool has_seconds = !marked || cursor.Take(':');
  if (has_seconds && !cursor.TakeNumber(marked ? 1 : 2, 2, seconds)) return std::nullopt;
  if (hours > max_hours || minutes > 59 || seconds > 59) return std::nullopt;
  UInt128 micros = 0;
  if (has_seconds && cursor.Take('.')) Magnitude({}, cursor.TakeDigits(), 6, true, micros);
  return (hours * 3600 + minutes * 60 + seconds) * kMicrosPerSecond + static_cast<int64_t>(micros);
}

std::optional<int> ParseOffsetSeconds(std::string_view text) {
  if (EqualsIgnoringCase(text, "Z") || EqualsIgnoringCase(text, "UTC") || EqualsIgnoringCase(text, "GMT")) return 0;
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  Cursor cursor(text);
  const bool negative = cursor.TakeSign();
  int hours = 0;
  int minutes = 0;
  if (!cursor.TakeNumber(2, 2, hours)) return std::nullopt;
  if ((cursor.Take(':') || !cursor.done()) && !cursor.TakeNumber(2, 2, minutes)) return std::nullopt;
  if (!cursor.done() || hours > 14 || minutes > 59) return std::nullopt;
  return (hours * 3600 + minutes * 60) * (negative ? -1 : 1);
}

int64_t OffsetMicrosAt(std::span<const ZonePeriod> zone, int64_t utc_micros) {
  if (zone.empty()) return 0;
  const auto next = std::ranges::upper_bound(zone, utc_micros / kMicrosPerSecond, {}, &ZonePeriod::from_seconds);
  return (next == zone.begin() ? next : next - 1)->offset_seconds * kMicrosPerSecond;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  uint8_t seen = 0;
  for (const char byte : text) seen |= static_cast<uint8_t>(byte);
  for (size_t at = 0; seen >= 0x80 && at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4 || at + length - 1 > text.size()) return false;
    uint32_t point = lead & (0x7FU >> length);
    for (int index = 1; index < length; ++index, ++at) {
      if ((text[at] & 0xC0) != 0x80) return false;
      point = point << 6 | (text[at] & 0x3F);
    }
    const uint32_t least = length == 2 ? 0x80 : 1U << (5 * length - 4);
    if (point < least || point > 0x10FFFF || point >> 11 == 0xD800 >> 11) return false;
  }
  return true;
}

std::string_view TrimBlanks(std::string_view text) {
  const auto is_blank = [](char character) { return character == ' ' || (character >= '\t' && character <= '\r'); };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), Lower);
  return lower;
}

bool EqualsIgnoringCase(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, Lower, Lower);
}

Verdict ParseExact(std::string_view text, uint32_t scale, bool round, Int128& value) {
  Cursor cursor(text);
  const bool negative = cursor.TakeSign();
  const std::string_view whole = cursor.TakeDigits();
  const std::string_view fraction = cursor.Take('.') ? cursor.TakeDigits() : std::string_view();
  if (whole.empty() && fraction.empty()) return Verdict::kMalformed;
  int exponent = 0;
  if (cursor.Take('e') || cursor.Take('E')) {
    const bool small = cursor.TakeSign();
    if (!cursor.TakeNumber(1, 3, exponent)) return Verdict::kMalformed;
    if (small) exponent = -exponent;
  }
  if (!cursor.done()) return Verdict::kMalformed;

  UInt128 magnitude = 0;
  const int64_t kept = static_cast<int64_t>(whole.size() + scale) + exponent;
  if (const Verdict verdict = Magnitude(whole, fraction, kept, round, magnitude); verdict != Verdict::kOk) {
    return verdict;
  }
  if (magnitude > kMaxMagnitude - (negative ? 0 : 1)) return Verdict::kOutOfRange;
  value = static_cast<Int128>(negative ? -magnitude : magnitude);
  return Verdict::kOk;
}

Verdict ParseReal(std::string_view text, float& value) { return ParseFloating(text, value); }
Verdict ParseReal(std::string_view text, double& value) { return ParseFloating(text, value); }

Verdict ParseDateTime(std::string_view text, std::span<const ZonePeriod> zone, int64_t& micros) {
  Cursor cursor(text);
  const std::optional<int64_t> days = TakeDays(cursor);
  if (!days) return Verdict::kMalformed;
  micros = *days * kMicrosPerDay;
  if (cursor.done()) return Verdict::kOk;

  if (!cursor.Take(' ')) cursor.Take('T');
  const std::optional<int64_t> clock = TakeClock(cursor, 2, 23);
  if (!clock) return Verdict::kMalformed;
  micros += *clock;
  if (cursor.done()) return Verdict::kOk;

  const std::optional<int> offset = ParseOffsetSeconds(TrimBlanks(cursor.rest()));
  if (!offset) return Verdict::kMalformed;
  micros -= *offset * kMicrosPerSecond;
  micros += OffsetMicrosAt(zone, micros);
  return Verdict::kOk;
}

Verdict ParseTime(std::string_view text, int64_t& micros) {
  Cursor cursor(text);
  const bool negative = cursor.TakeSign();
  const std::optional<int64_t> clock = TakeClock(cursor, text.find(':') == std::string_view::npos ? 2 : 3, 838);
  if (!clock || !cursor.done()) return Verdict::kMalformed;
  micros = negative ? -*clock : *clock;
  return Verdict::kOk;
}

}  // namespace bulkhead::load
