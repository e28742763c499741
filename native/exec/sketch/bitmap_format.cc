#include "exec/sketch/bitmap_format.h"

#include <string>

#include "common/error.h"
#include "common/simd.h"

namespace bulkhead::bitmap {
namespace {

// From the Roaring format's specification.
constexpr uint32_t kPlainCookie = 12346;
constexpr uint32_t kRunsCookie = 12347;
constexpr uint32_t kLeastChunksWithOffsets = 4;

constexpr size_t kChunkHeaderBytes = 8;
constexpr size_t kPartHeaderBytes = 12;
// The form, and the number of parts.
constexpr size_t kMostLeadingBytes = 6;

size_t BytesOf(uint32_t count) { return count > kMostListed ? sizeof(Words) : count * sizeof(uint16_t); }

template <class T>
char* Put(char* out, T value) {
  StoreUnaligned(out, value);
  return out + sizeof value;
}

}  // namespace

void ThrowDamaged() { throw Error(ErrorKind::kBadData, "A BITMAP's bytes are damaged"); }

bool Chunk::Contains(uint16_t low) const {
  if (is_bits) return (Word(low / 64) >> (low % 64) & 1) != 0;
  size_t first = 0;
  for (size_t size = count; size > 1; size -= size / 2) first += Listed(first + size / 2) <= low ? size / 2 : 0;
  return Listed(first) == low;
}

void Chunk::SetIn(uint64_t* __restrict words) const {
  const Chunk own = *this;
  if (is_bits) {
    return Vectorized([=] {
      BULKHEAD_INDEPENDENT_ITERATIONS
      for (size_t index = 0; index < kChunkWords; ++index) words[index] |= own.Word(index);
    });
  }
  // Neighbours often share a word, and would wait for each other. So four quarters go at once.
  const auto set = [=](size_t index) { words[own.Listed(index) / 64] |= uint64_t{1} << (own.Listed(index) % 64); };
  const size_t quarter = count / 4;
  for (size_t index = 0; index < quarter; ++index) {
    for (size_t part = 0; part < 4; ++part) set(part * quarter + index);
  }
  for (size_t index = 4 * quarter; index < own.count; ++index) set(index);
}

uint32_t CountBits(const void* words) {
  const Chunk chunk{.data = static_cast<const char*>(words)};
  return Vectorized([=] {
    uint32_t count = 0;
    for (size_t index = 0; index < kChunkWords; ++index) count += std::popcount(chunk.Word(index));
    return count;
  });
}

Reader::Reader(std::string_view bytes) : rest_(bytes), form_(static_cast<Form>(*Take(1))) {
  if (form_ > kWide) ThrowDamaged();
  parts_left_ = form_ == kEmpty || form_ == kWide ? 0 : 1;
  for (int shift = 0; form_ == kWide; shift += 7) {
    const auto byte = static_cast<uint8_t>(*Take(1));
    if (shift > 28) ThrowDamaged();
    parts_left_ |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
}

const char* Reader::Take(size_t size) {
  if (size > rest_.size()) ThrowDamaged();
  return std::exchange(rest_, {rest_.data() + size, rest_.size() - size}).data();
}

void Reader::StartPart() {
  if (form_ == kWide) part_key_ = uint64_t{LoadUnaligned<uint32_t>(Take(4))} << 16;
  const auto cookie = LoadUnaligned<uint32_t>(Take(4));
  const bool has_runs = (cookie & 0xFFFF) == kRunsCookie;
  if (!has_runs && cookie != kPlainCookie) ThrowDamaged();
  index_ = 0;
  count_ = has_runs ? (cookie >> 16) + 1 : LoadUnaligned<uint32_t>(Take(4));
  run_flags_ = has_runs ? Take((count_ + 7) / 8) : nullptr;
  headers_ = Take(size_t{count_} * 4);
  if (!has_runs || count_ >= kLeastChunksWithOffsets) Take(size_t{count_} * 4);
}

void Reader::ExpandRuns() {
  expanded_.fill(0);
  uint32_t end = 0;
  for (auto runs = LoadUnaligned<uint16_t>(Take(2)); runs > 0; --runs) {
    uint32_t at = LoadUnaligned<uint16_t>(Take(2));
    if (at < end) ThrowDamaged();
    end = at + LoadUnaligned<uint16_t>(Take(2)) + 1;
    if (end > kChunkWords * 64) ThrowDamaged();
    for (; at < end; at = (at | 63) + 1)
      expanded_[at / 64] |= ~uint64_t{0} >> (64 - std::min(end - at, 64U)) << (at % 64);
  }
}

bool Reader::Next(Chunk& chunk) {
  while (index_ == count_) {
    if (parts_left_ == 0) {
      if (!rest_.empty()) ThrowDamaged();
      return false;
    }
    --parts_left_;
    if (form_ == kOneNarrow || form_ == kOneWide) {
      const char* value = Take(form_ == kOneWide ? 8 : 4);
      chunk = {(form_ == kOneWide ? LoadUnaligned<uint64_t>(value) : LoadUnaligned<uint32_t>(value)) >> 16, 1, false,
               value};
      return true;
    }
    StartPart();
  }
  const auto header = LoadUnaligned<uint32_t>(headers_ + size_t{4} * index_);
  chunk.key = part_key_ | (header & 0xFFFF);
  chunk.count = (header >> 16) + 1;
  if (chunk.key < std::exchange(least_key_, chunk.key + 1)) ThrowDamaged();
  const bool is_runs = run_flags_ != nullptr && (run_flags_[index_ / 8] >> (index_ % 8) & 1) != 0;
  if (is_runs) ExpandRuns();
  chunk.is_bits = is_runs || chunk.count > kMostListed;
  chunk.data = is_runs ? reinterpret_cast<const char*>(expanded_.data()) : Take(BytesOf(chunk.count));
  ++index_;
  return true;
}

char* Writer::StartChunk(uint64_t key, uint32_t count) {
  if (entries_.size() == 0 || entries_.end()[-1].key >> 16 != key >> 16) ++parts_;
  *entries_.Extend(1) = {key, count};
  if (MostBytes() + BytesOf(count) > kMaxBitmapBytes) {
    // The next row may still use it.
    entries_.Resize(0);
    contents_.Resize(0);
    parts_ = 0;
    throw Error(ErrorKind::kLimitExceeded, "A BITMAP can take at most " + std::to_string(kMaxBitmapBytes) + " bytes");
  }
  return contents_.Extend(BytesOf(count));
}

void Writer::AddListed(uint64_t key, std::span<const uint16_t> values) {
  if (!values.empty()) std::memcpy(StartChunk(key, values.size()), values.data(), values.size_bytes());
}

void Writer::AddBits(uint64_t key, const void* words) {
  const Chunk chunk{key, CountBits(words), true, static_cast<const char*>(words)};
  if (chunk.count == 0) return;
  char* out = StartChunk(key, chunk.count);
  if (chunk.count > kMostListed) {
    std::memcpy(out, words, sizeof(Words));
  } else {
    chunk.ForEach([&](uint16_t low) { out = Put(out, low); });
  }
}

void Writer::Add(const Chunk& chunk) {
  if (chunk.is_bits) return AddBits(chunk.key, chunk.data);
  std::memcpy(StartChunk(chunk.key, chunk.count), chunk.data, BytesOf(chunk.count));
}

size_t Writer::MostBytes() const {
  return kMostLeadingBytes + parts_ * kPartHeaderBytes + entries_.size() * kChunkHeaderBytes + contents_.size();
}

std::string_view Writer::WriteTo(char* start) {
  std::span<const Entry> rest(entries_.data(), entries_.size());
  const char* contents = contents_.data();
  size_t parts = std::exchange(parts_, 0);
  entries_.Resize(0);
  contents_.Resize(0);
  if (rest.empty()) return {start, Put(start, kEmpty)};
  if (rest.size() == 1 && rest[0].count == 1)
    return WriteSingle(rest[0].key << 16 | LoadUnaligned<uint16_t>(contents), start);
  const bool is_wide = rest.back().key > UINT16_MAX;
  char* out = Put(start, is_wide ? kWide : kNarrow);
  for (; is_wide && parts > 0; parts >>= 7) out = Put<uint8_t>(out, (parts & 0x7F) | (parts > 0x7F ? 0x80 : 0));
  while (!rest.empty()) {
    const auto high = static_cast<uint32_t>(rest[0].key >> 16);
    const std::span<const Entry> part(rest.begin(),
                                      std::ranges::find_if(rest, [=](Entry entry) { return entry.key >> 16 != high; }));
    rest = rest.subspan(part.size());
    if (is_wide) out = Put(out, high);
    out = Put<uint32_t>(Put(out, kPlainCookie), part.size());
    for (const Entry& entry : part) out = Put<uint16_t>(Put<uint16_t>(out, entry.key), entry.count - 1);
    size_t size = 0;
    for (const Entry& entry : part) {
      out = Put<uint32_t>(out, (part.size() + 1) * kChunkHeaderBytes + size);
      size += BytesOf(entry.count);
    }
    out = std::copy_n(std::exchange(contents, contents + size), size, out);
  }
  return {start, out};
}

}  // namespace bulkhead::bitmap
