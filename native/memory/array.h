#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "memory/buffer.h"

namespace bulkhead {

// A growable array of plain values, charged to an account. New elements are not initialised.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit Array(MemoryAccountPtr account, size_t size = 0) : account_(std::move(account)) { Resize(size); }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] T* data() const { return buffer_.as<T>(); }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size_; }
  T& operator[](size_t index) const { return data()[index]; }

  void Resize(size_t size) {
    if (size * sizeof(T) > buffer_.size()) {
      Buffer larger(account_, std::max(size * sizeof(T), buffer_.size() * 2));
      if (size_ > 0) std::memcpy(larger.data(), buffer_.data(), size_ * sizeof(T));
      buffer_ = std::move(larger);
    }
    size_ = size;
  }

  // Returns the first of `count` new elements.
  T* Extend(size_t count) {
    Resize(size_ + count);
    return end() - count;
  }

  void Assign(size_t size, T value) {
    size_ = 0;
    std::fill_n(Extend(size), size, value);
  }

 private:
  MemoryAccountPtr account_;
  Buffer buffer_;
  size_t size_ = 0;
};

}  // namespace bulkhead
