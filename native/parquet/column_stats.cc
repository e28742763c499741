#include "parquet/column_stats.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <string>
#include <variant>

#include "column/lanes.h"

namespace bulkhead::parquet {
namespace {

// Enough of a string to prune by, without bloating the catalog.
constexpr size_t kBoundBytes = 64;

template <class T>
auto Widen(const T& value) {
  if constexpr (std::is_same_v<T, StringRef>) {
    return std::string(value.view().substr(0, kBoundBytes + 1));
  } else if constexpr (kIsInteger<T>) {
    return Int128{value};
  } else {
    return double{value};
  }
}

template <class T>
bool IsBelow(const T& left, const T& right) {
  return left < right;
}

// Compares words while both have them, which spares strings with a long common prefix a call of memcmp.
[[gnu::noinline]] bool IsBelowPastPrefix(const StringRef& left, const StringRef& right) {
  if (left.is_inline() || right.is_inline()) return !(left == right) && left < right;
  const size_t common = std::min(left.size(), right.size());
  for (size_t at = 0; at + 8 <= common; at += 8) {
    std::array<uint64_t, 2> words{};
    std::memcpy(words.data(), left.data() + at, 8);
    std::memcpy(&words[1], right.data() + at, 8);
    if (words[0] != words[1]) return __builtin_bswap64(words[0]) < __builtin_bswap64(words[1]);
  }
  return left < right;
}

[[gnu::always_inline]] inline bool IsBelow(const StringRef& left, const StringRef& right) {
  const auto prefix = [](const StringRef& text) { return __builtin_bswap32(text.word(0) >> 32); };
  return prefix(left) != prefix(right) ? prefix(left) < prefix(right) : IsBelowPastPrefix(left, right);
}

template <class T>
uint64_t HashOf(const T& value) {
  if constexpr (std::is_same_v<T, StringRef>) {
    return HashWord(value.Hash(), kHashSeed);
  } else if constexpr (kIsInteger<T>) {
    return HashWord(HashWord(static_cast<uint64_t>(value), kHashSeed), static_cast<uint64_t>(Int128{value} >> 64));
  } else {
    return HashOf(std::bit_cast<int64_t>(double{value}));
  }
}

// The longest prefix within kBoundBytes that ends between characters.
std::string Prefix(const std::string& text) {
  size_t size = kBoundBytes;
  while (size > 0 && (static_cast<uint8_t>(text[size]) & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

// Valid UTF-8 that is above every string with this prefix, if raising one byte can give it.
plan::Literal Above(std::string prefix) {
  for (; !prefix.empty(); prefix.pop_back()) {
    const auto last = static_cast<uint8_t>(prefix.back());
    if (last < 0xBF && last != 0x7F) {
      prefix.back() = static_cast<char>(last + 1);
      return prefix;
    }
    while (prefix.size() > 1 && (static_cast<uint8_t>(prefix.back()) & 0xC0) == 0x80) prefix.pop_back();
  }
  return {};
}

}  // namespace

template <class T>
void ColumnBounds::Add(std::span<const T> values) {
  if (values.empty()) return;
  T min = values[0];
  T max = min;
  bool has_nan = false;
  // Few hashes have enough leading zeros to raise even the lowest register.
  const uint64_t largest_useful = ~uint64_t{0} >> std::ranges::min(ranks_);
  for (const T& value : values) {
    if constexpr (std::is_floating_point_v<T>) has_nan |= std::isnan(value);
    if (IsBelow(value, min)) min = value;
    if (IsBelow(max, value)) max = value;
    const uint64_t hash = HashOf(value);
    if (hash > largest_useful) continue;
    uint8_t& rank = ranks_[hash % ranks_.size()];
    // At most 40, which keeps a register among the characters that JSON does not escape.
    rank = std::max(rank, static_cast<uint8_t>(std::countl_zero(hash | uint64_t{1} << 24) + 1));
  }
  has_nan_ |= has_nan;
  using Wide = decltype(Widen(min));
  const bool first = !std::holds_alternative<Wide>(min_);
  if (first || Widen(min) < std::get<Wide>(min_)) min_ = Widen(min);
  if (first || std::get<Wide>(max_) < Widen(max)) max_ = Widen(max);
}

template void ColumnBounds::Add(std::span<const int32_t>);
template void ColumnBounds::Add(std::span<const int64_t>);
template void ColumnBounds::Add(std::span<const Int128>);
template void ColumnBounds::Add(std::span<const float>);
template void ColumnBounds::Add(std::span<const double>);
template void ColumnBounds::Add(std::span<const StringRef>);

ColumnStats ColumnBounds::Finish(uint64_t null_count) const {
  ColumnStats stats{.null_count = null_count};
  for (const uint8_t rank : ranks_) stats.sketch += static_cast<char>('0' + rank);
  if (has_nan_) return stats;
  stats.min = min_;
  stats.max = max_;
  if (const auto* min = std::get_if<std::string>(&min_); min != nullptr && min->size() > kBoundBytes) {
    stats.min = Prefix(*min);
    stats.is_exact = false;
  }
  if (const auto* max = std::get_if<std::string>(&max_); max != nullptr && max->size() > kBoundBytes) {
    stats.max = Above(Prefix(*max));
    stats.is_exact = false;
  }
  return stats;
}

}  // namespace bulkhead::parquet
