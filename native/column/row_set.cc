#include "column/row_set.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <vector>

#include "column/block.h"
#include "common/error.h"
#include "common/hash.h"
#include "common/limits.h"

namespace bulkhead {
namespace {

constexpr Type kBigInt{.kind = TypeKind::kBigInt};
constexpr uint32_t kWordBits = 32;
static_assert(kBlockRows == 1U << kRowPositionBits, "a table's row group is at most one block of numbers");

ChunkPtr ChunkOf(std::shared_ptr<const Block> block) {
  auto chunk = std::make_shared<Chunk>();
  chunk->type = kBigInt;
  chunk->Add(std::move(block));
  return chunk;
}

void RequireFit(bool holds) {
  if (!holds) throw Error(ErrorKind::kBadData, "A row group's deleted rows do not fit it");
}

std::shared_ptr<Block> AllLive(uint64_t rows, const MemoryAccountPtr& owner) {
  RequireFit(rows <= INT32_MAX);
  BlockHeader header;
  header.rows = static_cast<uint32_t>((rows + 63) / 64 + 2);
  auto block = std::make_shared<Block>(kBigInt, header, owner);
  std::fill_n(block->storage.as<uint64_t>(), header.rows, UINT64_MAX);
  return block;
}

template <class Code>
const void* CountingCodes() {
  static const auto kCodes = [] {
    std::vector<Code> codes(std::min<uint64_t>(kBlockRows, uint64_t{1} << (8 * sizeof(Code))));
    std::iota(codes.begin(), codes.end(), Code{0});
    return codes;
  }();
  return kCodes.data();
}

}  // namespace

std::string EncodeRowSet(std::span<const uint32_t> bitmap) {
  while (!bitmap.empty() && bitmap.back() == 0) bitmap = bitmap.first(bitmap.size() - 1);
  uint32_t count = 0;
  for (const uint32_t word : bitmap) count += std::popcount(word);
  std::vector<uint32_t> words{count};
  if (bitmap.size() < count) {
    words.insert(words.end(), bitmap.begin(), bitmap.end());
  } else {
    for (uint32_t index = 0; index < bitmap.size(); ++index) {
      for (uint32_t word = bitmap[index]; word != 0; word &= word - 1)
        words.push_back(index * kWordBits + std::countr_zero(word));
    }
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

ChunkPtr LiveBitsOf(std::span<const uint8_t> deleted, uint64_t rows, const MemoryAccountPtr& owner) {
  RequireFit(!deleted.empty() && deleted.size() % sizeof(uint32_t) == 0);
  const auto word_at = [&](size_t index) { return LoadUnaligned<uint32_t>(&deleted[index * sizeof(uint32_t)]); };
  const size_t length = deleted.size() / sizeof(uint32_t) - 1;
  const bool is_list = length == word_at(0);
  RequireFit(is_list || length <= (rows + kWordBits - 1) / kWordBits);

  const std::shared_ptr<Block> block = AllLive(rows, owner);
  auto* live = block->storage.as<uint32_t>();
  for (size_t index = 0; index < length; ++index) {
    const uint32_t word = word_at(1 + index);
    if (is_list) {
      RequireFit(word < rows);
      live[word / kWordBits] &= ~(1U << (word % kWordBits));
    } else {
      live[index] = ~word;
    }
  }
  return ChunkOf(block);
}

std::vector<uint32_t> PositionsIn(std::span<const uint8_t> bytes, uint64_t rows) {
  RequireFit(bytes.size() % sizeof(uint32_t) == 0);
  std::vector<uint32_t> positions(bytes.size() / sizeof(uint32_t));
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(positions.data()));
  RequireFit(std::ranges::is_sorted(positions) && (positions.empty() || positions.back() < rows));
  return positions;
}

ChunkPtr LiveBitsWithout(const Chunk* live, std::span<const uint32_t> positions, uint64_t rows,
                         const MemoryAccountPtr& owner) {
  const std::shared_ptr<Block> block = AllLive(rows, owner);
  auto* words = block->storage.as<uint32_t>();
  if (live != nullptr) std::memcpy(words, live->blocks[0]->data, sizeof(uint64_t) * block->header.rows);
  for (const uint32_t position : positions) words[position / kWordBits] &= ~(1U << (position % kWordBits));
  return ChunkOf(block);
}

ChunkPtr RowIdsFrom(int64_t first, uint64_t rows, const MemoryAccountPtr& owner) {
  if (rows > kBlockRows) throw Error(ErrorKind::kBadData, "A row group has too many rows for them to have ids");
  BlockHeader header;
  header.range = {first, Int128{first} + rows - 1};
  header.rows = 1;
  header.domain = static_cast<uint32_t>(rows);
  auto block = std::make_shared<Block>(kBigInt, header, owner);
  block->header.rows = header.domain;
  if (block->coding.code_bytes == 1) block->data = CountingCodes<uint8_t>();
  if (block->coding.code_bytes == 2) block->data = CountingCodes<uint16_t>();
  if (block->coding.code_bytes == 4) block->data = CountingCodes<uint32_t>();
  return ChunkOf(std::move(block));
}

}  // namespace bulkhead
