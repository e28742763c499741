#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "column/block_encoder.h"
#include "column/lanes.h"
#include "column/string_arena.h"
#include "common/simd.h"
#include "memory/array.h"

namespace bulkhead {
namespace {

bool IsAscii(const StringRef& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  return Fold(
             text.size(), uint8_t{0}, [](uint8_t seen, uint8_t byte) { return seen | byte; }, bytes) < 0x80;
}

class StringEncoder final : public StringBlockEncoder {
 public:
  StringEncoder(Type type, uint32_t max_rows, size_t max_bytes, const MemoryAccountPtr& scratch)
      : type_(type),
        max_rows_(max_rows),
        max_bytes_(max_bytes),
        scratch_(scratch),
        codes_(scratch),
        entries_(scratch),
        slots_(scratch),
        known_(scratch),
        arena_(scratch) {
    slots_.Assign(kFirstSlots, {});
  }

  uint32_t Append(FlatColumn column, Lane /*lane*/, uint32_t rows) override {
    rows = std::min(rows, max_rows_ - this->rows());
    const auto* strings = ValuesOf<StringRef>(column);
    uint32_t* codes = codes_.Extend(rows);
    uint32_t taken = 0;
    std::array<uint32_t, kGroupRows> hashes{};
    const auto is_null = [&](uint32_t row) { return column.valid != nullptr && column.valid[row] == 0; };
    while (taken < rows && heap_bytes_ < max_bytes_) {
      const uint32_t count = std::min(kGroupRows, rows - taken);
      for (uint32_t i = 0; i < count; ++i) {
        hashes[i] = is_null(taken + i) ? 0 : static_cast<uint32_t>(strings[taken + i].Hash());
      }
      if (entries_.size() > kCachedEntries) Prefetch(std::span(hashes).first(count));
      for (uint32_t i = 0; i < count && heap_bytes_ < max_bytes_; ++i, ++taken) {
        has_nulls_ |= is_null(taken);
        codes[taken] = is_null(taken) ? kNullCode : CodeOf(strings[taken], hashes[i]);
      }
    }
    codes_.Resize(codes_.size() - (rows - taken));
    return taken;
  }

  uint32_t AppendCoded(std::span<const StringRef> strings, const uint32_t* positions, const uint8_t* valid,
                       uint32_t rows) override {
    rows = std::min(rows, max_rows_ - this->rows());
    if (known_.size() != strings.size()) known_.Assign(strings.size(), kNullCode);
    uint32_t* codes = codes_.Extend(rows);
    uint32_t taken = 0;
    for (; taken < rows && heap_bytes_ < max_bytes_; ++taken) {
      if (valid != nullptr && valid[taken] == 0) {
        has_nulls_ = true;
        codes[taken] = kNullCode;
        continue;
      }
      const StringRef& text = strings[positions[taken]];
      uint32_t& code = known_[positions[taken]];
      if (code == kNullCode) code = CodeOf(text, static_cast<uint32_t>(text.Hash()));
      codes[taken] = code;
    }
    codes_.Resize(codes_.size() - (rows - taken));
    return taken;
  }

  [[nodiscard]] uint32_t rows() const override { return static_cast<uint32_t>(codes_.size()); }
  [[nodiscard]] size_t bytes() const override {
    return codes_.size() * sizeof(uint32_t) + entries_.size() * sizeof(StringRef) + heap_bytes_;
  }

  std::shared_ptr<const Block> Finish(const MemoryAccountPtr& owner) override {
    if (has_nulls_) *entries_.Extend(1) = StringRef();
    BlockHeader header;
    header.rows = rows();
    header.domain = static_cast<uint32_t>(entries_.size());
    header.has_nulls = has_nulls_ ? 1 : 0;
    header.heap_bytes = heap_bytes_;
    header.is_ascii = std::ranges::all_of(entries_, IsAscii) ? 1 : 0;
    auto block = std::make_shared<Block>(type_, header, owner);
    WithCodeBytes(block->coding.code_bytes, [&]<class Code>(Code) {
      const auto narrow = [last = header.domain - 1](uint32_t code) { return code < last ? code : last; };
      Map(header.rows, block->storage.as<Code>(), narrow, codes_.data());
    });
    WriteDictionary(*block);

    codes_.Resize(0);
    entries_.Resize(0);
    known_.Resize(0);
    slots_.Assign(slots_.size(), {});
    arena_.Clear();
    heap_bytes_ = 0;
    has_nulls_ = false;
    return block;
  }

 private:
  static constexpr uint32_t kNullCode = ~0U;
  static constexpr size_t kFirstSlots = 256;
  static constexpr uint32_t kGroupRows = 64;
  // A dictionary this small stays in the CPU's caches.
  static constexpr size_t kCachedEntries = 2048;

  struct Slot {
    uint32_t hash = 0;
    uint32_t code = kNullCode;
  };

  // A lookup misses the cache on its slot, its entry and its text in turn. This overlaps those of a group of rows.
  // Unless it is inlined early, GCC takes it for having no effect and drops the call.
  [[gnu::always_inline]] void Prefetch(std::span<const uint32_t> hashes) const {
    const size_t mask = slots_.size() - 1;
    for (const uint32_t hash : hashes) __builtin_prefetch(&slots_[hash & mask]);
    std::array<const StringRef*, kGroupRows> likely{};
    size_t count = 0;
    for (const uint32_t hash : hashes) {
      const Slot slot = slots_[hash & mask];
      likely[count] = entries_.data() + std::min<size_t>(slot.code, entries_.size() - 1);
      __builtin_prefetch(likely[count]);
      count += slot.hash == hash ? 1 : 0;
    }
    for (const StringRef* entry : std::span(likely).first(count)) __builtin_prefetch(entry->data());
  }

  uint32_t CodeOf(const StringRef& text, uint32_t hash) {
    const size_t mask = slots_.size() - 1;
    size_t at = hash & mask;
    for (; slots_[at].code != kNullCode; at = (at + 1) & mask) {
      if (slots_[at].hash == hash && entries_[slots_[at].code] == text) return slots_[at].code;
    }
    const auto code = static_cast<uint32_t>(entries_.size());
    slots_[at] = {hash, code};
    *entries_.Extend(1) = arena_.Copy(text);
    if (!text.is_inline()) heap_bytes_ += text.size();
    if (entries_.size() * 2 > slots_.size()) Grow();
    return code;
  }

  void Grow() {
    Array<Slot> larger(scratch_);
    larger.Assign(slots_.size() * 4, {});
    const size_t mask = larger.size() - 1;
    for (const Slot slot : slots_) {
      if (slot.code == kNullCode) continue;
      size_t at = slot.hash & mask;
      while (larger[at].code != kNullCode) at = (at + 1) & mask;
      larger[at] = slot;
    }
    slots_ = std::move(larger);
  }

  void WriteDictionary(Block& block) const {
    auto* entry = reinterpret_cast<StringRef*>(block.storage.data() + block.layout.extra_offset);
    uint8_t* heap = block.storage.data() + block.layout.heap_offset;
    for (StringRef text : entries_) {
      if (!text.is_inline()) {
        text.SetAddress(reinterpret_cast<uintptr_t>(std::memcpy(heap, text.data(), text.size())));
        heap += text.size();
      }
      *entry++ = text;
    }
  }

  Type type_;
  uint32_t max_rows_;
  size_t max_bytes_;
  MemoryAccountPtr scratch_;
  Array<uint32_t> codes_;
  Array<StringRef> entries_;
  Array<Slot> slots_;
  // The code of each of AppendCoded's strings, once a row of this block has had it.
  Array<uint32_t> known_;
  StringArena arena_;
  size_t heap_bytes_ = 0;
  bool has_nulls_ = false;
};

}  // namespace

std::unique_ptr<StringBlockEncoder> NewStringEncoder(Type type, uint32_t max_rows, size_t max_bytes,
                                                     const MemoryAccountPtr& scratch) {
  return std::make_unique<StringEncoder>(type, max_rows, max_bytes, scratch);
}

}  // namespace bulkhead
