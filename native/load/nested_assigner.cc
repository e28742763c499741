#include "load/nested_assigner.h"

#include <algorithm>

#include "nested/printer.h"

namespace bulkhead::load {
namespace {

bool HasMap(const NestedType& type) {
  return type.form == NestedType::Form::kMap || std::ranges::any_of(type.members, HasMap);
}

}  // namespace

NestedAssigner::NestedAssigner(const SinkSpec& spec, const SinkColumn& column, bool is_text,
                               const MemoryAccountPtr& memory)
    : column_(column),
      is_text_(is_text),
      blank_is_null_(spec.blank_is_null),
      has_map_(HasMap(*column.nested)),
      memory_(memory),
      converter_(*column.nested, packed::Converter::Rules::kStore, memory, nullptr, spec.time_zone),
      bytes_(memory) {}

Verdict NestedAssigner::Assign(const StringRef& given, StringRef& stored) {
  stored = given;
  if (is_text_) {
    if (blank_is_null_ && TrimBlanks(given.view()).empty()) return Verdict::kNull;
    const std::optional<std::string_view> value = converter_.Parse(given.view());
    if (!value) return converter_.fault().empty() ? Verdict::kNull : Verdict::kMalformed;
    stored = bytes_.Copy(StringRef(*value));
  } else if (has_map_ && !converter_.Convert(*column_.nested, given.view())) {
    return Verdict::kMalformed;
  }
  return stored.size() > column_.max_bytes ? Verdict::kTooLong : Verdict::kOk;
}

std::string NestedAssigner::WhyRefused(const StringRef& given) {
  StringRef stored;
  if (Assign(given, stored) != Verdict::kTooLong) return converter_.fault();
  return "it takes " + std::to_string(stored.size()) + " bytes, and the column holds " +
         std::to_string(column_.max_bytes);
}

std::string NestedAssigner::TextOf(std::string_view given) {
  if (is_text_) return std::string(given);
  return std::string(packed::Printer(packed::Printer::Style::kDoris, memory_, nullptr).Print(*column_.nested, given));
}

}  // namespace bulkhead::load
