#include "exec/aggregate/code_groups.h"

#include <algorithm>
#include <bit>

#include "common/simd.h"
#include "exec/expr/integer_operators.h"

namespace bulkhead {
namespace {

// With few groups, each update would wait for the one before it. Consecutive rows take turns among copies instead.
constexpr uint32_t kMostCopies = 8;
constexpr uint32_t kMostCopiedWords = 2048;

}  // namespace

bool CodeGroups::Bind(std::span<Node* const> keys, uint64_t max_slots) {
  keys_ = keys;
  places_.assign(1, 1);
  for (const Node* key : keys) {
    const uint64_t slots = uint64_t{places_.back()} * key->coding().domain;
    if (slots == 0 || slots > max_slots) return false;
    places_.push_back(static_cast<uint32_t>(slots));
  }
  copies_ = max_slots > kBatchRows
                ? std::bit_floor(std::clamp(kMostCopiedWords / table_.stride() / places_.back(), 1U, kMostCopies))
                : 1;
  // One more slot takes the dead rows.
  const size_t needed = size_t{places_.back() + 1} * copies_;
  if (table_.slots() < needed) table_ = GroupTable::Direct(format_, std::max(needed, table_.slots() * 5 / 4));
  next_slot_ = 0;
  return true;
}

std::optional<uint32_t> CodeGroups::OnlySlot(const Batch& batch) const {
  uint32_t slot = 0;
  for (size_t index = 0; index < keys_.size(); ++index) {
    Node& key = *keys_[index];
    if (key.shape().may_fail) return std::nullopt;
    if (key.coding().domain == 1) continue;
    const uint32_t count = batch.rows().count;
    const bool is_uniform = WithCodeBytes(key.coding().code_bytes, [&]<class Code>(Code) {
      const auto* codes = static_cast<const Code*>(key.Codes(batch.rows()));
      slot += codes[0] * places_[index];
      return std::memcmp(codes, codes + 1, (count - 1) * sizeof(Code)) == 0;
    });
    if (!is_uniform) return std::nullopt;
  }
  return slot;
}

void CodeGroups::Add(std::span<Node* const> arguments, Batch& batch, StringArena& strings) {
  // Dead rows must not overflow a total or have their strings copied.
  const bool are_narrow = std::ranges::all_of(arguments, [](const Node* node) {
    return node->shape().lane != Lane::kI128 && node->shape().lane != Lane::kString;
  });
  if (!are_narrow || batch.live_count() * 4 < batch.rows().count * 3) batch.Compact();
  const Rows& rows = batch.rows();
  const uint32_t stride = table_.stride();
  if (const auto slot = OnlySlot(batch))
    return format_.measures.Reduce(arguments, batch, table_.words() + size_t{*slot} * stride, strings);
  const uint32_t copy_words = places_.back() * stride;
  std::array<uint32_t, kBatchRows> offsets;
  Vectorized([out = offsets.data(), count = rows.count, turns = copies_ - 1, copy_words] {
    for (uint32_t row = 0; row < count; ++row) out[row] = (row & turns) * copy_words;
  });
  for (size_t index = 0; index < keys_.size(); ++index) {
    Node& key = *keys_[index];
    batch.Check(key);
    WithCodeBytes(key.coding().code_bytes, [&]<class Code>(Code) {
      const auto add = [place = places_[index] * stride](uint32_t offset, Code code) { return offset + code * place; };
      Map(rows.count, offsets.data(), add, offsets.data(), static_cast<const Code*>(key.Codes(rows)));
    });
  }
  if (batch.live() != nullptr) {
    const auto divert = [spare = copy_words * copies_](uint32_t offset, uint8_t live) {
      return live != 0 ? offset : spare;
    };
    Map(rows.count, offsets.data(), divert, offsets.data(), batch.live());
  }
  uint64_t* groups = table_.words();
  if (format_.measures.columns().empty()) {
    // Nobody reads the row counts, and a store need not wait for the last one to the same group.
    for (const uint32_t offset : std::span(offsets).first(rows.count)) groups[offset] = 1;
    return;
  }
#pragma GCC unroll 4
  for (size_t row = 0; row < rows.count; ++row) ++groups[offsets[row]];
  format_.measures.Update(arguments, batch, groups, offsets.data(), strings);
}

uint32_t CodeGroups::Take(uint64_t* groups) {
  const size_t end = size_t{places_.back()} * copies_;
  uint32_t count = 0;
  while (count == 0 && next_slot_ < end) {
    const size_t first = next_slot_;
    count = table_.Read(next_slot_, end, groups);
    const size_t read_end = next_slot_ == end ? end + 1 : next_slot_;
    std::fill(table_.words() + first * table_.stride(), table_.words() + read_end * table_.stride(), 0);
  }
  for (size_t row = 0; row < count; ++row) {
    taken_slots_[row] = static_cast<uint32_t>(groups[row * format_.stride() + format_.key_offset()]);
  }
  return count;
}

void CodeGroups::CodesOf(size_t key, uint32_t count, uint32_t* codes) const {
  if (keys_.size() == 1 && copies_ == 1) {
    std::copy_n(taken_slots_.begin(), count, codes);
    return;
  }
  const integer::Reciprocal place(places_[key]);
  const integer::Reciprocal next(places_[key + 1]);
  const auto digit = [=](uint32_t slot) { return place.Divide(slot - next.Divide(slot) * next.divisor); };
  Map(count, codes, digit, taken_slots_.data());
}

}  // namespace bulkhead
