#pragma once

#include "exec/aggregate/pacer.h"
#include "exec/sketch/bitmap_format.h"

// Operations on bitmaps as they are stored.
namespace bulkhead::bitmap {

enum class Operation : uint8_t { kAnd, kOr, kXor, kAndNot };

void Combine(Operation operation, std::string_view left, std::string_view right, Writer& out, Pacer& pacer);

uint64_t Count(std::string_view bytes, Pacer& pacer);
// The size of what Combine would make.
uint64_t CountCombined(Operation operation, std::string_view left, std::string_view right, Pacer& pacer);

}  // namespace bulkhead::bitmap
