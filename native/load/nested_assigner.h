#pragma once

#include <string>
#include <string_view>

#include "column/string_arena.h"
#include "column/text_values.h"
#include "load/sink_spec.h"
#include "nested/converter.h"

namespace bulkhead::load {

// The part of a ColumnAssigner that takes an ARRAY, MAP or STRUCT: as text, or already packed in the column's type.
class NestedAssigner {
 public:
  NestedAssigner(const SinkSpec& spec, const SinkColumn& column, bool is_text, const MemoryAccountPtr& memory);

  // Ends the life of what it has stored.
  void StartBatch() { bytes_.Reuse(); }
  Verdict Assign(const StringRef& given, StringRef& stored);
  // For a value that it refused.
  std::string WhyRefused(const StringRef& given);
  std::string TextOf(std::string_view given);

 private:
  const SinkColumn& column_;
  const bool is_text_;
  const bool blank_is_null_;
  const bool has_map_;
  const MemoryAccountPtr memory_;
  packed::Converter converter_;
  StringArena bytes_;
};

}  // namespace bulkhead::load
