#pragma once

#include <string_view>

#include "nested/pacer.h"
#include "nested/packed.h"

namespace bulkhead::packed {

// Makes one MAP after another. Of entries with equal keys, it keeps the last.
class MapBuilder {
 public:
  explicit MapBuilder(const MemoryAccountPtr& account)
      : keys_(account), values_(account), order_(account), is_repeated_(account), result_{Array<char>(account)} {}

  // From two ARRAYs of one length. Valid until the next call.
  std::string_view Make(std::string_view keys, std::string_view values, Pacer& pacer);

 private:
  struct Room {
    Array<char> bytes;
    char* Allocate(size_t size) {
      bytes.Resize(size);
      return bytes.data();
    }
  };

  bool MarkRepeats(const List& keys, Pacer& pacer);

  Builder keys_;
  Builder values_;
  Array<uint32_t> order_;
  Array<uint8_t> is_repeated_;
  Room result_;
};

}  // namespace bulkhead::packed
