#include "memory/buffer.h"

#include <utility>

#include "common/error.h"
#include "memory/spare_memory.h"

namespace bulkhead {

Buffer::Buffer(MemoryAccountPtr account, size_t size, Fill fill) : account_(std::move(account)), size_(size) {
  account_->Reserve(size);
  data_ = static_cast<uint8_t*>(TakeMemory(size + kSlack, fill == Fill::kZero));
  if (data_ == nullptr) {
    account_->Release(size);
    throw Error(ErrorKind::kMemoryLimit, "The system refused " + std::to_string(size) + " bytes of memory");
  }
}

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(account_, other.account_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  GiveBackMemory(data_, size_ + kSlack);
  account_->Release(size_);
}

}  // namespace bulkhead
