#pragma once

#include <cstddef>
#include <cstdint>

#include "memory/memory_account.h"

namespace bulkhead {

// Bytes that stay charged to an account while they live. Aligned to 16, and followed by kSlack readable bytes
// so that vector loops need no tail case.
class Buffer {
 public:
  enum class Fill { kAny, kZero };
  static constexpr size_t kSlack = 64;

  Buffer() = default;
  Buffer(MemoryAccountPtr account, size_t size, Fill fill = Fill::kAny);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] uint8_t* data() const { return data_; }
  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  MemoryAccountPtr account_;
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace bulkhead
