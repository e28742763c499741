#include "load/key_filter.h"

#include "column/lanes.h"
#include "column/string_ref.h"
#include "common/hash.h"
#include "common/limits.h"

namespace bulkhead::load {
namespace {

constexpr uint32_t kGolden = 0x9e3779b9;

}  // namespace

std::vector<uint32_t> KeyFilterOf(Type type, FlatColumn column, uint32_t rows, parquet::Crc32 crc32,
                                  WorkContext& context) {
  if (type.is_real()) return {};
  std::vector<uint32_t> words(rows + 1);
  const auto add_all = [&](const auto& hash_at) {
    for (uint32_t row = 0; row < rows; ++row) {
      if (row % kBatchRows == 0) context.Checkpoint();
      if (column.valid != nullptr && column.valid[row] == 0) continue;
      const uint32_t hash = Mix32(hash_at(row));
      const uint32_t bits = Mix32(hash + kGolden);
      for (const int shift : {0, 5, 10, 15}) words[(hash >> 1) % words.size()] |= 1U << (bits >> shift & 31);
    }
  };
  if (LaneOf(type) == Lane::kString) {
    add_all([&](uint32_t row) {
      const StringRef& text = ValuesOf<StringRef>(column)[row];
      return crc32(0, {reinterpret_cast<const uint8_t*>(text.data()), text.size()});
    });
  } else {
    WithIntegerLane(LaneOf(type), [&]<class T>(T) {
      add_all([&](uint32_t row) {
        const auto value = static_cast<uint64_t>(Int128{ValuesOf<T>(column)[row]});
        return static_cast<uint32_t>(value) ^ static_cast<uint32_t>(value >> 32) * kGolden;
      });
    });
  }
  return words;
}

}  // namespace bulkhead::load
