#include "memory/spare_memory.h"

#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <mutex>

namespace bulkhead {
namespace {

// malloc recycles smaller ones well.
constexpr size_t kLeastKeptBytes = size_t{32} << 10;
constexpr size_t kHugePageBytes = size_t{2} << 20;

// Eight sizes to each doubling, so that an eighth at most is wasted.
size_t RoundedUp(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

void Free(void* memory, size_t bytes) {
  if (bytes < kHugePageBytes) return std::free(memory);
  munmap(memory, bytes);
}

void* Allocate(size_t bytes, bool zeroed) {
  if (bytes < kHugePageBytes) return zeroed ? std::calloc(bytes, 1) : std::malloc(bytes);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

class Spares {
 public:
  void* Take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto after = by_size_.upper_bound(bytes);
    if (after == by_size_.begin() || std::prev(after)->first != bytes) return nullptr;
    void* memory = std::prev(after)->second->memory;
    Forget(std::prev(after));
    return memory;
  }

  // Returns false, having kept nothing, if it could never fit.
  bool Keep(void* memory, size_t bytes) {
    {
      const std::lock_guard lock(mutex_);
      if (bytes > limit_) return false;
      by_size_.emplace(bytes, by_age_.insert(by_age_.end(), {memory, bytes}));
      bytes_ += bytes;
    }
    Shrink(false);
    return true;
  }

  void SetLimit(size_t bytes) {
    const std::lock_guard lock(mutex_);
    limit_ = bytes;
  }

  // Frees the oldest first, and outside the lock, since unmapping is slow.
  void Shrink(bool to_nothing) {
    for (std::unique_lock lock(mutex_); bytes_ > (to_nothing ? 0 : limit_); lock.lock()) {
      const Spare oldest = by_age_.front();
      Forget(by_size_.lower_bound(oldest.bytes));
      lock.unlock();
      Free(oldest.memory, oldest.bytes);
    }
  }

 private:
  struct Spare {
    void* memory;
    size_t bytes;
  };
  // Equal sizes are in order of age too.
  using BySize = std::multimap<size_t, std::list<Spare>::iterator>;

  void Forget(BySize::iterator spare) {
    bytes_ -= spare->first;
    by_age_.erase(spare->second);
    by_size_.erase(spare);
  }

  std::mutex mutex_;
  std::list<Spare> by_age_;
  BySize by_size_;
  size_t bytes_ = 0;
  size_t limit_ = 0;
};

// Never destroyed, since threads may still free buffers while the process exits.
Spares& TheSpares() {
  static auto* const spares = new Spares();
  return *spares;
}

}  // namespace

void* TakeMemory(size_t bytes, bool zeroed) {
  if (bytes < kLeastKeptBytes) return Allocate(bytes, zeroed);
  void* memory = TheSpares().Take(RoundedUp(bytes));
  if (memory == nullptr) return Allocate(RoundedUp(bytes), zeroed);
  return zeroed ? std::memset(memory, 0, bytes) : memory;
}

void GiveBackMemory(void* memory, size_t bytes) noexcept {
  if (bytes < kLeastKeptBytes) return Free(memory, bytes);
  if (!TheSpares().Keep(memory, RoundedUp(bytes))) Free(memory, RoundedUp(bytes));
}

void SetSpareMemoryLimit(size_t bytes) { TheSpares().SetLimit(bytes); }
void DropSpareMemory() { TheSpares().Shrink(true); }

}  // namespace bulkhead
