#pragma once

#include <string_view>

#include "common/simd.h"
#include "exec/aggregate/value_set.h"

namespace bulkhead::hll {

// For a standard error of 0.8%.
inline constexpr int kIndexBits = 14;
inline constexpr size_t kRegisters = size_t{1} << kIndexBits;
inline constexpr uint8_t kHighestRank = 64 - kIndexBits + 1;
inline constexpr int64_t kHighestCount = int64_t{1} << 62;

int64_t Estimate(const uint8_t* registers);

// A state of two words: a set of hashes while there are few, and then a HyperLogLog. A hash's low bits pick its
// register, and `Marking` counts a run of zeros in the others.
template <class Marking>
class Sketch {
 public:
  void Add(uint64_t hash, StringArena& arena, Pacer& pacer) {
    if (registers_ != nullptr) return Mark(hash);
    exact_.Insert(hash, Set::Hash(hash), Set::Bytes::kBorrowed, arena, pacer);
    if (exact_.size() > Marking::kMostExactValues) UseRegisters(arena, pacer);
  }

  void Merge(const Sketch& other, StringArena& arena, Pacer& pacer) {
    other.exact_.ForEach(pacer, [&](uint64_t hash) { Add(hash, arena, pacer); });
    if (other.registers_ != nullptr) MergeRegisters(other.registers_, arena, pacer);
  }

  void Save(StateWriter& out, Pacer& pacer) const {
    exact_.Save(out, pacer);
    out.Put(static_cast<uint8_t>(registers_ == nullptr ? 0 : kIndexBits));
    if (registers_ != nullptr) out.PutBytes(registers_, kRegisters);
  }

  void Load(StateReader& in, StringArena& arena, Pacer& pacer) {
    exact_.Load(in, arena, pacer);
    if (in.Take<uint8_t>() != 0)
      MergeRegisters(reinterpret_cast<const uint8_t*>(in.TakeBytes(kRegisters).data()), arena, pacer);
  }

  int64_t Count(Pacer& pacer) const {
    if (registers_ == nullptr) return static_cast<int64_t>(exact_.size());
    pacer.Step(kRegisters / 8);
    return Estimate(registers_);
  }

  // Only one of the two holds anything.
  [[nodiscard]] const ValueSet<uint64_t>& exact() const { return exact_; }
  [[nodiscard]] const uint8_t* registers() const { return registers_; }

  uint8_t* Registers(StringArena& arena, Pacer& pacer) {
    if (registers_ == nullptr) UseRegisters(arena, pacer);
    return registers_;
  }

  void MergeRegisters(const uint8_t* ranks, StringArena& arena, Pacer& pacer) {
    uint8_t* own = Registers(arena, pacer);
    pacer.Step(kRegisters / 32);
    Map(
        kRegisters, own, [](uint8_t left, uint8_t right) { return std::max(left, right); }, own, ranks);
  }

 private:
  using Set = ValueSet<uint64_t>;

  void Mark(uint64_t hash) {
    uint8_t& rank = registers_[hash & (kRegisters - 1)];
    rank = std::max(rank, static_cast<uint8_t>(Marking::ZerosOf(hash) + 1));
  }

  [[gnu::noinline]] void UseRegisters(StringArena& arena, Pacer& pacer) {
    registers_ = AllocateIn<uint8_t>(arena, kRegisters);
    std::fill_n(registers_, kRegisters, 0);
    std::exchange(exact_, {}).ForEach(pacer, [&](uint64_t hash) { Mark(hash); });
  }

  Set exact_;
  uint8_t* registers_ = nullptr;
};

// The type HLL, whose bytes docs/bitmaps.md gives. They are stored, so a change needs a new first byte.
enum Form : uint8_t { kEmpty, kHashes, kSomeRegisters, kAllRegisters };

struct StoredMarking {
  static constexpr size_t kMostExactValues = 160;
  static int ZerosOf(uint64_t hash) { return std::countr_zero(hash >> kIndexBits | uint64_t{1} << (64 - kIndexBits)); }
};
using Stored = Sketch<StoredMarking>;

// False unless the bytes are an HLL's, and then some of them may have been added.
[[nodiscard]] bool AddStored(Stored& sketch, std::string_view bytes, StringArena& arena, Pacer& pacer);
[[noreturn]] void ThrowDamaged();

// Equal sketches get equal bytes.
void Write(const Stored& sketch, StateWriter& out, Pacer& pacer);

}  // namespace bulkhead::hll
