#include "exec/aggregate/key_layout.h"

#include <algorithm>
#include <bit>

#include "common/simd.h"
#include "exec/describe.h"
#include "exec/expr/mask.h"
#include "exec/expr/order.h"

namespace bulkhead {
namespace {

constexpr uint32_t kWordBits = 64;
constexpr uint64_t kFullWord = ~uint64_t{0};

}  // namespace

KeyLayout::KeyLayout(std::span<const plan::ColumnInfo> keys) : used_bits_(1, 0), domain_(1) {
  for (const plan::ColumnInfo& key : keys) fields_.push_back(NewField(key));
}

KeyLayout::Bits KeyLayout::Allot(uint64_t largest) {
  if (largest == 0) return {};
  const auto bits = static_cast<uint32_t>(std::bit_width(largest));
  auto used = std::ranges::find_if(used_bits_, [&](uint32_t taken) { return taken + bits <= kWordBits; });
  if (used == used_bits_.end()) used = used_bits_.insert(used, 0);
  const Bits allotted{static_cast<uint32_t>(used - used_bits_.begin()), *used, kFullWord >> (kWordBits - bits)};
  *used += bits;
  domain_ = words() == 1 && *used < kWordBits ? std::optional((largest + 1) << allotted.shift) : std::nullopt;
  return allotted;
}

KeyLayout::Field KeyLayout::NewField(const plan::ColumnInfo& key) {
  Field field;
  field.nullable = key.may_have_nulls && !key.type.is_string();
  if (!key.type.is_integral()) {
    field.lane = key.type.is_real() ? Lane::kF64 : Lane::kI32;
    field.low = Allot(key.type.is_real() ? kFullWord : Coding::kMaxDomain);
    return field;
  }
  const Range bounds = BoundsOf(key);
  field.lane = std::max(LaneFor(bounds), Lane::kI32);
  if (field.nullable && bounds.width() == kFullWord) field.lane = Lane::kI128;
  if (field.lane != Lane::kI128) {
    field.base = bounds.min - (field.nullable ? 1 : 0);
    field.low = Allot(static_cast<uint64_t>(bounds.max - field.base));
    return field;
  }
  field.base = bounds.min;
  field.low = Allot(kFullWord);
  field.high = Allot(static_cast<uint64_t>(bounds.width() >> kWordBits));
  field.present = Allot(field.nullable ? 1 : 0);
  return field;
}

void KeyLayout::Pack(size_t key, FlatColumn column, uint32_t count, PackedKeys packed) const {
  const Field& field = fields_[key];
  const auto put = [&](Bits bits, auto code_of, const auto* values) {
    if (bits.mask == 0) return;
    uint64_t* words = packed + size_t{bits.word} * kBatchRows;
    const uint32_t shift = bits.shift;
    if (column.valid == nullptr) {
      Map(
          count, words, [=](uint64_t word, auto value) { return word | code_of(value) << shift; }, words, values);
    } else {
      const auto add = [=](uint64_t word, auto value, uint8_t valid) {
        return word | (code_of(value) & (uint64_t{0} - valid)) << shift;
      };
      Map(count, words, add, words, values, column.valid);
    }
  };
  if (field.lane == Lane::kF64)
    return put(
        field.low, [](double value) { return OrderedBits(value); }, ValuesOf<double>(column));
  WithNumberLane(field.lane, [&]<class T>(T) {
    const auto low = [base = static_cast<uint64_t>(field.base)](T value) {
      return static_cast<uint64_t>(value) - base;
    };
    put(field.low, low, ValuesOf<T>(column));
  });
  if (field.lane != Lane::kI128) return;
  const auto high = [base = static_cast<UInt128>(field.base)](Int128 value) {
    return static_cast<uint64_t>((static_cast<UInt128>(value) - base) >> kWordBits);
  };
  put(field.high, high, ValuesOf<Int128>(column));
  put(
      field.present, [](uint8_t one) { return uint64_t{one}; }, UniformMask(true));
}

void KeyLayout::AddIds(size_t key, const uint32_t* ids, uint32_t count, uint64_t* keys, size_t stride) const {
  const Bits bits = fields_[key].low;
  for (size_t row = 0; row < count; ++row) keys[row * stride + bits.word] |= uint64_t{ids[row]} << bits.shift;
}

BlockView KeyLayout::Unpack(size_t key, GroupRows keys, void* values, uint8_t* valid) const {
  const Field field = fields_[key];
  const auto get = [=](Bits bits, size_t row) {
    return (keys.words[row * keys.stride + bits.word] >> bits.shift) & bits.mask;
  };
  const auto fill = [&]<class T>(T, auto value_of) {
    for (size_t row = 0; row < keys.count; ++row) static_cast<T*>(values)[row] = static_cast<T>(value_of(row));
  };
  // NULL's code of 0 would stand for one below the bounds.
  const uint64_t least = field.nullable ? 1 : 0;
  const auto offset = [=](size_t row) {
    return static_cast<uint64_t>(field.base) + std::max(get(field.low, row), least);
  };
  if (field.lane == Lane::kI32) fill(int32_t{}, offset);
  if (field.lane == Lane::kI64) fill(int64_t{}, offset);
  if (field.lane == Lane::kF64) fill(double{}, [=](size_t row) { return FromOrderedBits(get(field.low, row)); });
  if (field.lane == Lane::kI128) {
    fill(Int128{}, [=](size_t row) {
      return static_cast<UInt128>(field.base) + (UInt128{get(field.high, row)} << kWordBits | get(field.low, row));
    });
  }
  const Bits marker = field.lane == Lane::kI128 ? field.present : field.low;
  for (size_t row = 0; field.nullable && row < keys.count; ++row) valid[row] = get(marker, row) != 0 ? 1 : 0;
  return ViewOfPlain({values, field.nullable ? valid : nullptr}, field.lane, keys.count);
}

}  // namespace bulkhead
