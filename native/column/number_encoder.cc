#include <algorithm>
#include <cstring>

#include "column/block_encoder.h"
#include "column/lanes.h"
#include "common/calendar.h"
#include "common/error.h"
#include "common/simd.h"
#include "memory/array.h"

namespace bulkhead {
namespace {

template <class T>
class NumberEncoder final : public BlockEncoder {
 public:
  NumberEncoder(Type type, uint32_t max_rows, const MemoryAccountPtr& scratch)
      : type_(type), max_rows_(max_rows), values_(scratch), valid_(scratch) {}

  uint32_t Append(FlatColumn column, Lane lane, uint32_t rows) override {
    rows = std::min(rows, max_rows_ - this->rows());
    if (rows == 0) return 0;
    ConvertLane(lane, column.values, rows, kLaneOf<T>, values_.Extend(rows));
    if (column.valid == nullptr) {
      std::memset(valid_.Extend(rows), 1, rows);
    } else {
      std::memcpy(valid_.Extend(rows), column.valid, rows);
    }
    return rows;
  }

  [[nodiscard]] uint32_t rows() const override { return static_cast<uint32_t>(values_.size()); }
  [[nodiscard]] size_t bytes() const override { return values_.size() * sizeof(T); }

  std::shared_ptr<const Block> Finish(const MemoryAccountPtr& owner) override {
    BlockHeader header;
    header.rows = rows();
    header.has_nulls = FillNulls() ? 1 : 0;
    if constexpr (kIsInteger<T>) ChooseCoding(header);
    auto block = std::make_shared<Block>(type_, header, owner);
    if (header.domain == 0) {
      ConvertLane(kLaneOf<T>, values_.data(), header.rows, block->lane, block->storage.data());
      if (block->has_nulls) std::memcpy(block->storage.data() + block->layout.extra_offset, valid_.data(), header.rows);
    } else if constexpr (kIsInteger<T>) {
      WithCodeBytes(block->coding.code_bytes, [&]<class Code>(Code) { WriteCodes(header, block->storage.as<Code>()); });
    }
    values_.Resize(0);
    valid_.Resize(0);
    return block;
  }

 private:
  // Gives NULL rows some other row's value, so that they widen no bounds. Returns whether there are any.
  bool FillNulls() {
    if (std::memchr(valid_.data(), 0, valid_.size()) == nullptr) return false;
    const uint8_t* first = std::find(valid_.begin(), valid_.end(), 1);
    const T filler = first == valid_.end() ? T{} : values_[first - valid_.begin()];
    const auto fill = [=](T value, uint8_t valid) { return valid != 0 ? value : filler; };
    Map(rows(), values_.data(), fill, values_.data(), valid_.data());
    return true;
  }

  void ChooseCoding(BlockHeader& header) const {
    header.range = MeasureRange(kLaneOf<T>, values_.data(), header.rows);
    if (!RangeOf(type_).Contains(header.range)) {
      throw Error(ErrorKind::kOutOfRange, "A value is out of range for " + TypeName(type_));
    }
    if (LaneFor(header.range) == Lane::kI128) return;
    const auto is_whole_second = [](T value) { return value % kMicrosPerSecond == 0; };
    const bool in_seconds =
        type_.kind == TypeKind::kDateTime && std::all_of(values_.begin(), values_.end(), is_whole_second);
    const int64_t step = in_seconds ? kMicrosPerSecond : 1;
    const UInt128 domain = header.range.width() / step + 1 + header.has_nulls;
    if (domain > Coding::kMaxDomain) return;
    header.domain = static_cast<uint32_t>(domain);
    header.step = step;
  }

  template <class Code>
  void WriteCodes(const BlockHeader& header, Code* codes) const {
    const auto base = static_cast<T>(header.range.min);
    if (header.step == 1) {
      Map(
          header.rows, codes, [=](T value) { return value - base; }, values_.data());
    } else {
      Map(
          header.rows, codes, [=](T value) { return (value - base) / kMicrosPerSecond; }, values_.data());
    }
    if (header.has_nulls == 0) return;
    const auto null = static_cast<Code>(header.domain - 1);
    Map(
        header.rows, codes, [=](Code code, uint8_t valid) { return valid != 0 ? code : null; }, codes, valid_.data());
  }

  Type type_;
  uint32_t max_rows_;
  Array<T> values_;
  Array<uint8_t> valid_;
};

}  // namespace

std::unique_ptr<BlockEncoder> NewNumberEncoder(Type type, uint32_t max_rows, const MemoryAccountPtr& scratch) {
  if (type.is_real()) return std::make_unique<NumberEncoder<double>>(type, max_rows, scratch);
  if (LaneOf(type) == Lane::kI128) return std::make_unique<NumberEncoder<Int128>>(type, max_rows, scratch);
  return std::make_unique<NumberEncoder<int64_t>>(type, max_rows, scratch);
}

}  // namespace bulkhead
