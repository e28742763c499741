#pragma once

#include <cstddef>
#include <cstdint>

namespace bulkhead::load {

// Rows are sorted in memory, a run at a time. A run this size makes a file of tens of megabytes.
inline constexpr size_t kMaxRunBytes = size_t{64} << 20;
// Below this, a file's fixed costs outweigh the memory saved.
inline constexpr size_t kMinRunBytes = size_t{2} << 20;
// A cache miss fetches a whole column of a row group.
inline constexpr size_t kMaxRowGroupBytes = size_t{32} << 20;
// Enough bad rows to see what is wrong with a file.
inline constexpr size_t kMaxBadRowMessages = 10;
// Enough of a bad value to find it.
inline constexpr size_t kQuotedValueBytes = 80;
// A record is held whole. An unclosed quote would otherwise swallow the rest of the file.
inline constexpr size_t kMaxRecordBytes = size_t{100} << 20;
// Hadoop's compressed blocks are held whole. It writes 256 KiB by default.
inline constexpr size_t kMaxCompressedBlockBytes = size_t{64} << 20;
// The text from which S3() finds the keys and types of JSON. Every such statement pays for it, on one thread.
inline constexpr size_t kSampleBytes = size_t{4} << 20;
// As many as a table may have columns.
inline constexpr size_t kMaxTextFields = 4096;
// JSON is checked recursively.
inline constexpr uint32_t kMaxJsonDepth = 200;
// An origin is a file's position in its table, shifted by this, plus a line number.
inline constexpr uint32_t kOriginLineBits = 40;

}  // namespace bulkhead::load
