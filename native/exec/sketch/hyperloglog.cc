#include "exec/sketch/hyperloglog.h"

#include <cmath>
#include <numbers>

#include "common/error.h"

namespace bulkhead::hll {
namespace {

// With more in use, all are written.
constexpr size_t kMostListedRegisters = 4096;
constexpr size_t kListedRegisterBytes = 3;

uint8_t Highest(const uint8_t* ranks) {
  return Fold(
      kRegisters, uint8_t{0}, [](uint8_t most, uint8_t rank) { return std::max(most, rank); }, ranks);
}

bool AddListed(uint8_t* registers, std::string_view bytes) {
  for (size_t at = 0; at < bytes.size(); at += kListedRegisterBytes) {
    const auto index = LoadUnaligned<uint16_t>(&bytes[at]);
    const auto rank = static_cast<uint8_t>(bytes[at + 2]);
    if (index >= kRegisters || rank > kHighestRank) return false;
    registers[index] = std::max(registers[index], rank);
  }
  return true;
}

}  // namespace

// Ertl's estimator, from "New cardinality estimation algorithms for HyperLogLog sketches". It needs no table of biases.
int64_t Estimate(const uint8_t* registers) {
  // Four tallies, since each increment of one count waits for the last.
  std::array<std::array<uint32_t, kHighestRank + 1>, 4> tallies{};
  for (size_t at = 0; at < kRegisters; ++at) ++tallies[at % 4][std::min(registers[at], kHighestRank)];
  const auto having = [&](size_t rank) {
    return tallies[0][rank] + tallies[1][rank] + tallies[2][rank] + tallies[3][rank];
  };
  if (having(0) == kRegisters) return 0;
  double total = 0;
  for (size_t rank = kHighestRank; rank > 0; --rank) total = (total + having(rank)) / 2;
  constexpr auto kCount = static_cast<double>(kRegisters);
  double empty = having(0) / kCount;
  total += kCount * empty;
  for (int term = 0; term < 32; ++term) {
    empty *= empty;
    total += kCount * std::ldexp(empty, term);
  }
  return std::llround(std::min(kCount * kCount / (2 * std::numbers::ln2) / total, double{kHighestCount}));
}

void ThrowDamaged() { throw Error(ErrorKind::kBadData, "An HLL's bytes are damaged"); }

bool AddStored(Stored& sketch, std::string_view bytes, StringArena& arena, Pacer& pacer) {
  if (bytes.size() < 2) return bytes.starts_with(static_cast<char>(kEmpty));
  const char form = bytes[0];
  bytes.remove_prefix(1);
  pacer.Step(bytes.size() / 32);
  if (form == kHashes && bytes.size() == 1 + static_cast<uint8_t>(bytes[0]) * sizeof(uint64_t)) {
    for (size_t at = 1; at < bytes.size(); at += sizeof(uint64_t))
      sketch.Add(LoadUnaligned<uint64_t>(&bytes[at]), arena, pacer);
    return true;
  }
  if (form == kSomeRegisters && bytes.size() >= sizeof(uint32_t)) {
    const size_t count = LoadUnaligned<uint32_t>(bytes.data());
    bytes.remove_prefix(sizeof(uint32_t));
    return count <= kRegisters && bytes.size() == count * kListedRegisterBytes &&
           AddListed(sketch.Registers(arena, pacer), bytes);
  }
  const auto* ranks = reinterpret_cast<const uint8_t*>(bytes.data());
  if (form != kAllRegisters || bytes.size() != kRegisters || Highest(ranks) > kHighestRank) return false;
  sketch.MergeRegisters(ranks, arena, pacer);
  return true;
}

void Write(const Stored& sketch, StateWriter& out, Pacer& pacer) {
  const uint8_t* registers = sketch.registers();
  if (registers == nullptr) {
    std::array<uint64_t, StoredMarking::kMostExactValues> hashes;
    size_t count = 0;
    sketch.exact().ForEach(pacer, [&](uint64_t hash) { hashes.at(count++) = hash; });
    if (count == 0) return out.Put(kEmpty);
    std::sort(hashes.begin(), hashes.begin() + count);
    out.Put(kHashes);
    out.Put(static_cast<uint8_t>(count));
    return out.PutBytes(hashes.data(), count * sizeof(uint64_t));
  }
  pacer.Step(kRegisters / 4);
  const auto used = static_cast<uint32_t>(kRegisters - std::count(registers, registers + kRegisters, 0));
  out.Put(used > kMostListedRegisters ? kAllRegisters : kSomeRegisters);
  if (used > kMostListedRegisters) return out.PutBytes(registers, kRegisters);
  std::array<char, (kMostListedRegisters + 1) * kListedRegisterBytes> listed;
  size_t size = 0;
  for (size_t index = 0; index < kRegisters; ++index) {
    StoreUnaligned(&listed[size], static_cast<uint16_t>(index));
    listed[size + 2] = static_cast<char>(registers[index]);
    size += registers[index] != 0 ? kListedRegisterBytes : 0;
  }
  out.Put(used);
  out.PutBytes(listed.data(), size);
}

}  // namespace bulkhead::hll
