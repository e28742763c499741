#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "column/text_values.h"
#include "common/zone_period.h"
#include "nested/map_builder.h"
#include "nested/nested_type.h"
#include "nested/pacer.h"
#include "nested/packed.h"

namespace bulkhead::packed {

// Makes values of one nested type from text, or from those of another. Its elements follow the rules of scalars.
class Converter {
 public:
  enum class Rules : uint8_t {
    // Text that spells no element gives a NULL element, and a number out of range is a fault.
    kCast,
    // Both give a NULL element.
    kTry,
    // Both are faults, as are a NULL key and what would lose a fraction or a time of day. Fields go by name if they
    // can.
    kStore,
  };

  // `type` and `zone` must outlive this. With no zone, a time that states its offset cannot be read.
  Converter(const NestedType& type, Rules rules, const MemoryAccountPtr& memory, WorkContext* context,
            std::span<const ZonePeriod> zone = {});

  // Both give bytes that are valid until the next call, or nothing for NULL and for a fault.
  // The text is JSON or what a Printer gives, and may have single quotes or none. Other text is NULL, but for kStore.
  std::optional<std::string_view> Parse(std::string_view text);
  std::optional<std::string_view> Convert(const NestedType& from, std::string_view value);
  // Of the last call. Empty if there was none.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  using Value = std::optional<std::string_view>;

  // The working memory of one level of the type.
  struct Level {
    explicit Level(const MemoryAccountPtr& memory) : first(memory), second(memory), map(memory) {}
    Builder first;
    Builder second;
    MapBuilder map;
    // For each field of a STRUCT, its place in `first`.
    std::vector<uint32_t> places;
  };

  // In converter.cc.
  Value ConvertValue(const NestedType& from, const NestedType& to, Value value, uint32_t depth);
  std::string_view ConvertList(const NestedType& from, const NestedType& to, const List& list, Builder& out,
                               uint32_t depth);
  std::string_view ConvertStruct(const NestedType& from, const NestedType& to, std::string_view value, uint32_t depth);
  Value ConvertScalar(Type from, Type to, std::string_view bytes);
  Value ScalarFromText(std::string_view text, Type type, bool is_number);
  Verdict ReadMoment(std::string_view text, Type type, Int128& value);
  std::string_view FinishMap(Level& level, std::string_view keys, std::string_view values);
  template <class T>
  std::string_view Held(Type type, T value);
  void Fault(std::string message);

  // In parser.cc.
  Value ParseValue(const NestedType& type, uint32_t depth, bool is_key);
  std::string_view ParseStruct(const NestedType& type, uint32_t depth);
  template <class Visit>
  void ParseMembers(char opening, char closing, Visit visit);
  Value ParseWord(bool is_key, bool is_binary);
  std::string_view ParseQuoted(bool is_binary);
  std::string_view ParseBare(bool is_key);
  bool Take(char wanted);
  void Expect(char wanted);
  void SkipBlanks();

  const NestedType& type_;
  const Rules rules_;
  const std::span<const ZonePeriod> zone_;
  Pacer pacer_;
  std::deque<Level> levels_;
  std::string fault_;
  // The bytes of the last scalar that was made.
  Array<char> scalar_;
  Array<char> unescaped_;
  std::string_view rest_;
  bool is_malformed_ = false;
};

}  // namespace bulkhead::packed
