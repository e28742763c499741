#include "nested/packed.h"

#include <algorithm>
#include <string>

#include "column/string_ref.h"
#include "common/error.h"

namespace bulkhead::packed {
namespace {

template <class Word>
std::optional<uint32_t> FindWord(const List& list, const char* bytes) {
  const auto wanted = LoadUnaligned<Word>(bytes);
  for (uint32_t index = 0; index < list.size(); ++index) {
    if (list.Raw<Word>(index) == wanted && !list.IsNull(index)) return index;
  }
  return std::nullopt;
}

}  // namespace

void ThrowDamaged() { throw Error(ErrorKind::kBadData, "An ARRAY, MAP or STRUCT value is damaged"); }

void ThrowTooLarge() {
  throw Error(ErrorKind::kLimitExceeded,
              "An ARRAY, MAP or STRUCT value holds at most " + std::to_string(kMaxBytes >> 20) + " MB");
}

std::optional<uint32_t> List::Find(std::optional<std::string_view> bytes) const {
  if (bytes && lane_ != Lane::kString && bytes->size() == width_) {
    if (width_ == 4) return FindWord<uint32_t>(*this, bytes->data());
    if (width_ == 8) return FindWord<uint64_t>(*this, bytes->data());
  }
  for (uint32_t index = 0; index < size_; ++index) {
    if (IsNull(index) != !bytes) continue;
    if (!bytes) return index;
    const std::string_view element = Bytes(index);
    if (element.size() != bytes->size()) continue;
    if (element.empty() || SameBytes(element.data(), bytes->data(), element.size())) return index;
  }
  return std::nullopt;
}

void Builder::AddNull() {
  const size_t unmarked = size_ - valid_.size();
  std::fill_n(valid_.Extend(unmarked + 1), unmarked, 1);
  valid_[size_] = 0;
  constexpr char kZeros[sizeof(Int128)] = {};
  AddBytes({kZeros, lane_ == Lane::kString ? 0 : width_});
}

void Builder::AddRange(const List& list, uint32_t first, uint32_t count) {
  if (count == 0) return;
  if (list.has_nulls() || lane_ == Lane::kString || list.lane() != lane_) {
    for (uint32_t index = first; index < first + count; ++index) AddFrom(list, index);
    return;
  }
  Grow(count, 0);
  const size_t bytes = size_t{count} * width_;
  std::memcpy(values_.Extend(bytes), list.values() + size_t{first} * width_, bytes);
}

std::string_view Builder::WriteTo(char* out) const {
  const bool has_nulls = valid_.size() > 0;
  StoreUnaligned(out, size_ << 4 | (has_nulls ? 8U : 0U) | static_cast<uint32_t>(lane_));
  char* at = out + kHeaderBytes;
  if (has_nulls) at = std::fill_n(std::ranges::copy(valid_, at).out, size_ - valid_.size(), 1);
  at = std::copy_n(values_.data(), values_.size(), at);
  return {out, std::copy_n(strings_.data(), strings_.size(), at)};
}

}  // namespace bulkhead::packed
