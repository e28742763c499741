#pragma once

#include <optional>
#include <string_view>

#include "memory/array.h"
#include "nested/nested_type.h"
#include "nested/pacer.h"

namespace bulkhead::packed {

// Writes an element that is no string as a cast to text would, in at most mysql::kMaxValueTextBytes. Returns the end.
char* WriteScalar(char* out, Type type, std::string_view bytes);

// Gives nested values as text that a Converter reads back.
class Printer {
 public:
  // JSON has no blanks, spells truth values, and quotes every key.
  enum class Style : uint8_t { kDoris, kJson };

  Printer(Style style, const MemoryAccountPtr& memory, WorkContext* context)
      : is_json_(style == Style::kJson), text_(memory), pacer_(context) {}

  // Valid until the next call. Throws Error(kLimitExceeded) past kMaxRowBytes.
  std::string_view Print(const NestedType& type, std::string_view value);

 private:
  void Append(std::string_view text);
  void AppendValue(const NestedType& type, std::optional<std::string_view> value);
  void AppendKey(const NestedType& type, std::optional<std::string_view> key);
  void AppendScalar(Type type, std::string_view bytes);
  void AppendQuoted(std::string_view text, bool is_binary);

  const bool is_json_;
  Array<char> text_;
  Pacer pacer_;
};

}  // namespace bulkhead::packed
