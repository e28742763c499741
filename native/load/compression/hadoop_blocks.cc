// Hadoop's framing: the length of a run of text, then the blocks that make it up, each after its own length.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "common/duckdb_codecs.h"
#include "load/compression/decoder.h"
#include "load/load_limits.h"

namespace bulkhead::load {
namespace {

// No byte of LZ4 or snappy stands for more.
constexpr size_t kMaxExpansion = 255;

// Gives the bytes written, or nothing if the block is damaged.
using DecodeBlock = std::optional<size_t> (*)(std::string_view block, std::span<char> out);

std::optional<size_t> DecodeLz4(std::string_view block, std::span<char> out) {
  const int size = duckdb_lz4::LZ4_decompress_safe(block.data(), out.data(), block.size(), out.size());
  return size < 0 ? std::nullopt : std::optional<size_t>(size);
}

class HadoopDecoder final : public BlockDecoder {
 public:
  HadoopDecoder(StoredBytesPtr bytes, const char* codec, DecodeBlock decode)
      : BlockDecoder(std::move(bytes), codec), decode_(decode) {}

 private:
  std::optional<std::string_view> NextBlock() override {
    if (left_in_run_ == 0) {
      if (input().Peek(1).empty()) return std::nullopt;
      left_in_run_ = TakeLength();
      return "";
    }
    const size_t stored_size = TakeLength();
    if (stored_size > kMaxCompressedBlockBytes) Fail("not in Hadoop's blocks, or has one that is too large");
    const size_t room = std::min({left_in_run_, stored_size * kMaxExpansion, kMaxCompressedBlockBytes});
    const std::string_view stored = Take(stored_size);
    if (output_.size() < room) output_ = Buffer(input().context().memory(), room);
    const std::optional<size_t> size = room == 0 ? std::nullopt : decode_(stored, {output_.as<char>(), room});
    if (!size) Fail(room == kMaxCompressedBlockBytes ? "damaged, or has a block that is too large" : "damaged");
    left_in_run_ -= *size;
    return std::string_view(output_.as<char>(), *size);
  }

  size_t TakeLength() {
    size_t length = 0;
    for (const char byte : Take(4)) length = length << 8 | static_cast<uint8_t>(byte);
    return length;
  }

  DecodeBlock decode_;
  size_t left_in_run_ = 0;
  Buffer output_;
};

}  // namespace

// A length, then elements that each hold text or repeat some that came before.
std::optional<size_t> DecodeSnappy(std::string_view block, std::span<char> out) {
  bool cut_short = false;
  const auto take = [&](size_t bytes) {
    size_t number = 0;
    cut_short |= bytes > block.size();
    block.remove_prefix(block.copy(reinterpret_cast<char*>(&number), bytes));
    return number;
  };
  size_t expected = 0;
  for (size_t shift = 0, byte = 0x80; byte >= 0x80 && shift < 32; shift += 7) {
    byte = take(1);
    expected |= (byte & 0x7F) << shift;
  }
  size_t size = 0;
  while (!block.empty()) {
    const size_t tag = take(1);
    const size_t kind = tag & 3;
    size_t length = kind == 1 ? (tag >> 2 & 7) + 4 : (tag >> 2) + 1;
    if (kind == 0 && length > 60) length = take(length - 60) + 1;
    if (length > out.size() - size) return std::nullopt;
    char* next = out.data() + size;
    if (kind == 0) {
      if (length > block.size()) return std::nullopt;
      block.remove_prefix(block.copy(next, length));
    } else {
      const size_t distance = kind == 1 ? (tag >> 5 << 8) | take(1) : take(kind == 2 ? 2 : 4);
      if (distance == 0 || distance > size) return std::nullopt;
      // A repeat may run into its own output.
      for (size_t at = 0; at < length; at += distance)
        std::memcpy(next + at, next - distance, std::min(distance, length - at));
    }
    size += length;
  }
  return size == expected && !cut_short ? std::optional(size) : std::nullopt;
}

std::unique_ptr<ByteSource> NewLz4BlockDecoder(StoredBytesPtr input) {
  return std::make_unique<HadoopDecoder>(std::move(input), "LZ4", DecodeLz4);
}

std::unique_ptr<ByteSource> NewSnappyBlockDecoder(StoredBytesPtr input) {
  return std::make_unique<HadoopDecoder>(std::move(input), "snappy", DecodeSnappy);
}

}  // namespace bulkhead::load
