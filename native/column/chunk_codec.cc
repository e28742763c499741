// The serialized form of a chunk; docs/architecture.md describes it.
#include <algorithm>
#include <vector>

#include "column/block.h"
#include "column/chunk.h"
#include "column/lanes.h"
#include "common/error.h"
#include "common/hash.h"
#include "common/limits.h"
#include "common/simd.h"

namespace bulkhead {
namespace {

constexpr uint32_t kMagic = 0x4b4c4842;  // "BHLK"
constexpr uint8_t kFormatVersion = 1;

struct ChunkHeader {
  uint32_t magic = kMagic;
  uint8_t version = kFormatVersion;
  Type type;
  uint64_t blocks = 0;
};
static_assert(sizeof(ChunkHeader) == 16, "it has no padding");

void Require(bool holds, const char* fault) {
  if (!holds) throw Error(ErrorKind::kBadData, std::string("Damaged column block: ") + fault);
}

template <class T>
std::span<uint8_t> BytesOf(T& value) {
  return {reinterpret_cast<uint8_t*>(&value), sizeof value};
}

std::span<StringRef> DictionaryOf(const Block& block) {
  if (block.coding.table == nullptr) return {};
  return {reinterpret_cast<StringRef*>(block.storage.data() + block.layout.extra_offset), block.coding.domain};
}

// Checked before any memory is set aside for the block.
void CheckHeader(Type type, const BlockHeader& header, size_t available_bytes) {
  Require(header.rows > 0 && header.rows <= kBlockRows && header.has_nulls <= 1, "bad row count");
  Require(header.heap_bytes <= available_bytes && BlockLayout(type, header).total_bytes <= available_bytes,
          "cut short");
  if (type.is_string()) {
    Require(header.domain > 0 && header.domain <= header.rows, "bad dictionary size");
  } else if (type.is_real()) {
    Require(header.domain == 0, "bad encoding");
  } else {
    Require(!header.range.empty() && RangeOf(type).Contains(header.range), "bad bounds");
    if (header.domain == 0) return;
    Require(LaneFor(header.range) != Lane::kI128 && header.step > 0 && header.domain <= Coding::kMaxDomain &&
                header.domain == header.range.width() / header.step + 1 + header.has_nulls,
            "bad offsets");
  }
}

template <class T>
T Largest(const T* values, size_t count) {
  return Fold(
      count, T{0}, [](T largest, T value) { return value > largest ? value : largest; }, values);
}

// The kernels index memory by codes and bounds, so these are checked even though the checksum matched.
void CheckRows(Type type, const Block& block) {
  const uint32_t rows = block.header.rows;
  if (block.coding.domain > 0) {
    WithCodeBytes(block.coding.code_bytes, [&]<class Code>(Code) {
      Require(Largest(block.storage.as<Code>(), rows) < block.coding.domain, "code out of range");
    });
    return;
  }
  Require(block.valid == nullptr || Largest(block.valid, rows) <= 1, "bad validity");
  Require(type.is_real() || block.range.Contains(MeasureRange(block.lane, block.data, rows)), "value out of bounds");
}

// The strings lie one after another in the order of the dictionary, so their addresses need not be stored.
void RestoreAddresses(const Block& block) {
  size_t offset = block.layout.heap_offset;
  for (StringRef& text : DictionaryOf(block)) {
    if (text.is_inline()) continue;
    Require(text.size() <= block.layout.total_bytes - offset, "string out of bounds");
    text.SetAddress(reinterpret_cast<uintptr_t>(block.storage.data() + offset));
    offset += text.size();
  }
}

}  // namespace

size_t SerializedBytes(const Chunk& chunk) {
  return sizeof(ChunkHeader) + chunk.blocks.size() * sizeof(BlockHeader) + chunk.memory_bytes + sizeof(uint64_t);
}

void SerializeChunk(const Chunk& chunk, const std::function<void(std::span<const uint8_t>)>& write, uint64_t seed) {
  uint64_t checksum = kHashSeed ^ seed;
  const auto put = [&](std::span<const uint8_t> bytes) {
    if (bytes.empty()) return;
    checksum = HashBytes(bytes.data(), bytes.size(), checksum);
    write(bytes);
  };
  ChunkHeader chunk_header{.type = chunk.type, .blocks = chunk.blocks.size()};
  put(BytesOf(chunk_header));
  for (const auto& block : chunk.blocks) {
    BlockHeader header = block->header;
    put(BytesOf(header));
    const std::span<const uint8_t> storage(block->storage.data(), block->storage.size());
    const BlockLayout& layout = block->layout;
    put(storage.first(layout.extra_offset));
    const size_t extra_bytes = layout.heap_offset - layout.extra_offset;
    if (chunk.type.is_string()) {
      const std::span<StringRef> dictionary = DictionaryOf(*block);
      std::vector<StringRef> portable(dictionary.begin(), dictionary.end());
      for (StringRef& text : portable) {
        if (!text.is_inline()) text.SetAddress(0);
      }
      put({reinterpret_cast<const uint8_t*>(portable.data()), extra_bytes});
    } else {
      put(storage.subspan(layout.extra_offset, extra_bytes));
    }
    put(storage.subspan(layout.heap_offset));
  }
  write(BytesOf(checksum));
}

ChunkPtr DeserializeChunk(Type type, size_t available_bytes, const std::function<void(std::span<uint8_t>)>& read,
                          const MemoryAccountPtr& owner, uint64_t seed) {
  uint64_t checksum = kHashSeed ^ seed;
  const auto take = [&](std::span<uint8_t> bytes) {
    if (bytes.empty()) return;
    Require(bytes.size() <= available_bytes, "cut short");
    available_bytes -= bytes.size();
    read(bytes);
    checksum = HashBytes(bytes.data(), bytes.size(), checksum);
  };
  ChunkHeader chunk_header;
  take(BytesOf(chunk_header));
  Require(chunk_header.magic == kMagic && chunk_header.version == kFormatVersion, "unknown format");
  Require(chunk_header.type == type, "of another type");

  auto chunk = std::make_shared<Chunk>();
  chunk->type = type;
  for (uint64_t index = 0; index < chunk_header.blocks; ++index) {
    BlockHeader header;
    take(BytesOf(header));
    CheckHeader(type, header, available_bytes);
    auto block = std::make_shared<Block>(type, header, owner);
    const std::span<uint8_t> storage(block->storage.data(), block->storage.size());
    const BlockLayout& layout = block->layout;
    take(storage.first(layout.extra_offset));
    take(storage.subspan(layout.extra_offset, layout.heap_offset - layout.extra_offset));
    take(storage.subspan(layout.heap_offset));
    CheckRows(type, *block);
    RestoreAddresses(*block);
    chunk->Add(std::move(block));
  }
  const uint64_t expected = checksum;
  uint64_t stored = 0;
  take(BytesOf(stored));
  Require(stored == expected, "wrong checksum");
  return chunk;
}

}  // namespace bulkhead
