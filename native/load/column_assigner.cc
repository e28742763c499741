#include "load/column_assigner.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "column/clock.h"
#include "column/value_text.h"
#include "common/calendar.h"
#include "common/date_text.h"
#include "common/error.h"
#include "common/limits.h"
#include "common/simd.h"
#include "fragment/mysql_cells.h"
#include "load/lanes.h"
#include "load/load_limits.h"
#include "load/short_numbers.h"
#include "load/text/json_text.h"

namespace bulkhead::load {
namespace {

constexpr int64_t kMaxTimeMicros = 839 * kMicrosPerHour - 1;

bool IsExactNumber(Type type) { return type.kind >= TypeKind::kBoolean && type.kind <= TypeKind::kDecimal; }
bool HasClock(Type type) { return type.kind == TypeKind::kDateTime || type.kind == TypeKind::kTime; }

bool CanAssign(Type given, Type stored) {
  if (given.kind == stored.kind || given.is_string()) return true;
  return IsExactNumber(stored) ? IsExactNumber(given) || given.is_real() : stored.is_real() && given.is_real();
}

// Dates and times have MySQL's range here, which is narrower than their lanes'.
Range StorableRange(Type type) {
  if (type.kind == TypeKind::kDate) return {kFirstDay, kLastDay};
  if (type.kind == TypeKind::kDateTime) return {kFirstDay * kMicrosPerDay, (kLastDay + 1) * kMicrosPerDay - 1};
  return type.kind == TypeKind::kTime ? Range{-kMaxTimeMicros, kMaxTimeMicros} : RangeOf(type);
}

Int128 DivideRounded(Int128 value, Int128 divisor) {
  const Int128 rest = value % divisor;
  return value / divisor + (rest >= divisor / 2 ? 1 : 0) - (rest <= -divisor / 2 ? 1 : 0);
}

int64_t WallClock(const WrittenTime& time, std::span<const ZonePeriod> zone) {
  if (time.form != WrittenTime::kInstant || zone.empty()) return time.micros;
  return time.micros + OffsetAt(zone, time.micros);
}

template <class Real>
std::string RealText(Real value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr};
}

std::string StoredText(Int128 value, Type type) {
  if (type.kind == TypeKind::kDate || type.kind == TypeKind::kDateTime) {
    const auto days = static_cast<double>(type.kind == TypeKind::kDate ? value : value / kMicrosPerDay);
    if (days < kFirstDay || days > kLastDay)
      return "a date in the year " + RealText(std::floor(1970 + days / 365.2425));
    std::array<char, mysql::kMaxCellBytes> cell{};
    const auto days_value = static_cast<int32_t>(value);
    const auto micros_value = static_cast<int64_t>(value);
    const void* stored = type.kind == TypeKind::kDate ? static_cast<const void*>(&days_value) : &micros_value;
    return {&cell[1], mysql::CellWriterFor(type, mysql::Protocol::kText)(cell.data(), stored, 0, type.scale)};
  }
  return type.kind == TypeKind::kTime ? ExactText(value, 6) + " seconds" : ExactText(value, type.scale);
}

std::string FormatHint(Type type) {
  if (type.kind == TypeKind::kString) return " (expected UTF-8)";
  if (type.kind == TypeKind::kDate) return " (expected YYYY-MM-DD)";
  return type.kind == TypeKind::kDateTime ? " (expected YYYY-MM-DD hh:mm:ss)" : "";
}

std::string Advice(const std::string& quoted_value, const std::string& column) {
  if (quoted_value.starts_with("'\"")) return "; if fields are quoted, set enclose to \"";
  const bool is_heading = EqualsIgnoringCase(quoted_value, "'" + column + "'");
  return is_heading ? "; if that line is a header, use the format csv_with_names, and skip_lines for lines above it"
                    : "";
}

}  // namespace

std::string ExactText(Int128 value, uint32_t scale) {
  std::array<char, mysql::kMaxValueTextBytes> text{};
  return {text.data(), mysql::WriteExact(text.data(), value, scale)};
}

std::string QuoteValue(std::string_view text) {
  const bool is_utf8 = IsUtf8(text);
  std::string quoted = "'";
  for (const char character : text) {
    const auto byte = static_cast<uint8_t>(character);
    if (quoted.size() > kQuotedValueBytes && ((byte & 0xC0) != 0x80 || quoted.size() > kQuotedValueBytes + 3)) {
      return quoted + "...'";
    }
    std::array<char, 5> spelled{character};
    if (byte < ' ' || (byte >= 0x80 && !is_utf8))
      std::ignore = std::snprintf(spelled.data(), spelled.size(), "\\x%02x", byte);
    quoted += spelled.data();
  }
  return quoted + "'";
}

ColumnAssigner::ColumnAssigner(const SinkSpec& spec, uint32_t column, Type given, const MemoryAccountPtr& memory)
    : spec_(spec),
      column_(spec.columns[column]),
      given_(given),
      values_(memory, kBatchRows * LaneBytes(LaneOf(column_.type))),
      valid_(memory, kBatchRows) {
  if (!CanAssign(given, column_.type)) {
    throw Error(ErrorKind::kInvalid, TypeName(given) + " cannot be stored in column '" + column_.name + "'");
  }
  if (column_.nested)
    nested_ = std::make_unique<NestedAssigner>(spec, column_, given.kind == TypeKind::kString, memory);
  if (column_.type.is_integral()) storable_ = StorableRange(column_.type);
  const Range narrow = storable_.Intersect(Range::Of<int64_t>());
  least_ = static_cast<int64_t>(narrow.min);
  greatest_ = static_cast<int64_t>(narrow.max);
}

template <class To>
Verdict ColumnAssigner::Store(Int128 value, To& stored) const {
  stored = static_cast<To>(value);
  return storable_.Contains(value) ? Verdict::kOk : Verdict::kOutOfRange;
}

Verdict ColumnAssigner::ExactFromText(std::string_view text, Int128& value) const {
  const Type type = column_.type;
  if (IsExactNumber(type)) {
    const Verdict verdict = ParseExact(text, type.scale, type.kind == TypeKind::kDecimal, value);
    if (verdict != Verdict::kMalformed || type.kind == TypeKind::kDecimal) return verdict;
    value = EqualsIgnoringCase(text, "true") ? 1 : 0;
    return value == 1 || EqualsIgnoringCase(text, "false") ? Verdict::kOk : verdict;
  }
  const std::optional<WrittenTime> written = type.kind == TypeKind::kTime ? ParseTime(text) : ParseDateTime(text);
  if (!written) return Verdict::kMalformed;
  const int64_t micros = WallClock(*written, spec_.time_zone);
  value = HasClock(type) ? RoundClock(micros, type) : micros / kMicrosPerDay;
  return HasClock(type) || micros % kMicrosPerDay == 0 ? Verdict::kOk : Verdict::kHasTime;
}

template <class To>
Verdict ColumnAssigner::FromText(std::string_view text, To& stored) const {
  text = TrimBlanks(text);
  Verdict verdict = Verdict::kOk;
  if constexpr (kIsInteger<To>) {
    Int128 value = 0;
    verdict = ExactFromText(text, value);
    if (verdict == Verdict::kOk) return Store(value, stored);
  } else {
    verdict = ParseReal(text, stored);
  }
  return verdict == Verdict::kMalformed ? Unreadable(text) : verdict;
}

Verdict ColumnAssigner::Unreadable(std::string_view text) const {
  return spec_.blank_is_null && (text.empty() || EqualsIgnoringCase(text, "null")) ? Verdict::kNull
                                                                                   : Verdict::kMalformed;
}

template <class From, class To>
Verdict ColumnAssigner::FromNumber(From value, To& stored) const {
  const Type type = column_.type;
  if constexpr (!kIsInteger<To>) {
    stored = static_cast<To>(value);
    return std::isinf(stored) && !std::isinf(static_cast<double>(value)) ? Verdict::kOutOfRange : Verdict::kOk;
  } else if constexpr (!kIsInteger<From>) {
    // By its shortest text, so that 1.005 rounds as it reads.
    Int128 exact = 0;
    const Verdict verdict = ParseExact(RealText(value), type.scale, true, exact);
    return verdict == Verdict::kOk ? Store(exact, stored) : Verdict::kOutOfRange;
  } else {
    if (HasClock(type)) return Store(RoundClock(static_cast<int64_t>(value), type), stored);
    if (given_.scale == type.scale) return Store(value, stored);
    if (given_.scale > type.scale) return Store(DivideRounded(value, PowerOfTen(given_.scale - type.scale)), stored);
    const Int128 factor = PowerOfTen(type.scale - given_.scale);
    return value > storable_.max / factor || value < storable_.min / factor ? Verdict::kOutOfRange
                                                                            : Store(value * factor, stored);
  }
}

// A short cut through FromText, which is left all that this gives false for.
template <class To>
[[gnu::always_inline]] inline bool ColumnAssigner::FromUsualText(const StringRef& text, To& stored) const {
  if constexpr (kIsInteger<To>) {
    const Type type = column_.type;
    int64_t value = 0;
    if (type.kind == TypeKind::kDecimal) {
      if (!ParseShortExact<true>(text, type.scale, value)) return false;
    } else if (type.kind == TypeKind::kBoolean && (text.view() == "true" || text.view() == "false")) {
      value = text.size() == 4 ? 1 : 0;
    } else if (IsExactNumber(type)) {
      if (!ParseShortExact<false>(text, 0, value)) return false;
    } else if (type.kind == TypeKind::kDate || type.kind == TypeKind::kDateTime) {
      const std::optional<WrittenTime> time = ParseDateTime(text.view());
      const bool is_date = type.kind == TypeKind::kDate;
      if (!time || time->form > (is_date ? WrittenTime::kDate : WrittenTime::kDateTime)) return false;
      if (time->fraction_digits > type.scale) return false;
      value = is_date ? time->micros / kMicrosPerDay : time->micros;
    } else {
      return false;
    }
    stored = static_cast<To>(value);
    return least_ <= value && value <= greatest_;
  }
  return false;
}

// Whether the whole input, which is in the column's own lane, can be stored as it is. It may be false all the same.
template <class T>
bool ColumnAssigner::NeedsNoChange(uint32_t rows) const {
  const Type type = column_.type;
  if (rows == 0 || given_.kind != type.kind || column_.holds_json) return false;
  if (!column_.nullable && input_.valid != nullptr && std::memchr(input_.valid, 0, rows) != nullptr) return false;
  const T* given = ValuesOf<T>(input_);
  if constexpr (std::is_same_v<T, StringRef>) {
    const auto longer = [](uint32_t most, const StringRef& text) { return std::max(most, text.size()); };
    return Fold(rows, 0U, longer, given) <= column_.max_bytes;
  } else if constexpr (kIsInteger<T>) {
    const auto is_whole_second = [](T micros) { return micros % kMicrosPerSecond == 0; };
    const bool is_on_scale = HasClock(type) ? type.scale == 6 || std::all_of(given, given + rows, is_whole_second)
                                            : given_.scale == type.scale;
    return is_on_scale && storable_.Contains(MeasureRange(kLaneOf<T>, given, rows));
  } else {
    return true;
  }
}

template <class From, class To>
FlatColumn ColumnAssigner::Convert(uint32_t rows) {
  if constexpr (std::is_same_v<From, To>) {
    if (NeedsNoChange<To>(rows)) return input_;
  }
  constexpr bool kFromText = std::is_same_v<From, StringRef>;
  constexpr bool kToText = std::is_same_v<To, StringRef>;
  const auto* given = static_cast<const From*>(input_.values);
  uint8_t* valid = valid_.data();
  [[maybe_unused]] const bool checks_utf8 = given_.kind == TypeKind::kBinary && column_.type.kind == TypeKind::kString;
  bool any_null = false;
  for (uint32_t row = 0; row < rows; ++row) {
    Verdict verdict = Verdict::kNull;
    if (input_.valid == nullptr || input_.valid[row] != 0) {
      if constexpr (kFromText && kToText) {
        verdict = given[row].size() > column_.max_bytes ? Verdict::kTooLong : Verdict::kOk;
        if (checks_utf8 && !IsUtf8(given[row].view())) verdict = Verdict::kMalformed;
        if (column_.holds_json && !json::IsValid(given[row].view())) verdict = Unreadable(given[row].view());
      } else if constexpr (kFromText) {
        To& stored = values_.as<To>()[row];
        verdict = FromUsualText(given[row], stored) ? Verdict::kOk : FromText(given[row].view(), stored);
      } else if constexpr (!kToText) {
        verdict = FromNumber(given[row], values_.as<To>()[row]);
      }
    }
    valid[row] = verdict == Verdict::kOk ? 1 : 0;
    if (verdict == Verdict::kOk) continue;
    any_null = true;
    if (verdict != Verdict::kNull || !column_.nullable) faults_.push_back({row, verdict});
  }
  return {kToText ? input_.values : values_.data(), any_null ? valid : nullptr};
}

FlatColumn ColumnAssigner::AssignNested(uint32_t rows) {
  nested_->StartBatch();
  uint8_t* valid = valid_.data();
  for (uint32_t row = 0; row < rows; ++row) {
    StringRef& stored = values_.as<StringRef>()[row];
    const bool is_given = input_.valid == nullptr || input_.valid[row] != 0;
    const Verdict verdict = is_given ? nested_->Assign(ValuesOf<StringRef>(input_)[row], stored) : Verdict::kNull;
    valid[row] = verdict == Verdict::kOk ? 1 : 0;
    if (verdict == Verdict::kOk) continue;
    stored = {};
    if (verdict != Verdict::kNull || !column_.nullable) faults_.push_back({row, verdict});
  }
  return {values_.data(), std::memchr(valid, 0, rows) == nullptr ? nullptr : valid};
}

FlatColumn ColumnAssigner::Assign(FlatColumn input, uint32_t rows) {
  input_ = input;
  faults_.clear();
  if (nested_) return AssignNested(rows);
  return VisitLane(given_, [&](auto from) {
    return VisitLane(column_.type, [&](auto to) { return Convert<decltype(from), decltype(to)>(rows); });
  });
}

std::string ColumnAssigner::ValueText(uint32_t row) const {
  if (input_.valid != nullptr && input_.valid[row] == 0) return "NULL";
  return VisitLane(given_, [&]<class From>(From) {
    const From& value = static_cast<const From*>(input_.values)[row];
    if constexpr (std::is_same_v<From, StringRef>) {
      return nested_ ? QuoteValue(nested_->TextOf(value.view())) : QuoteValue(value.view());
    } else if constexpr (kIsInteger<From>) {
      return StoredText(value, given_);
    } else {
      return RealText(value);
    }
  });
}

std::string ColumnAssigner::Describe(const Fault& fault) const {
  const std::string subject = "column '" + column_.name + "': " + ValueText(fault.row);
  if (nested_ && fault.verdict != Verdict::kNull) {
    return subject + " is refused: " + nested_->WhyRefused(ValuesOf<StringRef>(input_)[fault.row]);
  }
  const std::string type = TypeName(column_.type);
  switch (fault.verdict) {
    case Verdict::kNull:
      return subject + " cannot be stored, as the column is NOT NULL";
    case Verdict::kTooLong:
      return subject + " is " + std::to_string(static_cast<const StringRef*>(input_.values)[fault.row].size()) +
             " bytes long, and the column holds " + std::to_string(column_.max_bytes);
    case Verdict::kOutOfRange:
      return subject + " is out of range for " + type;
    case Verdict::kHasFraction:
      return subject + " has a fraction, which " + type + " would lose";
    case Verdict::kHasTime:
      return subject + " has a time of day, which DATE would lose";
    default:
      if (column_.holds_json) {
        return subject + " is not a valid JSON value: " +
               json::WhyInvalid(static_cast<const StringRef*>(input_.values)[fault.row].view());
      }
      return subject + " is not a valid " + type + FormatHint(column_.type) +
             Advice(ValueText(fault.row), column_.name);
  }
}

}  // namespace bulkhead::load
