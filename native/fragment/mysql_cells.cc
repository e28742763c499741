#include "fragment/mysql_cells.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "column/string_ref.h"
#include "common/error.h"

namespace bulkhead::mysql {
namespace {

// Little-endian, as both the protocol and our CPUs are.
char* Put(char* out, uint64_t value, size_t bytes) {
  return static_cast<char*>(std::memcpy(out, &value, bytes)) + bytes;
}

// A cell that starts with its length in one byte.
template <class T, char* (*Write)(char*, T, uint32_t)>
char* Counted(char* out, const void* values, uint32_t row, uint32_t scale) {
  char* end = Write(out + 1, static_cast<const T*>(values)[row], scale);
  *out = static_cast<char>(end - out - 1);
  return end;
}

template <class T, char* (*Write)(char*, T, uint32_t)>
char* Bare(char* out, const void* values, uint32_t row, uint32_t scale) {
  return Write(out, static_cast<const T*>(values)[row], scale);
}

template <class T>
char* Verbatim(char* out, const void* values, uint32_t row, uint32_t /*scale*/) {
  return static_cast<char*>(std::memcpy(out, static_cast<const T*>(values) + row, sizeof(T))) + sizeof(T);
}

char* StringCell(char* out, const void* values, uint32_t row, uint32_t /*scale*/) {
  const StringRef& text = static_cast<const StringRef*>(values)[row];
  const uint32_t size = text.size();
  if (size < 251) {
    out = Put(out, size, 1);
  } else if (size < (1U << 16)) {
    out = Put(Put(out, 0xfc, 1), size, 2);
  } else if (size < (1U << 24)) {
    out = Put(Put(out, 0xfd, 1), size, 3);
  } else {
    out = Put(Put(out, 0xfe, 1), size, 8);
  }
  // A copy of fixed size is two stores, and a cell has room for it.
  if (text.is_inline()) return static_cast<char*>(std::memcpy(out, text.data(), StringRef::kInlineBytes)) + size;
  return static_cast<char*>(std::memcpy(out, text.data(), size)) + size;
}

template <class T>
char* NumberText(char* out, T value, uint32_t scale) {
  if constexpr (std::is_floating_point_v<T>) {
    return WriteReal(out, value);
  } else {
    return WriteExact(out, std::conditional_t<sizeof(T) == sizeof(Int128), Int128, int64_t>{value}, scale);
  }
}

template <class Real>
char* PaddedRealText(char* out, Real value, uint32_t /*scale*/) {
  constexpr size_t kPaddedBytes = 18;
  char* end = WriteReal(out, value);
  return std::isfinite(value) ? end : std::fill_n(end, out + kPaddedBytes - end, ' ');
}

char* DateText(char* out, int32_t days, uint32_t /*scale*/) { return WriteDate(out, ToCivil(days)); }

char* DateTimeText(char* out, int64_t micros, uint32_t scale) {
  const auto [date, time] = SplitDateTime(micros, scale);
  out = WriteDate(out, date);
  *out = ' ';
  return WriteDuration(out + 1, time, scale);
}

char* TimeText(char* out, int64_t micros, uint32_t scale) {
  return WriteDuration(out, SplitDuration(micros, scale), scale);
}

char* PutDate(char* out, CivilDate date) {
  if (date.year < 0 || date.year > UINT16_MAX) {
    throw Error(ErrorKind::kOutOfRange,
                "A prepared statement cannot return a date in the year " + std::to_string(date.year));
  }
  return Put(Put(Put(out, date.year, 2), date.month, 1), date.day, 1);
}

char* PutClock(char* out, const Duration& time) {
  out = Put(Put(Put(out, time.hours % 24, 1), time.minutes, 1), time.seconds, 1);
  return time.micros == 0 ? out : Put(out, time.micros, 4);
}

char* DateFields(char* out, int32_t days, uint32_t /*scale*/) { return PutDate(out, ToCivil(days)); }

char* DateTimeFields(char* out, int64_t micros, uint32_t scale) {
  const auto [date, time] = SplitDateTime(micros, scale);
  return PutClock(PutDate(out, date), time);
}

char* TimeFields(char* out, int64_t micros, uint32_t scale) {
  const Duration time = SplitDuration(micros, scale);
  return PutClock(Put(Put(out, time.negative ? 1 : 0, 1), time.hours / 24, 4), time);
}

template <class T>
CellWriter NumberWriter(bool as_text) {
  return as_text ? Counted<T, NumberText<T>> : Verbatim<T>;
}

}  // namespace

CellWriter CellWriterFor(Type type, Protocol protocol) {
  if (protocol == Protocol::kPaddedText && type.is_real()) {
    return type.kind == TypeKind::kFloat ? Counted<float, PaddedRealText<float>>
                                         : Counted<double, PaddedRealText<double>>;
  }
  const bool text = protocol != Protocol::kBinary;
  if (type.kind == TypeKind::kDate) return text ? Counted<int32_t, DateText> : Counted<int32_t, DateFields>;
  if (type.kind == TypeKind::kDateTime) return text ? Counted<int64_t, DateTimeText> : Counted<int64_t, DateTimeFields>;
  if (type.kind == TypeKind::kTime) return text ? Counted<int64_t, TimeText> : Counted<int64_t, TimeFields>;

  const bool as_text = text || type.kind == TypeKind::kDecimal;
  switch (LaneOf(type)) {
    case Lane::kI8:
      return NumberWriter<int8_t>(as_text);
    case Lane::kI16:
      return NumberWriter<int16_t>(as_text);
    case Lane::kI32:
      return NumberWriter<int32_t>(as_text);
    case Lane::kI64:
      return NumberWriter<int64_t>(as_text);
    case Lane::kI128:
      return NumberWriter<Int128>(true);
    case Lane::kF32:
      return NumberWriter<float>(as_text);
    case Lane::kF64:
      return NumberWriter<double>(as_text);
    default:
      return StringCell;
  }
}

CellWriter TextWriterFor(Type type) {
  if (type.kind == TypeKind::kDate) return Bare<int32_t, DateText>;
  if (type.kind == TypeKind::kDateTime) return Bare<int64_t, DateTimeText>;
  if (type.kind == TypeKind::kTime) return Bare<int64_t, TimeText>;
  switch (LaneOf(type)) {
    case Lane::kI8:
      return Bare<int8_t, NumberText>;
    case Lane::kI16:
      return Bare<int16_t, NumberText>;
    case Lane::kI32:
      return Bare<int32_t, NumberText>;
    case Lane::kI64:
      return Bare<int64_t, NumberText>;
    case Lane::kI128:
      return Bare<Int128, NumberText>;
    case Lane::kF32:
      return Bare<float, NumberText>;
    default:
      return Bare<double, NumberText>;
  }
}

}  // namespace bulkhead::mysql
