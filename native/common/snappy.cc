#include "common/snappy.h"

#include <cstdint>
#include <cstring>

#include "common/hash.h"

namespace bulkhead {
namespace {

// Most elements are no longer, and copying this much regardless spares a branch.
constexpr size_t kUsualBytes = 16;

// Takes a little-endian number of one to four bytes, which must be there.
[[gnu::always_inline]] inline size_t TakeNumber(std::string_view& from, size_t bytes) {
  uint32_t number = 0;
  if (from.size() >= sizeof number) [[likely]] {
    number = LoadUnaligned<uint32_t>(from.data()) & ~0U >> (32 - 8 * bytes);
  } else {
    for (size_t at = 0; at < bytes; ++at) number |= uint32_t{static_cast<uint8_t>(from[at])} << 8 * at;
  }
  from.remove_prefix(bytes);
  return number;
}

// A repeat may run into its own output.
[[gnu::always_inline]] inline void Repeat(char* next, size_t distance, size_t length, size_t room) {
  if (distance < sizeof(uint64_t) || room < length + kUsualBytes) [[unlikely]] {
    for (size_t at = 0; at < length; ++at) next[at] = *(next + at - distance);
    return;
  }
  size_t at = 0;
  do {
    StoreUnaligned(next + at, LoadUnaligned<uint64_t>(next + at - distance));
    StoreUnaligned(next + at + 8, LoadUnaligned<uint64_t>(next + at + 8 - distance));
  } while ((at += kUsualBytes) < length);
}

}  // namespace

// A length, then elements that each hold text or repeat some that came before.
std::optional<size_t> DecodeSnappy(std::string_view block, std::span<char> out) {
  size_t expected = 0;
  for (size_t shift = 0, byte = 0x80; byte >= 0x80 && shift < 32; shift += 7) {
    if (block.empty()) return std::nullopt;
    byte = TakeNumber(block, 1);
    expected |= (byte & 0x7F) << shift;
  }
  size_t size = 0;
  while (!block.empty()) {
    const size_t tag = static_cast<uint8_t>(block.front());
    block.remove_prefix(1);
    const size_t kind = tag & 3;
    const size_t room = out.size() - size;
    size_t length = (tag >> 2) + 1;
    if (kind != 0) {
      const size_t distance_bytes = kind + (kind == 3 ? 1 : 0);
      if (distance_bytes > block.size()) return std::nullopt;
      const size_t distance = TakeNumber(block, distance_bytes) | (kind == 1 ? tag >> 5 << 8 : 0);
      length = kind == 1 ? (tag >> 2 & 7) + 4 : length;
      if (distance - 1 >= size || length > room) return std::nullopt;
      Repeat(out.data() + size, distance, length, room);
    } else if (length <= kUsualBytes && block.size() >= kUsualBytes && room >= kUsualBytes) {
      std::memcpy(out.data() + size, block.data(), kUsualBytes);
      block.remove_prefix(length);
    } else {
      if (length > 60 && length - 60 > block.size()) return std::nullopt;
      if (length > 60) length = TakeNumber(block, length - 60) + 1;
      if (length > block.size() || length > room) return std::nullopt;
      block.remove_prefix(block.copy(out.data() + size, length));
    }
    size += length;
  }
  return size == expected ? std::optional(size) : std::nullopt;
}

}  // namespace bulkhead
