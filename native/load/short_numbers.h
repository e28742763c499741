#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "column/string_ref.h"
#include "column/type.h"

namespace bulkhead::load {

// The number in eight digits, given as values from 0 to 9 with the first in the lowest byte.
inline uint64_t EightDigits(uint64_t digits) {
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  return (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF;
}

// `digits` has `size` characters, less '0' each, with the last at the top and zeros before the first.
template <bool kHasPoint, class Word>
[[gnu::always_inline]] inline bool ParseDigits(Word digits, uint32_t size, uint32_t scale, int64_t& value) {
  constexpr Word kEach = ~Word{0} / 0xFF;
  constexpr uint32_t kBits = 8 * sizeof(Word);
  static constexpr std::array<int64_t, 7> kPowers{1, 10, 100, 1000, 10'000, 100'000, 1'000'000};
  const auto not_digits = [&] { return (((digits & 0x7F * kEach) + 0x76 * kEach) | digits) & 0x80 * kEach; };
  uint32_t fraction_digits = 0;
  if constexpr (kHasPoint) {
    if (scale >= kPowers.size()) return false;
    if (const auto others = static_cast<uint64_t>(not_digits() >> (kBits - 64)); others != 0) {
      fraction_digits = std::countl_zero(others) / 8;
      const uint32_t point_bit = kBits - 8 - 8 * fraction_digits;
      if (fraction_digits > scale || size == 1 || static_cast<uint8_t>(digits >> point_bit) != ('.' ^ '0'))
        return false;
      const Word whole = (Word{1} << point_bit) - 1;
      digits = (digits & whole) << 8 | (digits & ~whole << 8);
    }
  }
  if (not_digits() != 0) return false;
  uint64_t number = EightDigits(static_cast<uint64_t>(digits));
  if constexpr (kBits > 64) number = number * 100'000'000 + EightDigits(static_cast<uint64_t>(digits >> 64));
  value = static_cast<int64_t>(number) * (kHasPoint ? kPowers[scale - fraction_digits] : 1);
  return true;
}

// As ParseExact, with no branch for each digit, for nearly all the numbers that are loaded: inline text of digits,
// perhaps with a minus sign and, if `kHasPoint`, a point that no more than `scale` digits follow. False for any other.
template <bool kHasPoint>
[[gnu::always_inline]] inline bool ParseShortExact(const StringRef& text, uint32_t scale, int64_t& value) {
  constexpr uint64_t kZeros = 0x3030303030303030;
  const uint32_t sign_bytes = static_cast<char>(text.word(0) >> 32) == '-' ? 1 : 0;
  const uint32_t size = text.size() - sign_bytes;
  if (!text.is_inline() || size == 0) return false;
  bool is_number = false;
  if (text.size() <= 8) {
    const uint64_t digits = ((text.word(0) >> 32 | text.word(1) << 32) ^ kZeros) >> 8 * sign_bytes;
    is_number = ParseDigits<kHasPoint>(digits << 8 * (8 - size), size, scale, value);
  } else {
    const UInt128 digits = (UInt128{text.word(1) ^ kZeros} << 64 | (text.word(0) ^ kZeros)) >> (32 + 8 * sign_bytes);
    is_number = ParseDigits<kHasPoint>(digits << 8 * (16 - size), size, scale, value);
  }
  if (sign_bytes != 0) value = -value;
  return is_number;
}

}  // namespace bulkhead::load
