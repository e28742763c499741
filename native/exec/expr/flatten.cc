#include "exec/expr/flatten.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "column/lanes.h"
#include "nested/packed.h"

namespace bulkhead {
namespace {

std::string_view ArrayAt(FlatColumn arrays, uint32_t row) {
  return arrays.valid != nullptr && arrays.valid[row] == 0 ? "" : ValuesOf<StringRef>(arrays)[row].view();
}

// Reading the 16 bytes that end with a short string spares it the branches on its size.
StringRef RefWithin(std::string_view array, std::string_view text) {
  if (text.size() > StringRef::kInlineBytes || text.end() - array.begin() < 16) return StringRef(text);
  const auto last = LoadUnaligned<UInt128>(text.end() - 16) >> 32;
  return std::bit_cast<StringRef>(last >> (8 * (StringRef::kInlineBytes - text.size())) << 32 | text.size());
}

// Kernels take no lane under 32 bits, and hold FLOAT as a double.
template <class Stored>
using Widened = std::conditional_t<std::is_same_v<Stored, std::string_view>, StringRef,
                                   std::conditional_t<std::is_floating_point_v<Stored>, double,
                                                      std::conditional_t<(sizeof(Stored) < 4), int32_t, Stored>>>;

}  // namespace

bool Flattener::Next() {
  uint32_t count = 0;
  uint32_t runs = 0;
  uint32_t row = row_;
  for (uint64_t done = std::exchange(done_, 0); row < rows_; ++row, done = 0) {
    const uint64_t left = lengths_[row] - done;
    if (left == 0) continue;
    if (count == kBatchRows) break;
    const auto taken = static_cast<uint32_t>(std::min<uint64_t>(left, kBatchRows - count));
    runs_[runs++] = {done, row, taken};
    count += taken;
    if (taken < left) {
      done_ = done + taken;
      break;
    }
  }
  row_ = row;
  count_ = count;
  run_count_ = runs;
  has_owners_ = false;
  return count > 0;
}

const uint16_t* Flattener::Owners() {
  if (std::exchange(has_owners_, true)) return owners_.data();
  uint16_t* out = owners_.data();
  for (const ElementRun& run : runs()) {
    // Writing too many saves most runs a branch. The next run overwrites them.
    for (uint32_t at = 0; at < run.count; at += kOwnersAtOnce) std::fill_n(out + at, kOwnersAtOnce, run.row);
    out += run.count;
  }
  return owners_.data();
}

[[gnu::flatten]] BlockView FlatValues::Elements(FlatColumn arrays, Type type, const Flattener& flat) {
  const Lane lane = LaneOf(type);
  return packed::WithLane(lane, [&]<class Stored>(Stored) {
    using Value = Widened<Stored>;
    auto* values = reinterpret_cast<Value*>(values_.data());
    uint8_t* valid = valid_.data();
    std::fill_n(valid, flat.count(), 1);
    for (const ElementRun& run : flat.runs()) {
      const std::string_view array = ArrayAt(arrays, run.row);
      const packed::List list(array);
      const auto first = static_cast<uint32_t>(std::min<uint64_t>(run.first, list.size()));
      const uint32_t held = std::min(run.count, list.size() - first);
      if (held > 0 && list.lane() != lane) packed::ThrowDamaged();
      for (uint32_t at = 0; at < held; ++at) {
        if constexpr (std::is_same_v<Value, StringRef>) {
          values[at] = RefWithin(array, list.Raw<Stored>(first + at));
        } else {
          values[at] = list.Raw<Stored>(first + at);
        }
      }
      if (list.has_nulls()) std::copy_n(list.valid() + first, held, valid);
      for (uint32_t at = held; at < run.count; ++at) {
        values[at] = Value{};
        valid[at] = 0;
      }
      values += run.count;
      valid += run.count;
    }
    return ViewOfPlain({values_.data(), valid_.data()}, kLaneOf<Value>, flat.count());
  });
}

BlockView FlatValues::Repeated(const BlockView& rows, Flattener& flat) {
  BlockView view = rows;
  Gather(rows.data, rows.row_bytes(), flat.Owners(), sizeof(uint16_t), flat.count(), values_.data());
  view.data = values_.data();
  if (rows.valid == nullptr) return view;
  Gather(rows.valid, 1, flat.Owners(), sizeof(uint16_t), flat.count(), valid_.data());
  view.valid = valid_.data();
  return view;
}

}  // namespace bulkhead
