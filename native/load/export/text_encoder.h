#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "column/flat_column.h"
#include "column/string_ref.h"
#include "load/export/export_spec.h"
#include "memory/array.h"

namespace bulkhead::load {

// Turns rows into the lines of a text file. One thread at a time.
class TextEncoder {
 public:
  virtual ~TextEncoder() = default;

  // Adds the lines that start each file.
  virtual void AppendHeader() {}
  // Throws Error(kBadValue) for a value that would not read back as it is.
  virtual void Append(std::span<const FlatColumn> columns, uint32_t first_row, uint32_t end_row) = 0;

  // What has been added since the last call. It is valid until more is.
  std::span<const uint8_t> Take() {
    const char* end = std::exchange(out_, text_.data());
    return {reinterpret_cast<const uint8_t*>(text_.data()), static_cast<size_t>(end - text_.data())};
  }

 protected:
  explicit TextEncoder(const MemoryAccountPtr& memory) : text_(memory, kFirstBytes), out_(text_.data()) {}

  // Gives the place of `out`, with room for `bytes` after it.
  char* Room(char* out, size_t bytes) {
    if (bytes <= static_cast<size_t>(text_.end() - out)) [[likely]] {
      return out;
    }
    const size_t used = out - text_.data();
    text_.Resize(std::max(used + bytes, 2 * text_.size()));
    return text_.data() + used;
  }

  static char* Put(char* out, std::string_view text) {
    return static_cast<char*>(std::memcpy(out, text.data(), text.size())) + text.size();
  }

  // Most strings are too short to repay a call of memcpy. It may write kSpareBytes past the text.
  static char* PutString(char* out, const StringRef& text) {
    const uint32_t size = text.size();
    if (text.is_inline()) {
      std::memcpy(out, text.data(), StringRef::kInlineBytes);
    } else if (size >= 16 && size <= 32) {
      std::memcpy(out, text.data(), 16);
      std::memcpy(out + size - 16, text.data() + size - 16, 16);
    } else {
      std::memcpy(out, text.data(), size);
    }
    return out + size;
  }

  // Text files are UTF-8, which a VARBINARY need not be.
  static void RequireText(std::string_view bytes, const SinkColumn& column);

  static constexpr size_t kFirstBytes = 4096;
  static constexpr size_t kSpareBytes = 32;

  Array<char> text_;
  // The end of the text, between calls.
  char* out_;
};

// The spec must outlive them.
std::unique_ptr<TextEncoder> NewCsvEncoder(const ExportSpec& spec, const MemoryAccountPtr& memory);
std::unique_ptr<TextEncoder> NewJsonEncoder(const ExportSpec& spec, const MemoryAccountPtr& memory);

}  // namespace bulkhead::load
