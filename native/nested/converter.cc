#include "nested/converter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "column/clock.h"
#include "column/range.h"
#include "column/value_text.h"
#include "common/date_text.h"
#include "nested/printer.h"

namespace bulkhead::packed {
namespace {

using Form = NestedType::Form;

constexpr size_t kShownBytes = 60;

size_t DepthOf(const NestedType& type) {
  size_t depth = 0;
  for (const NestedType& member : type.members) depth = std::max(depth, DepthOf(member) + 1);
  return depth;
}

bool IsExact(Type type) { return type.kind <= TypeKind::kDecimal; }
bool IsNumber(Type type) { return IsExact(type) || type.is_real(); }

std::string Shown(std::string_view text) {
  size_t size = std::min(text.size(), kShownBytes);
  while (size > 0 && !IsUtf8(text.substr(0, size))) --size;
  return std::string("'").append(text.substr(0, size)).append(size < text.size() ? "...'" : "'");
}

size_t PlaceOfName(const NestedType& type, std::string_view name) {
  const auto matches = [&](const std::string& other) { return EqualsIgnoringCase(name, other); };
  return std::ranges::find_if(type.names, matches) - type.names.begin();
}

// As `goByName` in src/fe/sql/typing/nested-cast.ts.
bool GoByName(const NestedType& from, const NestedType& to) {
  const auto is_shared = [&](const std::string& name) { return PlaceOfName(from, name) < from.names.size(); };
  return std::cmp_equal(std::ranges::count_if(to.names, is_shared), std::min(from.names.size(), to.names.size()));
}

Verdict ReadExact(std::string_view text, Type type, bool rounds, Int128& value) {
  const Verdict verdict = ParseExact(text, type.scale, rounds, value);
  if (verdict != Verdict::kMalformed || type.kind == TypeKind::kDecimal) return verdict;
  value = EqualsIgnoringCase(text, "true") ? 1 : 0;
  return value == 1 || EqualsIgnoringCase(text, "false") ? Verdict::kOk : verdict;
}

}  // namespace

Converter::Converter(const NestedType& type, Rules rules, const MemoryAccountPtr& memory, WorkContext* context,
                     std::span<const ZonePeriod> zone)
    : type_(type), rules_(rules), zone_(zone), pacer_(context), scalar_(memory), unescaped_(memory) {
  for (size_t depth = DepthOf(type); depth > 0; --depth) levels_.emplace_back(memory);
}

std::optional<std::string_view> Converter::Convert(const NestedType& from, std::string_view value) {
  fault_.clear();
  const Value result = ConvertValue(from, type_, value, 0);
  return fault_.empty() ? result : std::nullopt;
}

void Converter::Fault(std::string message) {
  if (fault_.empty()) fault_ = std::move(message);
}

Converter::Value Converter::ConvertValue(const NestedType& from, const NestedType& to, Value value, uint32_t depth) {
  pacer_.Step();
  if (!value) return std::nullopt;
  if (from.form != to.form) ThrowDamaged();
  if (to.is_scalar()) return ConvertScalar(from.type, to.type, *value);
  if (to.form == Form::kStruct) return ConvertStruct(from, to, *value, depth);
  Level& level = levels_[depth];
  if (to.form == Form::kArray) return ConvertList(from.members[0], to.members[0], List(*value), level.first, depth);
  const Map map(*value);
  const std::string_view keys = ConvertList(from.members[0], to.members[0], map.keys, level.first, depth);
  return FinishMap(level, keys, ConvertList(from.members[1], to.members[1], map.values, level.second, depth));
}

std::string_view Converter::ConvertList(const NestedType& from, const NestedType& to, const List& list, Builder& out,
                                        uint32_t depth) {
  out.Start(to.lane());
  for (uint32_t index = 0; index < list.size(); ++index) out.Add(ConvertValue(from, to, list.Get(index), depth + 1));
  return out.Finish();
}

std::string_view Converter::ConvertStruct(const NestedType& from, const NestedType& to, std::string_view value,
                                          uint32_t depth) {
  const bool by_name = rules_ == Rules::kStore && from.names != to.names && GoByName(from, to);
  Builder& out = levels_[depth].first;
  out.Start(Lane::kString);
  for (size_t field = 0; field < to.members.size(); ++field) {
    const size_t place = by_name ? PlaceOfName(from, to.names[field]) : field;
    if (place >= from.members.size()) {
      out.AddNull();
    } else {
      out.Add(ConvertValue(from.members[place], to.members[field], FieldOf(value, place), depth + 1));
    }
  }
  return out.Finish();
}

std::string_view Converter::FinishMap(Level& level, std::string_view keys, std::string_view values) {
  if (rules_ == Rules::kStore && List(keys).has_nulls()) Fault("a MAP with a NULL key cannot be stored");
  return level.map.Make(keys, values, pacer_);
}

template <class T>
std::string_view Converter::Held(Type type, T value) {
  const Element element(LaneOf(type), value);
  scalar_.Resize(element.bytes().size());
  std::ranges::copy(element.bytes(), scalar_.begin());
  return {scalar_.data(), scalar_.size()};
}

Converter::Value Converter::ConvertScalar(Type from, Type to, std::string_view bytes) {
  if (from == to) return bytes;
  if (from.is_string()) return ScalarFromText(bytes, to, false);
  if (IsNumber(from) && to.kind == TypeKind::kBoolean && rules_ != Rules::kStore) {
    return Held(to, from.is_real() ? Decode<double>(bytes) != 0 : Decode<Int128>(bytes) != 0);
  }
  if (IsExact(from)) {
    const auto value = Decode<Int128>(bytes);
    if (IsExact(to) && from.scale == to.scale && RangeOf(to).Contains(value)) return Held(to, value);
    if (to.kind == TypeKind::kDouble && from.scale == 0) return Held(to, static_cast<double>(value));
  }
  // By way of its text, a FLOAT keeps the digits that it shows.
  std::array<char, mysql::kMaxValueTextBytes> buffer{};
  const std::string_view text(buffer.data(), WriteScalar(buffer.data(), from, bytes));
  return to.is_string() ? Held(to, text) : ScalarFromText(text, to, IsNumber(from) && IsNumber(to));
}

Verdict Converter::ReadMoment(std::string_view text, Type type, Int128& value) {
  std::optional<WrittenTime> written = type.kind == TypeKind::kTime ? ParseTime(text) : std::nullopt;
  if (!written) written = ParseDateTime(text);
  if (!written) return Verdict::kMalformed;
  int64_t micros = written->micros;
  if (written->form == WrittenTime::kInstant) {
    if (zone_.empty()) Fault(Shown(text) + " states a time zone, which only a load can apply to an element");
    if (zone_.empty()) return Verdict::kMalformed;
    micros += OffsetAt(zone_, micros);
  }
  const int64_t day = FloorDivide(micros, kMicrosPerDay);
  if (day < kFirstDay || day > kLastDay) return Verdict::kOutOfRange;
  const int64_t of_day = FloorModulo(micros, kMicrosPerDay);
  if (type.kind == TypeKind::kTime && written->form != WrittenTime::kTime) micros = of_day;
  value = type.kind == TypeKind::kDate ? day : RoundClock(micros, type);
  return type.kind == TypeKind::kDate && of_day != 0 ? Verdict::kHasTime : Verdict::kOk;
}

Converter::Value Converter::ScalarFromText(std::string_view text, Type type, bool is_number) {
  Verdict verdict = Verdict::kMalformed;
  if (type.is_string()) {
    if (type.kind == TypeKind::kBinary || IsUtf8(text)) return text;
  } else if (type.kind == TypeKind::kFloat) {
    float value = 0;
    verdict = ParseReal(TrimBlanks(text), value);
    if (verdict == Verdict::kOk) return Held(type, value);
  } else if (type.kind == TypeKind::kDouble) {
    double value = 0;
    verdict = ParseReal(TrimBlanks(text), value);
    if (verdict == Verdict::kOk) return Held(type, value);
  } else if (type.kind != TypeKind::kNull) {
    Int128 value = 0;
    verdict = IsExact(type) ? ReadExact(TrimBlanks(text), type, is_number || type.kind == TypeKind::kDecimal, value)
                            : ReadMoment(text, type, value);
    const bool is_lossy = verdict == Verdict::kHasFraction || verdict == Verdict::kHasTime;
    if (rules_ != Rules::kStore && type.kind == TypeKind::kBoolean) value = value != 0 || is_lossy ? 1 : 0;
    if (rules_ != Rules::kStore && is_lossy) verdict = Verdict::kOk;
    if (verdict == Verdict::kOk && !RangeOf(type).Contains(value)) verdict = Verdict::kOutOfRange;
    if (verdict == Verdict::kOk) return Held(type, value);
  }
  if (rules_ == Rules::kStore || (rules_ == Rules::kCast && is_number)) {
    const char* why = verdict == Verdict::kOutOfRange ? " is out of range for " : " is not a valid ";
    Fault("the element " + Shown(text) + why + TypeName(type));
  }
  return std::nullopt;
}

}  // namespace bulkhead::packed
