// Hadoop's framing: the length of a run of text, then the blocks that make it up, each after its own length.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "common/duckdb_codecs.h"
#include "common/snappy.h"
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

std::unique_ptr<ByteSource> NewLz4BlockDecoder(StoredBytesPtr input) {
  return std::make_unique<HadoopDecoder>(std::move(input), "LZ4", DecodeLz4);
}

std::unique_ptr<ByteSource> NewSnappyBlockDecoder(StoredBytesPtr input) {
  return std::make_unique<HadoopDecoder>(std::move(input), "snappy", DecodeSnappy);
}

}  // namespace bulkhead::load
