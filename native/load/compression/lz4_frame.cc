#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <utility>

#include "common/duckdb_codecs.h"
#include "load/compression/decoder.h"

namespace bulkhead::load {
namespace {

using namespace duckdb_zstd;

constexpr uint32_t kMagic = 0x184D2204;
// With any last four bits.
constexpr uint32_t kSkippableMagic = 0x184D2A50;
constexpr uint32_t kUncompressedBlock = 0x80000000;
// How far back a block may refer, into those before it.
constexpr size_t kHistoryBytes = size_t{64} << 10;

// The bits of a frame's first byte.
constexpr uint8_t kVersionBits = 0xC0;
constexpr uint8_t kVersionOne = 0x40;
constexpr uint8_t kIndependentBlocks = 0x20;
constexpr uint8_t kBlockChecksums = 0x10;
constexpr uint8_t kContentSize = 0x08;
constexpr uint8_t kContentChecksum = 0x04;
constexpr uint8_t kDictionary = 0x01;

class Lz4FrameDecoder final : public BlockDecoder {
 public:
  explicit Lz4FrameDecoder(StoredBytesPtr bytes) : BlockDecoder(std::move(bytes), "LZ4") {
    if (!checksum_) throw std::bad_alloc();
  }

 private:
  std::optional<std::string_view> NextBlock() override {
    if (!in_frame_) {
      if (input().Peek(1).empty()) return std::nullopt;
      StartFrame();
    } else if (const uint32_t header = TakeWord(); header != 0) {
      return Decode(header);
    } else {
      if (Has(kContentChecksum) && TakeWord() != XXH32_digest(checksum_.get())) Fail();
      in_frame_ = false;
    }
    return "";
  }

  [[nodiscard]] bool Has(uint8_t flag) const { return (flags_ & flag) != 0; }

  uint32_t TakeWord() {
    uint32_t word = 0;
    std::memcpy(&word, Take(sizeof word).data(), sizeof word);
    return word;
  }

  void StartFrame() {
    const uint32_t magic = TakeWord();
    if (magic >> 4 == kSkippableMagic >> 4) {
      for (size_t left = TakeWord(); left > 0;) left -= Take(std::min(left, kHistoryBytes)).size();
      return;
    }
    if (magic != kMagic) Fail();
    std::string descriptor(Take(2));
    flags_ = descriptor[0];
    const int size_code = descriptor[1] >> 4 & 7;
    if (Has(kDictionary)) Fail("compressed with a dictionary");
    if (Has(kContentSize)) descriptor += Take(sizeof(uint64_t));
    const auto check = static_cast<char>(XXH32(descriptor.data(), descriptor.size(), 0) >> 8);
    if ((flags_ & kVersionBits) != kVersionOne || size_code < 4 || Take(1)[0] != check) Fail();

    block_bytes_ = size_t{1} << (8 + 2 * size_code);
    if (output_.size() < kHistoryBytes + block_bytes_) {
      output_ = Buffer(input().context().memory(), kHistoryBytes + block_bytes_);
    }
    written_ = 0;
    XXH32_reset(checksum_.get(), 0);
    in_frame_ = true;
  }

  std::string_view Decode(uint32_t header) {
    const size_t stored_size = header & ~kUncompressedBlock;
    if (stored_size > block_bytes_) Fail();
    const size_t history = Has(kIndependentBlocks) ? 0 : std::min(written_, kHistoryBytes);
    char* start = output_.as<char>();
    std::memmove(start, start + written_ - history, history);
    char* block = start + history;

    const std::string_view stored = Take(stored_size);
    const uint32_t expected = Has(kBlockChecksums) ? XXH32(stored.data(), stored.size(), 0) : 0;
    const int size = (header & kUncompressedBlock) != 0
                         ? static_cast<int>(stored.copy(block, stored_size))
                         : duckdb_lz4::LZ4_decompress_safe_usingDict(stored.data(), block, stored_size, block_bytes_,
                                                                     start, history);
    if (size < 0 || (Has(kBlockChecksums) && TakeWord() != expected)) Fail();
    if (Has(kContentChecksum)) XXH32_update(checksum_.get(), block, size);
    written_ = history + size;
    return {block, static_cast<size_t>(size)};
  }

  std::unique_ptr<XXH32_state_s, decltype(&XXH32_freeState)> checksum_{XXH32_createState(), XXH32_freeState};
  bool in_frame_ = false;
  uint8_t flags_ = 0;
  size_t block_bytes_ = 0;
  // The latest block, after what it could refer to.
  Buffer output_;
  size_t written_ = 0;
};

}  // namespace

std::unique_ptr<ByteSource> NewLz4FrameDecoder(StoredBytesPtr input) {
  return std::make_unique<Lz4FrameDecoder>(std::move(input));
}

}  // namespace bulkhead::load
