#include "nested/nested_type.h"

#include <algorithm>
#include <charconv>

#include "common/error.h"

namespace bulkhead {
namespace {

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : rest_(text) {}

  NestedType Whole() {
    NestedType type = Read(0);
    Require(rest_.empty());
    return type;
  }

 private:
  using Form = NestedType::Form;

  static void Require(bool holds) {
    if (!holds) throw Error(ErrorKind::kInvalid, "The plan has a malformed type");
  }

  bool Take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view TakeUntil(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint32_t Number() {
    const std::string_view digits = TakeUntil(",)");
    uint32_t number = 0;
    Require(std::from_chars(digits.begin(), digits.end(), number).ec == std::errc());
    return number;
  }

  std::string FieldName() {
    if (!Take('`')) return std::string(TakeUntil(":"));
    for (std::string name;; name += '`') {
      name += TakeUntil("`");
      Require(Take('`'));
      if (!Take('`')) return name;
    }
  }

  Type Scalar(std::string_view kind) {
    if (!Take('(')) return MakeType(kind, 0, 0);
    const uint32_t first = Number();
    const Type type = Take(',') ? MakeType(kind, first, Number()) : MakeType(kind, 0, first);
    Require(Take(')'));
    return type;
  }

  NestedType Read(uint32_t depth) {
    const std::string_view kind = TakeUntil("<>(,");
    if (!Take('<')) return {.type = Scalar(kind)};
    Require(depth < NestedType::kMaxDepth && (kind == "ARRAY" || kind == "MAP" || kind == "STRUCT"));
    NestedType type{.form = kind == "ARRAY" ? Form::kArray : kind == "MAP" ? Form::kMap : Form::kStruct};
    do {
      if (type.form == Form::kStruct) {
        type.names.push_back(FieldName());
        Require(Take(':'));
      }
      type.members.push_back(Read(depth + 1));
    } while (Take(','));
    Require(Take('>') && type.is_well_formed());
    return type;
  }

  std::string_view rest_;
};

}  // namespace

NestedType NestedType::Parse(std::string_view name) { return TypeParser(name).Whole(); }

}  // namespace bulkhead
