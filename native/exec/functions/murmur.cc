// The MurmurHash variants that Doris uses. Stored bitmaps and HLLs hold their results, so they can never change.
#include <bit>

#include "column/value_text.h"
#include "common/hash.h"
#include "exec/functions/forms.h"
#include "exec/functions/text.h"

namespace bulkhead {
namespace {

// Gives `absorb` each whole word, and returns the bytes that are left as one more.
template <class Word, class Absorb>
Word ForEachWord(Call& call, Text bytes, Absorb absorb) {
  static_assert(kPartBytes % sizeof(Word) == 0);
  const size_t whole = bytes.size() / sizeof(Word) * sizeof(Word);
  InParts(call, bytes.substr(0, whole), [&](Text part) {
    for (size_t at = 0; at < part.size(); at += sizeof(Word)) absorb(LoadUnaligned<Word>(&part[at]));
  });
  Word rest = 0;
  for (size_t at = bytes.size(); at > whole; --at) rest = rest << 8 | static_cast<uint8_t>(bytes[at - 1]);
  return rest;
}

uint32_t Murmur3(Call& call, Text bytes, uint32_t hash) {
  const auto scramble = [](uint32_t word) { return std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593; };
  const auto rest = ForEachWord<uint32_t>(
      call, bytes, [&](uint32_t word) { hash = std::rotl(hash ^ scramble(word), 13) * 5 + 0xe6546b64; });
  return Mix32(hash ^ scramble(rest) ^ static_cast<uint32_t>(bytes.size()));
}

// One lane of the 128-bit hash.
uint64_t Murmur3(Call& call, Text bytes, uint64_t hash) {
  const auto scramble = [](uint64_t word) { return std::rotl(word * 0x87c37b91114253d5, 31) * 0x4cf5ad432745937f; };
  const auto rest = ForEachWord<uint64_t>(
      call, bytes, [&](uint64_t word) { hash = std::rotl(hash ^ scramble(word), 27) * 5 + 0x52dce729; });
  hash ^= scramble(rest) ^ bytes.size();
  hash = (hash ^ hash >> 33) * 0xff51afd7ed558ccd;
  hash = (hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53;
  return hash ^ hash >> 33;
}

constexpr uint32_t kSeedOf32 = 104729;

// Each argument's hash seeds the next.
template <class Word, Word kSeed>
std::optional<int64_t> Chained(Call& call, Rest<Text> parts) {
  Word hash = kSeed;
  for (size_t index = 0; index < parts.size(); ++index) {
    const MaybeText part = parts[index];
    if (!part) return std::nullopt;
    call.CountWork(part->size());
    hash = Murmur3(call, *part, hash);
  }
  return static_cast<std::make_signed_t<Word>>(hash);
}

// MurmurHash64A.
int64_t HllHash(Call& call, Text bytes) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto shifted = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = 0xadc83b19 ^ (bytes.size() * kFactor);
  const auto rest = ForEachWord<uint64_t>(
      call, bytes, [&](uint64_t word) { hash = (hash ^ shifted(word * kFactor) * kFactor) * kFactor; });
  if (bytes.size() % sizeof rest != 0) hash = (hash ^ rest) * kFactor;
  return static_cast<int64_t>(shifted(shifted(hash) * kFactor));
}

int64_t HllHashOfDigits(Call& call, int64_t value) {
  std::array<char, mysql::kMaxValueTextBytes> digits;
  return HllHash(call, {digits.data(), mysql::WriteExact(digits.data(), value, 0)});
}

const ScalarFunction& HllHashForm(const plan::Expr& call) {
  return call.args[0].type.is_string() ? Form<KernelOf<HllHash>, Costs<30>>()
                                       : Form<KernelOf<HllHashOfDigits>, Costs<30>>();
}

const ScalarFunctions kFunctions{
    RowFunction<KernelOf<Chained<uint32_t, kSeedOf32>>>("murmur_hash3_32", kPerByte),
    RowFunction<KernelOf<Chained<uint64_t, 0>>>("murmur_hash3_64", kPerByte),
    RowFunction<decltype([](Call& call, Text bytes) -> int64_t { return Murmur3(call, bytes, kSeedOf32); })>(
        "bitmap_hash", kPerByte),
    RowFunction<decltype([](Call& call, Text bytes) -> Int128 { return Murmur3(call, bytes, uint64_t{0}); })>(
        "bitmap_hash64", kPerByte),
    Overloaded<HllHashForm>("hll_hash"),
};

}  // namespace
}  // namespace bulkhead
