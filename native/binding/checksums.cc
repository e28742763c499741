#include "binding/checksums.h"

#include <zlib.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "binding/values.h"

namespace bulkhead::binding {
namespace {

// Well under a time slice.
constexpr size_t kStepBytes = size_t{256} << 10;

struct Extent {
  size_t offset = 0;
  size_t length = 0;
};

Extent ToExtent(Napi::Value range) { return {ToUint64(Field(range, "offset")), ToUint64(Field(range, "length"))}; }

struct ChunkCheck {
  Extent extent;
  std::optional<uint32_t> checksum;
  std::string message;
};

struct Malformed {};

// Reads one column chunk from its start. Throws Malformed at a step past its end.
class ChunkCursor {
 public:
  ChunkCursor(const cache::Bytes& file, Extent extent) : pieces_(file.pieces), left_(extent.offset + extent.length) {
    Skip(extent.offset);
  }

  [[nodiscard]] size_t left() const { return left_; }
  uint8_t Byte() { return Take(1).front(); }

  void Skip(size_t bytes) {
    while (bytes > 0) bytes -= Take(bytes).size();
  }

  uint32_t Checksum(size_t bytes, WorkContext& context) {
    uLong checksum = 0;
    while (bytes > 0) {
      context.Checkpoint();
      const auto step = Take(std::min(bytes, kStepBytes));
      checksum = crc32(checksum, step.data(), step.size());
      bytes -= step.size();
    }
    return checksum;
  }

 private:
  // At least one byte.
  std::span<const uint8_t> Take(size_t most) {
    for (; piece_.empty() && !pieces_.empty(); pieces_ = pieces_.subspan(1)) piece_ = pieces_.front();
    if (most > left_ || piece_.empty()) throw Malformed{};
    const auto taken = piece_.first(std::min(most, piece_.size()));
    piece_ = piece_.subspan(taken.size());
    left_ -= taken.size();
    return taken;
  }

  std::span<const std::span<const uint8_t>> pieces_;
  std::span<const uint8_t> piece_;
  size_t left_;
};

struct PageHeader {
  size_t body_bytes = 0;
  std::optional<uint32_t> checksum;
};

uint64_t ReadUnsigned(ChunkCursor& cursor) {
  uint64_t value = 0;
  for (uint32_t shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = cursor.Byte();
    value |= uint64_t{byte & 127U} << shift;
    if (byte < 128) return value;
  }
  throw Malformed{};
}

uint32_t ReadZigzag(ChunkCursor& cursor) {
  const uint64_t zigzag = ReadUnsigned(cursor);
  return static_cast<uint32_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

// In Thrift's compact protocol. A page's header has only booleans, integers, bytes and structures.
PageHeader ReadPageHeader(ChunkCursor& cursor, WorkContext& context) {
  enum Wire : uint8_t { kStop = 0, kTrue = 1, kFalse = 2, kI16 = 4, kI64 = 6, kBinary = 8, kStruct = 12 };
  constexpr uint32_t kBodyBytesField = 3;
  constexpr uint32_t kChecksumField = 4;
  PageHeader header;
  uint32_t field = 0;
  for (size_t depth = 1; depth > 0;) {
    context.Checkpoint();
    const uint8_t start = cursor.Byte();
    const uint8_t wire = start & 15U;
    if (start == kStop) {
      --depth;
      continue;
    }
    const uint32_t id = start >> 4 == 0 ? ReadZigzag(cursor) : field + (start >> 4);
    if (depth == 1) field = id;
    if (wire == kStruct) {
      ++depth;
    } else if (wire == kBinary) {
      cursor.Skip(ReadUnsigned(cursor));
    } else if (wire >= kI16 && wire <= kI64) {
      const uint32_t value = ReadZigzag(cursor);
      if (field == kBodyBytesField) header.body_bytes = value;
      if (field == kChecksumField) header.checksum = value;
    } else if (wire != kTrue && wire != kFalse) {
      throw Malformed{};
    }
  }
  return header;
}

bool PagesMatch(ChunkCursor& cursor, WorkContext& context) {
  bool has_checksums = false;
  try {
    while (cursor.left() > 0) {
      const PageHeader page = ReadPageHeader(cursor, context);
      has_checksums |= page.checksum.has_value();
      if (!page.checksum) {
        cursor.Skip(page.body_bytes);
      } else if (cursor.Checksum(page.body_bytes, context) != page.checksum) {
        return false;
      }
    }
  } catch (const Malformed&) {
    // Where there is nothing to check, the decoder is the judge.
    return !has_checksums;
  }
  return true;
}

}  // namespace

uint32_t Crc32(uint32_t checksum, std::span<const uint8_t> bytes) {
  return bytes.empty() ? checksum : crc32(checksum, bytes.data(), bytes.size());
}

std::function<void(const cache::Bytes&, WorkContext&)> ToVerifier(Napi::Value checks) {
  const auto to_check = [](Napi::Value item) {
    ChunkCheck check{ToExtent(item), std::nullopt, ToText(Field(item, "message"))};
    if (const Napi::Value checksum = Field(item, "checksum"); checksum.IsNumber()) check.checksum = ToUint32(checksum);
    return check;
  };
  return [checks = ToVector(checks, to_check)](const cache::Bytes& file, WorkContext& context) {
    for (const auto& [extent, checksum, message] : checks) {
      ChunkCursor cursor(file, extent);
      const bool is_whole =
          checksum ? cursor.Checksum(extent.length, context) == checksum : PagesMatch(cursor, context);
      if (!is_whole) throw Error(ErrorKind::kBadData, message);
    }
  };
}

}  // namespace bulkhead::binding
