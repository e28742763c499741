#pragma once

#include <cstddef>

// Large allocations, recycled. Fresh pages cost a fault each, which for a big GROUP BY is more than its hashing.
// What is kept is charged to no account, so it is bounded and can be dropped. Safe from any thread.
namespace bulkhead {

// Null when the system refuses.
void* TakeMemory(size_t bytes, bool zeroed);
// With the size that it was taken with.
void GiveBackMemory(void* memory, size_t bytes) noexcept;

// Nothing is kept until this is called.
void SetSpareMemoryLimit(size_t bytes);
void DropSpareMemory();

}  // namespace bulkhead
