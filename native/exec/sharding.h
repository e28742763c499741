#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <random>

namespace bulkhead {

inline constexpr uint32_t kMostShards = 1024;

// Enough shards that threads seldom want the same one, and that growing one is quick even if all `rows` differ.
inline uint32_t ShardCount(uint32_t threads, std::optional<uint64_t> rows, uint32_t least) {
  constexpr uint64_t kRowsPerShard = uint64_t{1} << 18;
  const uint64_t wanted = std::max(uint64_t{threads} * 4, rows.value_or(0) / kRowsPerShard);
  return std::bit_ceil(static_cast<uint32_t>(std::clamp<uint64_t>(wanted, least, kMostShards)));
}

// Tables that hash alike pass groups to each other in the order of their slots, which makes probing quadratic.
inline uint64_t FreshSeed() {
  thread_local std::mt19937_64 generator{std::random_device{}()};
  return generator();
}

}  // namespace bulkhead
