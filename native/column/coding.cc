#include "column/coding.h"

#include <array>

#include "column/lanes.h"
#include "common/simd.h"

namespace bulkhead {
namespace {

template <class Code, class T>
void DecodeOffsets(const Coding& coding, const Code* codes, size_t count, T* out) {
  // Unsigned, since the product may wrap on its way to a sum that fits.
  using Wide = std::conditional_t<(sizeof(T) < 4), uint32_t, Unsigned<T>>;
  const auto base = static_cast<Wide>(coding.base);
  const auto step = static_cast<Wide>(coding.step);
  const auto decode = [&](auto offset_of) {
    if (step == 1) {
      Map(
          count, out, [=](Code code) { return base + offset_of(code); }, codes);
    } else {
      Map(
          count, out, [=](Code code) { return base + offset_of(code) * step; }, codes);
    }
  };
  if (coding.last_is_null) {
    decode([null = static_cast<Code>(coding.domain - 1)](Code code) { return code == null ? Code{0} : code; });
  } else {
    decode([](Code code) { return code; });
  }
}

template <class Value, class Position>
void GatherTyped(const Value* __restrict values, const Position* __restrict positions, size_t count,
                 Value* __restrict out) {
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) out[i] = values[positions[i]];
}

}  // namespace

void DecodeValues(const Coding& coding, const void* codes, size_t count, Lane lane, void* out) {
  if (coding.table != nullptr) {
    Gather(coding.table, LaneBytes(lane), codes, coding.code_bytes, count, out);
    return;
  }
  WithCodeBytes(coding.code_bytes, [&]<class Code>(Code) {
    WithIntegerLane(
        lane, [&]<class T>(T) { DecodeOffsets(coding, static_cast<const Code*>(codes), count, static_cast<T*>(out)); });
  });
}

const uint8_t* DecodeValidity(const Coding& coding, const void* codes, size_t count, uint8_t* out) {
  if (coding.table_valid != nullptr) {
    Gather(coding.table_valid, 1, codes, coding.code_bytes, count, out);
  } else if (coding.last_is_null) {
    WithCodeBytes(coding.code_bytes, [&]<class Code>(Code) {
      const auto null = static_cast<Code>(coding.domain - 1);
      Map(
          count, out, [=](Code code) { return code != null; }, static_cast<const Code*>(codes));
    });
  }
  return coding.nullable() ? out : nullptr;
}

void Gather(const void* values, size_t value_bytes, const void* positions, uint32_t position_bytes, size_t count,
            void* out) {
  const auto gather = [&]<class Value>(Value) {
    WithCodeBytes(position_bytes, [&]<class Position>(Position) {
      GatherTyped(static_cast<const Value*>(values), static_cast<const Position*>(positions), count,
                  static_cast<Value*>(out));
    });
  };
  if (value_bytes == 16) {
    gather(std::array<uint64_t, 2>{});
  } else if (value_bytes == 8) {
    gather(uint64_t{});
  } else {
    WithCodeBytes(static_cast<uint32_t>(value_bytes), gather);
  }
}

}  // namespace bulkhead
