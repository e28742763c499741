#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "column/string_ref.h"
#include "common/simd.h"
#include "memory/array.h"
#include "scheduler/work_context.h"

namespace bulkhead::parquet {

// The distinct values of one column chunk after another, and each value's code. It gives up early where none would pay.
class Dictionary {
 public:
  // Readers hold a dictionary whole.
  static constexpr size_t kMaxStringBytes = size_t{4} << 20;

  explicit Dictionary(WorkContext& context)
      : context_(context), slots_(context.memory()), entries_(context.memory()), codes_(context.memory()) {}

  // False if the values are better written without one. The two zeros of floating point differ.
  template <class T>
  bool Build(std::span<const T> values, size_t max_entries) {
    slots_.Assign(std::bit_ceil(2 * (max_entries + kGroupValues)), Slot{});
    entries_.Resize(0);
    entries_.Resize((max_entries + kGroupValues) * sizeof(T));
    codes_.Resize(values.size());
    size_ = string_bytes_ = 0;
    for (size_t first = 0; first < values.size(); first += kGroupValues) {
      if (first % kValuesPerCheckpoint == 0) context_.Checkpoint();
      // With so few repeats in the sample, the whole has about as many distinct values as rows.
      if (first == kSampleValues && size_ > kSampleValues * 31 / 32) return false;
      AddGroup(values, first);
      if (size_ > max_entries || string_bytes_ > kMaxStringBytes) return false;
    }
    // Where repeats are only short runs, as in a sorted column, the codec finds them for less than codes would cost.
    const auto count_change = [](uint32_t runs, uint32_t code, uint32_t next) { return runs + (code != next ? 1 : 0); };
    const size_t runs = Fold(values.size() - 1, 1U, count_change, codes_.data(), codes_.data() + 1);
    return size_ <= runs * 3 / 4 || runs <= values.size() / 16;
  }

  template <class T>
  [[nodiscard]] std::span<const T> entries() const {
    return {reinterpret_cast<const T*>(entries_.data()), size_};
  }
  [[nodiscard]] std::span<const uint32_t> codes() const { return {codes_.data(), codes_.size()}; }
  [[nodiscard]] uint32_t code_bits() const { return std::bit_width(std::max<size_t>(size_ - 1, 1)); }

 private:
  static constexpr size_t kGroupValues = 64;
  static constexpr size_t kValuesPerCheckpoint = 2048;
  static constexpr size_t kSampleValues = 8192;
  static constexpr uint32_t kEmpty = ~0U;

  struct Slot {
    uint32_t hash = 0;
    uint32_t code = kEmpty;
  };

  template <class T>
  static uint32_t HashOf(const T& value) {
    if constexpr (std::is_same_v<T, StringRef>) {
      return static_cast<uint32_t>(value.Hash());
    } else {
      std::array<uint64_t, 2> words{};
      std::memcpy(words.data(), &value, sizeof value);
      return static_cast<uint32_t>(HashWord(words[0] + words[1] * kHashMultiplier, kHashSeed));
    }
  }

  template <class T>
  static bool AreSame(const T& left, const T& right) {
    if constexpr (std::is_floating_point_v<T>) {
      return left == right ? std::signbit(left) == std::signbit(right) : std::isnan(left) && std::isnan(right);
    } else {
      return left == right;
    }
  }

  // Hashing a group before looking any of it up lets the cache misses overlap.
  template <class T>
  void AddGroup(std::span<const T> values, size_t first) {
    const size_t count = std::min(kGroupValues, values.size() - first);
    const size_t mask = slots_.size() - 1;
    Slot* const slots = slots_.data();
    T* const entries = reinterpret_cast<T*>(entries_.data());
    std::array<uint32_t, kGroupValues> hashes;
    for (size_t index = 0; index < count; ++index) {
      if constexpr (std::is_same_v<T, StringRef>) {
        __builtin_prefetch(values[std::min(first + index + kGroupValues, values.size() - 1)].data());
      }
      hashes[index] = HashOf(values[first + index]);
      __builtin_prefetch(&slots[hashes[index] & mask]);
    }
    for (size_t index = 0; index < count; ++index) {
      const T& value = values[first + index];
      const uint32_t hash = hashes[index];
      size_t at = hash & mask;
      while (slots[at].code != kEmpty && (slots[at].hash != hash || !AreSame(entries[slots[at].code], value))) {
        at = (at + 1) & mask;
      }
      if (slots[at].code == kEmpty) {
        slots[at] = {hash, static_cast<uint32_t>(size_)};
        entries[size_++] = value;
        if constexpr (std::is_same_v<T, StringRef>) string_bytes_ += value.size();
      }
      codes_[first + index] = slots[at].code;
    }
  }

  WorkContext& context_;
  Array<Slot> slots_;
  Array<uint8_t> entries_;
  Array<uint32_t> codes_;
  size_t size_ = 0;
  size_t string_bytes_ = 0;
};

}  // namespace bulkhead::parquet
