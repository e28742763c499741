#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>

namespace bulkhead {

// Enough shards that threads seldom want the same one, and that growing one is quick.
inline uint32_t ShardCount(uint32_t threads, uint32_t least) {
  return std::clamp(std::bit_ceil(threads * 4), least, 512U);
}

// Tables that hash alike pass groups to each other in the order of their slots, which makes probing quadratic.
inline uint64_t FreshSeed() {
  thread_local std::mt19937_64 generator{std::random_device{}()};
  return generator();
}

}  // namespace bulkhead
