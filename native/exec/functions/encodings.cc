// Functions between bytes or numbers and the text that spells them.
#include <array>
#include <charconv>

#include "common/text_cursor.h"
#include "exec/functions/duckdb_unicode.h"
#include "exec/functions/text.h"

namespace bulkhead {
namespace {

constexpr Text kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr Text kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr uint8_t kNoDigit = 0xFF;

constexpr std::array<uint8_t, 256> ValuesOfDigits(Text digits, bool in_any_case) {
  std::array<uint8_t, 256> values{};
  values.fill(kNoDigit);
  for (size_t value = 0; value < digits.size(); ++value) {
    values[digits[value]] = value;
    if (in_any_case) values[digits[value] | 0x20] = value;
  }
  return values;
}

uint8_t DigitValue(char digit) {
  static constexpr auto kValues = ValuesOfDigits(kDigits, true);
  return kValues[static_cast<uint8_t>(digit)];
}

MaybeText IfUtf8(Call& call, Text text) {
  for (size_t at = 0; at < text.size(); call.CountWork(1)) {
    int32_t point = 0;
    const auto* bytes = reinterpret_cast<const uint8_t*>(text.data() + at);
    const long size = *bytes < 0x80 ? 1 : duckdb::utf8proc_iterate(bytes, static_cast<long>(text.size() - at), &point);
    if (size < 0) return std::nullopt;
    at += size;
  }
  return text;
}

Text InBase(Call& call, uint64_t number, int64_t base) {
  std::array<char, 64> digits{};
  char* start = digits.end();
  do {
    *--start = kDigits[number % base];
    number /= base;
  } while (number > 0);
  return call.Keep({start, digits.end()});
}

bool IsBase(int64_t base) { return base >= 2 && base <= std::ssize(kDigits); }

MaybeText ConvertBase(Call& call, Text text, int64_t from, int64_t to) {
  if (text.empty() || !IsBase(from) || !IsBase(to)) return std::nullopt;
  TextCursor cursor(text.substr(std::min(text.find_first_not_of(' '), text.size())));
  const bool is_negative = cursor.TakeSign();
  const Text digits = cursor.rest();
  uint64_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number, static_cast<int>(from)).ec ==
      std::errc::result_out_of_range) {
    number = UINT64_MAX;
  }
  return InBase(call, is_negative ? 0 - number : number, to);
}

char* WriteHex(char* out, char byte) {
  *out++ = kDigits[static_cast<uint8_t>(byte) >> 4];
  *out++ = kDigits[byte & 0xF];
  return out;
}

MaybeText Hex(Call& call, Text bytes) {
  if (bytes.size() > kMaxStringGrowthBytes) return FailToGrow(call, "hex");
  char* start = call.Allocate(2 * bytes.size());
  char* out = start;
  for (const char byte : bytes) out = WriteHex(out, byte);
  return Text(start, out);
}

MaybeText Unhex(Call& call, Text digits) {
  const size_t size = (digits.size() + 1) / 2;
  char* out = call.Allocate(size);
  for (size_t at = 0, next = 0; at < size; ++at, call.CountWork(2)) {
    const uint8_t high = at == 0 && digits.size() % 2 == 1 ? 0 : DigitValue(digits[next++]);
    const uint8_t low = DigitValue(digits[next++]);
    if ((high | low) >= 16) return std::nullopt;
    out[at] = static_cast<char>(high << 4 | low);
  }
  return Text(out, size);
}

size_t Base64Bytes(Text bytes) { return (bytes.size() + 2) / 3 * 4; }

Text WholeToBase64(Call& call, Text bytes) {
  const size_t size = Base64Bytes(bytes);
  char* start = call.Allocate(size);
  for (char* out = start; !bytes.empty(); call.CountWork(4)) {
    const size_t taken = std::min<size_t>(bytes.size(), 3);
    uint32_t bits = 0;
    for (size_t at = 0; at < 3; ++at) bits = bits << 8 | (at < taken ? static_cast<uint8_t>(bytes[at]) : 0);
    for (size_t at = 0; at < 4; ++at) *out++ = at <= taken ? kBase64[bits >> (18 - 6 * at) & 0x3F] : '=';
    bytes.remove_prefix(taken);
  }
  return {start, size};
}

MaybeText ToBase64(Call& call, Text bytes) {
  if (Base64Bytes(bytes) - bytes.size() > kMaxStringGrowthBytes) return FailToGrow(call, "to_base64");
  return WholeToBase64(call, bytes);
}

MaybeText BytesOfBase64(Call& call, Text text) {
  static constexpr auto kValues = ValuesOfDigits(kBase64, false);
  if (text.size() % 4 != 0) return std::nullopt;
  for (int padding = 0; padding < 2 && text.ends_with('='); ++padding) text.remove_suffix(1);
  char* start = call.Allocate(text.size() * 3 / 4);
  char* out = start;
  uint32_t bits = 0;
  for (size_t at = 0; at < text.size(); ++at, call.CountWork(1)) {
    const uint8_t value = kValues[static_cast<uint8_t>(text[at])];
    if (value == kNoDigit) return std::nullopt;
    bits = bits << 6 | value;
    if (at % 4 != 0) *out++ = static_cast<char>(bits >> (6 - 2 * (at % 4)));
  }
  return Text(start, out);
}

MaybeText FromBase64(Call& call, Text text) {
  const MaybeText bytes = BytesOfBase64(call, text);
  return bytes ? IfUtf8(call, *bytes) : std::nullopt;
}

bool NeedsPercent(char byte) { return DigitValue(byte) == kNoDigit && Text(" -._~").find(byte) == kNowhere; }

MaybeText UrlEncode(Call& call, Text text) {
  size_t added = 0;
  InParts(call, text, [&](Text part) { added += 2 * std::ranges::count_if(part, NeedsPercent); });
  if (added > kMaxStringGrowthBytes) return FailToGrow(call, "url_encode");
  char* start = call.Allocate(text.size() + added);
  char* out = start;
  for (const char byte : text) {
    call.CountWork(1);
    if (NeedsPercent(byte)) {
      *out++ = '%';
      out = WriteHex(out, byte);
    } else {
      *out++ = byte == ' ' ? '+' : byte;
    }
  }
  return Text(start, out);
}

MaybeText UrlDecode(Call& call, Text text) {
  char* start = call.Allocate(text.size());
  char* out = start;
  for (size_t at = 0; at < text.size(); ++at, call.CountWork(1)) {
    if (text[at] == '%' && at + 2 < text.size() && (DigitValue(text[at + 1]) | DigitValue(text[at + 2])) < 16) {
      *out++ = static_cast<char>(DigitValue(text[at + 1]) << 4 | DigitValue(text[at + 2]));
      at += 2;
    } else {
      *out++ = text[at] == '+' ? ' ' : text[at];
    }
  }
  return IfUtf8(call, {start, out});
}

MaybeText OfCodes(Call& call, Rest<int64_t> codes) {
  char* start = call.Allocate(sizeof(uint32_t) * codes.size());
  char* out = start;
  for (size_t index = 0; index < codes.size(); ++index) {
    const std::optional<int64_t> code = codes[index];
    for (int shift = 24; code && shift >= 0; shift -= 8) {
      const uint32_t leading = static_cast<uint32_t>(*code) >> shift;
      if (leading != 0 || shift == 0) *out++ = static_cast<char>(leading);
    }
  }
  return IfUtf8(call, {start, out});
}

std::optional<int64_t> AddressAsNumber(Call& /*call*/, Text text) {
  TextCursor cursor(text);
  int64_t address = 0;
  for (int index = 0; index < 4; ++index) {
    if (index > 0 && !cursor.Take('.')) return std::nullopt;
    int octet = 0;
    // Three digits cannot start with a zero.
    if (!cursor.TakeNumber(1, cursor.peek() == '0' ? 2 : 3, octet) || octet > 0xFF) return std::nullopt;
    address = address << 8 | octet;
  }
  return cursor.done() ? std::optional(address) : std::nullopt;
}

MaybeText AddressAsText(Call& call, int64_t address) {
  if (address < 0 || address > UINT32_MAX) return std::nullopt;
  char* start = call.Allocate(16);
  char* out = start;
  for (int shift = 24; shift >= 0; shift -= 8) {
    out = std::to_chars(out, out + 3, address >> shift & 0xFF).ptr;
    *out++ = '.';
  }
  return Text(start, out - 1);
}

const ScalarFunctions kFunctions{
    RowFunction<decltype([](Call& call, int64_t number, int64_t base) -> MaybeText {
      return IsBase(base) ? MaybeText(InBase(call, number, base)) : std::nullopt;
    })>("in_base", kPerByte),
    RowFunction<KernelOf<ConvertBase>>("conv", kPerByte),
    RowFunction<KernelOf<Hex>>("hex", kPerByteMayFail),
    RowFunction<KernelOf<Unhex>>("unhex", kPerByte),
    RowFunction<KernelOf<ToBase64>>("to_base64", kPerByteMayFail),
    RowFunction<KernelOf<FromBase64>>("from_base64", kPerByte),
    RowFunction<KernelOf<WholeToBase64>>("sketch_to_base64", kPerByte),
    RowFunction<KernelOf<BytesOfBase64>>("bytes_of_base64", kPerByte),
    RowFunction<KernelOf<IfUtf8>>("if_utf8", kPerByte),
    RowFunction<KernelOf<UrlEncode>>("url_encode", kPerByteMayFail),
    RowFunction<KernelOf<UrlDecode>>("url_decode", kPerByte),
    RowFunction<KernelOf<OfCodes>>("char"),
    RowFunction<KernelOf<AddressAsNumber>>("inet_aton", kPerByte),
    RowFunction<KernelOf<AddressAsText>>("inet_ntoa", kPerByte),
};

}  // namespace
}  // namespace bulkhead
