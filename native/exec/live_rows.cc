#include "exec/live_rows.h"

#include <array>

#include "common/hash.h"
#include "exec/expr/mask.h"

namespace bulkhead {
namespace {

// For each byte, its bits as a mask.
constexpr auto kMaskOfBits = [] {
  std::array<uint64_t, 256> table{};
  for (uint32_t bits = 0; bits < table.size(); ++bits) {
    for (uint32_t bit = 0; bit < 8; ++bit) table[bits] |= uint64_t{(bits >> bit) & 1U} << (8 * bit);
  }
  return table;
}();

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
    if (const uint16_t* selection = rows.selection) {
      for (uint32_t row = 0; row < count; ++row) {
        const uint32_t position = first + selection[row];
        out[row] = (bytes[position / 8] >> (position % 8)) & 1U;
      }
      return {out, nullptr};
    }
    static_assert(kBatchRows % 32 == 0);
    for (size_t row = 0; row < count; row += 32) {
      const uint64_t word = LoadUnaligned<uint64_t>(bytes + (first + row) / 8) >> (first % 8);
#pragma GCC unroll 4
      for (size_t bit = 0; bit < 32; bit += 8) StoreUnaligned(out + row + bit, kMaskOfBits[(word >> bit) & 0xffU]);
    }
    return {out, nullptr};
  }

  size_t slice_;
  Morsel::Slice bits_;
};

}  // namespace

Node* BuildLiveRows(Program& program, size_t scan_columns) { return program.Make<LiveRows>(scan_columns); }

}  // namespace bulkhead
