#pragma once

#include <cstddef>
#include <cstdint>

#include "column/type.h"
#include "column/value_text.h"

// One value of a row in MySQL's text or binary protocol.
namespace bulkhead::mysql {

// src/fe/mysql/rows.ts explains the padding.
enum class Protocol : uint8_t { kText, kPaddedText, kBinary };

// The most that a cell takes, not counting a string's own bytes.
inline constexpr size_t kMaxCellBytes = 1 + kMaxValueTextBytes;

// Writes `values[row]`, which is not NULL, and returns the end of what it wrote.
using CellWriter = char* (*)(char* out, const void* values, uint32_t row, uint32_t scale);

// Binary cells match the field types of src/fe/mysql/replies.ts.
CellWriter CellWriterFor(Type type, Protocol protocol);
// The text alone, with no length before it. Not for strings.
CellWriter TextWriterFor(Type type);

}  // namespace bulkhead::mysql
