#include "memory/resident_guard.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "memory/spare_memory.h"

// DuckDB's own copy of jemalloc. The C API purges it only through a statement, which a busy instance cannot be given.
extern "C" [[gnu::weak, gnu::visibility("default")]] int duckdb_je_mallctl(  // NOLINT(readability-identifier-naming)
    const char* name, void* old_value, size_t* old_size, void* new_value, size_t new_size);

namespace bulkhead {
namespace {

// A measurement takes some microseconds, and touching this much memory a thousand times as long.
constexpr size_t kMeasureEveryBytes = size_t{16} << 20;
// A trim is followed by a rest this many times as long.
constexpr int kRestFactor = 10;

size_t ResidentBytes() {
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace

void ResidentGuard::Notice(size_t bytes) {
  if (allowance_bytes_ == kNoMemoryLimit) return;
  if (noticed_bytes_.fetch_add(bytes, std::memory_order_relaxed) + bytes < kMeasureEveryBytes) return;
  noticed_bytes_ = 0;
  surplus_bytes_ = Measure();
}

void ResidentGuard::Trim(size_t most_bytes) {
  const std::lock_guard lock(trimming_);
  if (surplus_bytes_ == 0) return;
  const Clock::time_point start = Clock::now();
  DropSpareMemory();
  malloc_trim(0);
  // 4096 stands for every arena.
  if (duckdb_je_mallctl != nullptr) duckdb_je_mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
  surplus_bytes_ = std::min(Measure(), most_bytes);
  const Clock::time_point end = Clock::now();
  rested_at_ = end + kRestFactor * (end - start);
}

size_t ResidentGuard::Measure() const {
  // Memory that comes or goes during the reading is in one of the two counts.
  const size_t charged_before = charged_.used();
  const size_t resident = ResidentBytes();
  return Room(Room(resident, allowance_bytes_), std::max(charged_before, charged_.used()));
}

}  // namespace bulkhead
