#pragma once

#include <span>
#include <string>
#include <string_view>

#include "column/string_arena.h"
#include "common/error.h"
#include "common/limits.h"
#include "exec/aggregate/pacer.h"
#include "nested/lists.h"

// Each makes one value after another from a group's pieces, in an arena.
namespace bulkhead {

struct JoinRules {
  std::string_view separator;
  // Bytes of text, or pieces of an array.
  size_t most = 0;
  // It is not cut within a character.
  bool is_text = false;
};

using JoinedPieces = std::span<const std::string_view>;

class TextJoiner {
 public:
  TextJoiner(JoinRules rules, const MemoryAccountPtr& /*memory*/) : rules_(rules) {}

  std::string_view Join(JoinedPieces pieces, StringArena& arena, Pacer& pacer) const {
    if (pieces.empty()) return {};
    size_t whole = (pieces.size() - 1) * rules_.separator.size();
    for (const std::string_view piece : pieces) whole += piece.size();
    if (std::min(whole, rules_.most) > kMaxRowBytes) {
      throw Error(ErrorKind::kLimitExceeded,
                  "The joined values of one group are longer than " + std::to_string(kMaxRowBytes) + " bytes");
    }
    // One more byte shows whether the cut falls within a character.
    const size_t room = std::min(whole, rules_.most + 1);
    char* joined = arena.Allocate(room);
    size_t size = 0;
    const auto put = [&](std::string_view text) { size += text.copy(joined + size, room - size); };
    for (const std::string_view& piece : pieces) {
      if (&piece != pieces.data()) put(rules_.separator);
      put(piece);
      pacer.Step(1 + piece.size() / 64);
    }
    if (size > rules_.most) {
      size = rules_.most;
      while (rules_.is_text && size > 0 && (static_cast<uint8_t>(joined[size]) & 0xc0U) == 0x80) --size;
    }
    return {joined, size};
  }

 private:
  JoinRules rules_;
};

class ArrayJoiner {
 public:
  ArrayJoiner(JoinRules rules, const MemoryAccountPtr& memory) : most_(rules.most), out_(memory) {}

  std::string_view Join(JoinedPieces pieces, StringArena& arena, Pacer& pacer) {
    out_.Start(Lane::kString);
    for (const std::string_view piece : pieces.first(std::min(most_, pieces.size()))) {
      const packed::List list(piece);
      if (out_.size() == 0) out_.Start(list.lane());
      for (uint32_t index = 0; index < list.size(); ++index) out_.AddFrom(list, index);
      pacer.Step(1 + piece.size() / 64);
    }
    return out_.Finish(arena);
  }

 private:
  size_t most_;
  packed::Builder out_;
};

// The first value of a key stays.
class MapJoiner {
 public:
  MapJoiner(JoinRules /*rules*/, const MemoryAccountPtr& memory) : seen_(memory), keys_(memory), values_(memory) {}

  std::string_view Join(JoinedPieces pieces, StringArena& arena, Pacer& pacer) {
    seen_.Clear();
    for (const std::string_view piece : pieces) {
      const packed::Map map(piece);
      if (seen_.size() == 0) {
        keys_.Start(map.keys.lane());
        values_.Start(map.values.lane());
      }
      for (uint32_t index = 0; index < map.keys.size(); ++index) {
        if (seen_.Insert(ItemAt(map.keys, index)) < keys_.size()) continue;
        keys_.AddFrom(map.keys, index);
        values_.AddFrom(map.values, index);
      }
      pacer.Step(1 + piece.size() / 64);
    }
    return pieces.empty() ? "" : packed::MakeMap(arena, keys_.Finish(), values_.Finish());
  }

 private:
  packed::ElementSet seen_;
  packed::Builder keys_;
  packed::Builder values_;
};

}  // namespace bulkhead
