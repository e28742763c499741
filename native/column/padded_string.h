#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "column/string_ref.h"

namespace bulkhead {

// As StringRef(text), with no branch on the length. Twelve bytes must be readable at the start of the text, as they
// are anywhere in a Buffer.
inline StringRef PaddedString(std::string_view text) {
  static constexpr auto kMasks = [] {
    std::array<std::array<uint64_t, 2>, StringRef::kInlineBytes + 1> masks{};
    for (size_t size = 0; size < masks.size(); ++size) {
      for (size_t at = 4; at < 4 + size; ++at) masks[size][at / 8] |= uint64_t{0xFF} << 8 * (at % 8);
    }
    return masks;
  }();
  const auto& mask = kMasks[std::min<size_t>(text.size(), StringRef::kInlineBytes)];
  const uint64_t first = text.size() | (uint64_t{LoadUnaligned<uint32_t>(text.data())} << 32 & mask[0]);
  const uint64_t rest = LoadUnaligned<uint64_t>(text.data() + 4) & mask[1];
  const uint64_t second = text.size() <= StringRef::kInlineBytes ? rest : reinterpret_cast<uintptr_t>(text.data());
  return std::bit_cast<StringRef>(std::array{first, second});
}

}  // namespace bulkhead
