#pragma once

#include <doctest/doctest.h>

#include <array>
#include <cstdlib>
#include <random>
#include <string>

namespace bulkhead::testing {

// SEEDS=20 tries more seeds, and FIRST_SEED=7 starts at the one that a failure names.
template <class Trial>
void ForEachSeed(Trial trial) {
  const auto setting = [](const char* name) {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    return text == nullptr ? 1 : std::stoull(text);
  };
  for (uint64_t count = 0; count < setting("SEEDS"); ++count) {
    const uint64_t seed = setting("FIRST_SEED") + count;
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    trial(random);
  }
}

// Changes one of the first `reach` bytes.
template <class Bytes>
void ChangeByte(std::mt19937_64& random, Bytes& bytes, size_t reach) {
  constexpr std::array<uint8_t, 5> kEdges{0, 1, 0x7f, 0x80, 0xff};
  auto& byte = bytes[random() % std::min(reach, bytes.size())];
  const std::array<uint64_t, 4> choices{random(), kEdges[random() % kEdges.size()], byte + uint64_t{1},
                                        byte ^ (uint64_t{1} << (random() % 8))};
  byte = static_cast<typename Bytes::value_type>(choices[random() % choices.size()]);
}

}  // namespace bulkhead::testing
