#include "exec/live_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "common/hash.h"
#include "common/simd.h"
#include "exec/expr/mask.h"

namespace bulkhead {
namespace {

using Bytes = uint8_t __attribute__((vector_size(16)));
constexpr size_t kVectorBits = 8 * sizeof(Bytes);

// The mask of the 16 rows whose bits are in one pair of the bytes.
template <size_t kPair>
Bytes MaskOfPair(Bytes bits) {
  constexpr size_t kLow = 2 * kPair;
  constexpr size_t kHigh = kLow + 1;
  constexpr Bytes kOwnBit{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const Bytes spread = __builtin_shufflevector(bits, bits, kLow, kLow, kLow, kLow, kLow, kLow, kLow, kLow, kHigh, kHigh,
                                               kHigh, kHigh, kHigh, kHigh, kHigh, kHigh);
  return std::bit_cast<Bytes>((spread & kOwnBit) != 0) & 1;
}

// It rounds the count up to whole vectors of bits.
template <size_t... kPair>
void Expand(const uint8_t* bytes, size_t count, uint8_t* mask, std::index_sequence<kPair...> /*pairs*/) {
  static_assert(kBatchRows % kVectorBits == 0);
  Vectorized([=] {
    for (size_t row = 0; row < count; row += kVectorBits) {
      const auto bits = LoadUnaligned<Bytes>(bytes + row / 8);
      (StoreUnaligned(mask + row + kPair * sizeof(Bytes), MaskOfPair<kPair>(bits)), ...);
    }
  });
}

class LiveRows final : public Node {
 public:
  LiveRows(Scope& scope, size_t slice) : Node(scope, {}, 0), slice_(slice) { MarkAsVolatile(); }

 private:
  void Prepare() override {
    const auto& slices = scope_.morsel->columns;
    bits_ = slices.size() > slice_ ? slices[slice_] : Morsel::Slice{};
    shape_.range = {bits_.block == nullptr ? 1 : 0, 1};
  }

  FlatColumn Compute(const Rows& rows) override {
    if (bits_.block == nullptr) return {UniformMask(true), nullptr};
    const auto* bytes = static_cast<const uint8_t*>(bits_.block->data);
    const uint32_t first = bits_.first_row + rows.start;
    const uint32_t count = rows.count;
    uint8_t* out = OutputMask();
    const auto is_live = [=](uint32_t row) { return (bytes[(first + row) / 8] >> ((first + row) % 8)) & 1U; };
    if (const uint16_t* selection = rows.selection) {
      for (uint32_t row = 0; row < count; ++row) out[row] = is_live(selection[row]);
    } else if (first % 8 == 0) {
      Expand(bytes + first / 8, count, out, std::make_index_sequence<8>());
    } else {
      std::array<uint8_t, kBatchRows + kVectorBits> shifted;
      Expand(bytes + first / 8, first % 8 + count, shifted.data(), std::make_index_sequence<8>());
      std::copy_n(&shifted[first % 8], count, out);
    }
    return {out, nullptr};
  }

  size_t slice_;
  Morsel::Slice bits_;
};

}  // namespace

Node* BuildLiveRows(Program& program, size_t scan_columns) { return program.Make<LiveRows>(scan_columns); }

}  // namespace bulkhead
