#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace bulkhead {

// Gives the bytes written, or nothing if the block is damaged or does not fit. It may touch all of `out`.
// Neither Node nor libduckdb exports a decoder.
std::optional<size_t> DecodeSnappy(std::string_view block, std::span<char> out);

}  // namespace bulkhead
