#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>

#include "column/type.h"
#include "common/hash.h"
#include "memory/array.h"

// ARRAY, MAP and STRUCT values, as bytes in the string lane. Equal values of one type have equal bytes.
//
// A list with no elements has no bytes. Any other has, little-endian and unaligned:
//   4 bytes     count << 4 | has NULLs << 3 | Lane
//   if NULLs    a byte for each element: 1, or 0 for NULL
//   then        values of the lane's width, zero for NULL; or for strings 4 bytes for where each ends, and their bytes
//
// An ARRAY is a list in its element type's lane. A STRUCT is a list of strings, each a field's bytes. A MAP that is not
// empty is a list of two strings: the list of its keys, and that of its values.
namespace bulkhead::packed {

inline constexpr size_t kMaxBytes = size_t{16} << 20;
inline constexpr size_t kHeaderBytes = 4;

[[noreturn]] void ThrowDamaged();
[[noreturn]] void ThrowTooLarge();

// Of an element, or of a string's offset.
constexpr uint32_t WidthOf(Lane lane) {
  constexpr uint64_t kWidths = 0x04'08'04'10'08'04'02'01;
  return (kWidths >> (8 * static_cast<uint32_t>(lane))) & 0xff;
}

// Calls `visit` with a value of the type that the lane's elements have.
template <class Visit>
decltype(auto) WithLane(Lane lane, Visit&& visit) {
  switch (lane) {
    case Lane::kI8:
      return visit(int8_t{});
    case Lane::kI16:
      return visit(int16_t{});
    case Lane::kI32:
      return visit(int32_t{});
    case Lane::kI64:
      return visit(int64_t{});
    case Lane::kI128:
      return visit(Int128{});
    case Lane::kF32:
      return visit(float{});
    case Lane::kF64:
      return visit(double{});
    default:
      return visit(std::string_view{});
  }
}

// An element's value, as an integer, a double or a string_view.
template <class T>
T Decode(std::string_view bytes) {
  const char* at = bytes.data();
  if constexpr (std::is_same_v<T, std::string_view>) {
    return bytes;
  } else if constexpr (std::is_floating_point_v<T>) {
    if (bytes.size() == sizeof(double)) return static_cast<T>(LoadUnaligned<double>(at));
    if (bytes.size() == sizeof(float)) return LoadUnaligned<float>(at);
    ThrowDamaged();
  } else {
    if (bytes.size() == 4) return static_cast<T>(LoadUnaligned<int32_t>(at));
    if (bytes.size() == 8) return static_cast<T>(LoadUnaligned<int64_t>(at));
    if (bytes.size() == 1) return static_cast<T>(LoadUnaligned<int8_t>(at));
    if (bytes.size() == 2) return static_cast<T>(LoadUnaligned<int16_t>(at));
    if (bytes.size() == 16) return static_cast<T>(LoadUnaligned<Int128>(at));
    ThrowDamaged();
  }
}

// A value as an element's bytes. An integer must fit the lane, and a string is borrowed.
class Element {
 public:
  template <class T>
  Element(Lane lane, T value) : size_(WidthOf(lane)) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      borrowed_ = value.data();
      size_ = value.size();
    } else if constexpr (std::is_floating_point_v<T>) {
      // Adding zero turns -0 into 0.
      const double real = std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
      lane == Lane::kF32 ? StoreUnaligned(own_, static_cast<float>(real) + 0.0F) : StoreUnaligned(own_, real + 0.0);
    } else {
      StoreUnaligned(own_, static_cast<Int128>(value));
    }
  }

  // Valid while this object is.
  [[nodiscard]] std::string_view bytes() const { return {borrowed_ != nullptr ? borrowed_ : own_, size_}; }

 private:
  const char* borrowed_ = nullptr;
  size_t size_;
  char own_[sizeof(Int128)] = {};
};

// Reads a list whose bytes it borrows. Whatever they are, it reads none outside them: damage throws Error(kBadData).
// An index must be below size().
class List {
 public:
  List() = default;
  explicit List(std::string_view bytes) {
    if (bytes.empty()) return;
    if (bytes.size() < kHeaderBytes) ThrowDamaged();
    const auto header = LoadUnaligned<uint32_t>(bytes.data());
    size_ = header >> 4;
    lane_ = static_cast<Lane>(header & 7);
    width_ = WidthOf(lane_);
    const size_t valid_bytes = (header & 8) != 0 ? size_ : 0;
    const size_t fixed_bytes = kHeaderBytes + valid_bytes + size_t{size_} * width_;
    if (fixed_bytes > bytes.size()) ThrowDamaged();
    if (valid_bytes > 0) valid_ = reinterpret_cast<const uint8_t*>(bytes.data()) + kHeaderBytes;
    values_ = bytes.data() + kHeaderBytes + valid_bytes;
    strings_ = {bytes.data() + fixed_bytes, bytes.size() - fixed_bytes};
  }

  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  // Means nothing for an empty list.
  [[nodiscard]] Lane lane() const { return lane_; }
  [[nodiscard]] bool has_nulls() const { return valid_ != nullptr; }
  // As FlatColumn::valid.
  [[nodiscard]] const uint8_t* valid() const { return valid_; }
  // The fixed-width values, which are not aligned.
  [[nodiscard]] const char* values() const { return values_; }
  [[nodiscard]] bool IsNull(uint32_t index) const { return valid_ != nullptr && valid_[index] == 0; }

  [[nodiscard]] std::string_view Bytes(uint32_t index) const {
    return lane_ == Lane::kString ? Raw<std::string_view>(index)
                                  : std::string_view(values_ + size_t{index} * width_, width_);
  }
  template <class T>
  [[nodiscard]] T At(uint32_t index) const {
    return Decode<T>(Bytes(index));
  }
  template <class T = std::string_view>
  [[nodiscard]] std::optional<T> Get(uint32_t index) const {
    return IsNull(index) ? std::nullopt : std::optional(At<T>(index));
  }
  // T must be what WithLane gives for lane().
  template <class T>
  [[nodiscard]] T Raw(uint32_t index) const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      const uint32_t start = index == 0 ? 0 : Raw<uint32_t>(index - 1);
      const auto end = Raw<uint32_t>(index);
      if (start > end || end > strings_.size()) ThrowDamaged();
      return {strings_.data() + start, end - start};
    } else {
      return LoadUnaligned<T>(values_ + size_t{index} * sizeof(T));
    }
  }

  // The first element that has these bytes or, given none, is NULL.
  [[nodiscard]] std::optional<uint32_t> Find(std::optional<std::string_view> bytes) const;

 private:
  const uint8_t* valid_ = nullptr;
  const char* values_ = nullptr;
  std::string_view strings_;
  uint32_t size_ = 0;
  uint32_t width_ = 0;
  Lane lane_ = Lane::kString;
};

struct Map {
  explicit Map(std::string_view bytes) {
    const List halves(bytes);
    if (halves.empty()) return;
    if (halves.size() != 2) ThrowDamaged();
    keys = List(key_bytes = halves.Bytes(0));
    values = List(value_bytes = halves.Bytes(1));
    if (keys.size() != values.size()) ThrowDamaged();
  }

  // Each is an ARRAY.
  std::string_view key_bytes;
  std::string_view value_bytes;
  List keys;
  List values;
};

// Of a STRUCT. Empty for NULL.
inline std::optional<std::string_view> FieldOf(std::string_view bytes, uint32_t index) {
  const List fields(bytes);
  if (index >= fields.size()) ThrowDamaged();
  return fields.Get(index);
}

// Makes one list after another. Each throws Error(kLimitExceeded) as it passes kMaxBytes.
class Builder {
 public:
  explicit Builder(const MemoryAccountPtr& account)
      : valid_(account), values_(account), strings_(account), result_(account) {}

  void Start(Lane lane) {
    lane_ = lane;
    width_ = WidthOf(lane);
    size_ = 0;
    valid_.Resize(0);
    values_.Resize(0);
    strings_.Resize(0);
  }

  // As List::Bytes gives them.
  void AddBytes(std::string_view bytes) {
    if (lane_ == Lane::kString) {
      Grow(1, bytes.size());
      if (!bytes.empty()) std::memcpy(strings_.Extend(bytes.size()), bytes.data(), bytes.size());
      StoreUnaligned(values_.Extend(width_), static_cast<uint32_t>(strings_.size()));
      return;
    }
    if (bytes.size() != width_) ThrowDamaged();
    Grow(1, 0);
    char* out = values_.Extend(width_);
    if (width_ == 4) return StoreUnaligned(out, LoadUnaligned<uint32_t>(bytes.data()));
    if (width_ == 8) return StoreUnaligned(out, LoadUnaligned<uint64_t>(bytes.data()));
    std::memcpy(out, bytes.data(), width_);
  }
  void AddNull();
  template <class T>
  void Add(T value) {
    AddField(lane_, value);
  }
  // To a STRUCT, whose fields each have a lane of their own.
  template <class T>
  void AddField(Lane lane, T value) {
    AddBytes(Element(lane, value).bytes());
  }
  template <class T>
  void AddField(Lane lane, std::optional<T> value) {
    value ? AddField(lane, *value) : AddNull();
  }
  void AddFrom(const List& list, uint32_t index) { list.IsNull(index) ? AddNull() : AddBytes(list.Bytes(index)); }
  void AddRange(const List& list, uint32_t first, uint32_t count);

  [[nodiscard]] uint32_t size() const { return size_; }
  [[nodiscard]] size_t bytes() const {
    return size_ == 0 ? 0 : kHeaderBytes + (valid_.size() > 0 ? size_ : 0) + values_.size() + strings_.size();
  }

  // Into the memory of a Call or a StringArena.
  template <class Arena>
  std::string_view Finish(Arena& arena) const {
    return size_ == 0 ? std::string_view("") : WriteTo(arena.Allocate(bytes()));
  }
  // Valid until the next Finish.
  std::string_view Finish() {
    result_.Resize(bytes());
    return size_ == 0 ? std::string_view("") : WriteTo(result_.data());
  }

 private:
  void Grow(uint32_t elements, size_t string_bytes) {
    size_ += elements;
    if (bytes() + size_t{elements} * width_ + string_bytes > kMaxBytes) ThrowTooLarge();
  }
  std::string_view WriteTo(char* out) const;

  Lane lane_ = Lane::kString;
  uint32_t width_ = WidthOf(Lane::kString);
  uint32_t size_ = 0;
  // Up to the last NULL.
  Array<uint8_t> valid_;
  Array<char> values_;
  Array<char> strings_;
  Array<char> result_;
};

// From two ARRAYs of one length.
template <class Arena>
std::string_view MakeMap(Arena& arena, std::string_view keys, std::string_view values) {
  if (keys.empty()) return "";
  constexpr size_t kStart = kHeaderBytes + 2 * sizeof(uint32_t);
  const size_t size = kStart + keys.size() + values.size();
  if (size > kMaxBytes) ThrowTooLarge();
  char* out = arena.Allocate(size);
  StoreUnaligned(out, uint32_t{2} << 4 | static_cast<uint32_t>(Lane::kString));
  StoreUnaligned(out + kHeaderBytes, static_cast<uint32_t>(keys.size()));
  StoreUnaligned(out + kHeaderBytes + sizeof(uint32_t), static_cast<uint32_t>(size - kStart));
  keys.copy(out + kStart, keys.size());
  values.copy(out + kStart + keys.size(), values.size());
  return {out, size};
}

}  // namespace bulkhead::packed
