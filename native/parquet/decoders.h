#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "parquet/format.h"

// The parts of a page. Any bytes are safe to decode, provided that Buffer::kSlack readable ones follow them.
namespace bulkhead::parquet {

// Thrown for what is malformed, or merely unusual.
struct Declined {};

inline void Require(bool holds) {
  if (!holds) throw Declined{};
}

class Cursor {
 public:
  explicit Cursor(std::span<const uint8_t> bytes) : rest_(bytes) {}

  [[nodiscard]] std::span<const uint8_t> rest() const { return rest_; }
  std::span<const uint8_t> Take(size_t count) {
    Require(count <= rest_.size());
    const std::span<const uint8_t> taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  uint8_t Byte() { return Take(1).front(); }
  uint64_t Varint();

 private:
  std::span<const uint8_t> rest_;
};

// Of a dictionary, or of data in the first version of pages. Numbers that it lacks are -1.
struct PageHeader {
  int64_t type = -1;
  int64_t body_bytes = -1;
  int64_t stored_bytes = -1;
  int64_t count = -1;
  int64_t encoding = -1;
  int64_t level_encoding = -1;
};

// It needs no slack.
PageHeader ReadPageHeader(Cursor& cursor);

// The reverse of those in encoders.h. Each fills all of `out`.
template <class T>
void ReadHybrid(Cursor cursor, uint32_t width, std::span<T> out);
template <class T>
void ReadDeltas(Cursor cursor, std::span<T> out);

}  // namespace bulkhead::parquet
