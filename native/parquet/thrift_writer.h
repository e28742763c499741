#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "parquet/varint.h"

namespace bulkhead::parquet {

// Thrift's compact protocol. Fields are given in the order of their ids, which are at most 15 apart.
class ThriftWriter {
 public:
  enum Wire : uint8_t { kTrue = 1, kFalse = 2, kI32 = 5, kI64 = 6, kBinary = 8, kList = 9, kStruct = 12 };

  void Bool(int id, bool value) { Field(id, value ? kTrue : kFalse); }
  template <class Number>
  void I32(int id, Number value) {
    Field(id, kI32);
    Integer(static_cast<int32_t>(value));
  }
  void I64(int id, uint64_t value) {
    Field(id, kI64);
    Integer(static_cast<int64_t>(value));
  }
  void Binary(int id, std::string_view value) {
    Field(id, kBinary);
    Text(value);
  }
  template <class Fields>
  void Struct(int id, const Fields& fields) {
    Field(id, kStruct);
    Record(fields);
  }
  void EmptyStruct(int id) {
    Struct(id, [] {});
  }
  // Its elements must follow.
  void List(int id, Wire elements, size_t count) {
    Field(id, kList);
    bytes_ += static_cast<char>((count < 15 ? count : 15) << 4 | elements);
    if (count >= 15) Varint(count);
  }

  // These have no id: they are the elements of a list, or the whole message.
  void Integer(int64_t value) { Varint(ToZigzag(value)); }
  void Text(std::string_view value) {
    Varint(value.size());
    bytes_ += value;
  }
  template <class Fields>
  void Record(const Fields& fields) {
    const int outer_id = std::exchange(last_id_, 0);
    fields();
    bytes_ += '\0';
    last_id_ = outer_id;
  }
  void Append(const ThriftWriter& elements) { bytes_ += elements.bytes_; }

  [[nodiscard]] std::span<const uint8_t> bytes() const {
    return {reinterpret_cast<const uint8_t*>(bytes_.data()), bytes_.size()};
  }
  void Clear() { bytes_.clear(); }

 private:
  void Field(int id, Wire wire) { bytes_ += static_cast<char>((id - std::exchange(last_id_, id)) << 4 | wire); }
  void Varint(uint64_t value) {
    std::array<uint8_t, kMaxVarintBytes> digits{};
    bytes_.append(reinterpret_cast<const char*>(digits.data()), WriteVarint(digits.data(), value) - digits.data());
  }

  std::string bytes_;
  int last_id_ = 0;
};

}  // namespace bulkhead::parquet
