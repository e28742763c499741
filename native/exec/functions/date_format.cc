// DATE_FORMAT and TIME_FORMAT, with a format of MySQL's % specifiers.
#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "column/digit_pairs.h"
#include "exec/expr/dates.h"
#include "exec/functions/calendar_parts.h"
#include "exec/functions/forms.h"
#include "exec/functions/text.h"

namespace bulkhead {
namespace {

constexpr size_t kMaxFormatBytes = 1024;
// The longest is a TIME's hours.
constexpr size_t kMaxPieceBytes = 10;

// The specifiers of two digits, in the order of Moment::pairs. The century has no letter.
constexpr Text kPairLetters = " ymdHis";

struct Piece {
  enum Kind : uint8_t { kVerbatim, kPair, kOther };

  Kind kind;
  char letter;
  uint8_t pair = 0;
};

void Compile(Text format, bool is_time, std::vector<Piece>& pieces) {
  for (size_t at = 0; at < format.size(); ++at) {
    const bool is_specifier = format[at] == '%' && at + 1 < format.size();
    const char letter = format[is_specifier ? ++at : at];
    const size_t pair = kPairLetters.find(letter == 'S' ? 's' : letter, 1);
    if (!is_specifier) {
      pieces.push_back({Piece::kVerbatim, letter});
    } else if (letter == 'T' || letter == 'r') {
      Compile(letter == 'T' ? "%H:%i:%s" : "%h:%i:%s %p", is_time, pieces);
    } else if (letter == 'Y') {
      pieces.insert(pieces.end(), {{Piece::kPair, letter, 0}, {Piece::kPair, letter, 1}});
    } else if (pair != Text::npos && !(is_time && letter == 'H')) {
      pieces.push_back({Piece::kPair, letter, static_cast<uint8_t>(pair)});
    } else {
      pieces.push_back({Piece::kOther, letter});
    }
  }
}

std::vector<Piece> PiecesOf(const plan::Expr& call) {
  const Text format = TextArgument(call, 1);
  plan::Require(format.size() <= kMaxFormatBytes, "a date format is too long");
  std::vector<Piece> pieces;
  Compile(format, call.args[0].type.kind == TypeKind::kTime, pieces);
  return pieces;
}

// The longest unit of time, in microseconds, within which the result stays the same.
int64_t UnitOf(const plan::Expr& call) {
  if (call.args[0].type.kind == TypeKind::kDate) return kMicrosPerDay;
  const std::vector<Piece> pieces = PiecesOf(call);
  const auto shows = [&](Text letters) {
    return std::ranges::any_of(pieces, [&](Piece piece) {
      return piece.kind != Piece::kVerbatim && letters.find(piece.letter) != Text::npos;
    });
  };
  if (shows("f")) return 1;
  if (shows("sS")) return kMicrosPerSecond;
  if (shows("i")) return kMicrosPerMinute;
  return shows("HhIklp") ? kMicrosPerHour : kMicrosPerDay;
}

// At least `width` digits.
char* Digits(char* out, int64_t number, int64_t width = 1) {
  if (number < 0) *out++ = '-';
  number = std::abs(number);
  for (int64_t limit = 10; --width > 0; limit *= 10) {
    if (number < limit) *out++ = '0';
  }
  return std::to_chars(out, out + kMaxPieceBytes, number).ptr;
}

char* Word(char* out, Text word) { return std::ranges::copy(word, out).out; }

Text OrdinalEnding(int64_t day) {
  constexpr std::array<Text, 4> kEndings{"th", "st", "nd", "rd"};
  return kEndings[day / 10 == 1 || day % 10 > 3 ? 0 : day % 10];
}

struct Moment {
  // `clock` may pass a day.
  Moment(int64_t day_number, uint64_t clock) : days(day_number), date(ToCivil(days)) {
    const uint64_t seconds = clock / kMicrosPerSecond;
    hours = static_cast<int64_t>(seconds / 3600);
    micros = static_cast<int64_t>(clock % kMicrosPerSecond);
    const auto year = static_cast<uint64_t>(date.year);
    pairs = {year / 100,
             year % 100,
             static_cast<uint64_t>(date.month),
             static_cast<uint64_t>(date.day),
             seconds / 3600,
             seconds / 60 % 60,
             seconds % 60};
  }

  int64_t days;
  CivilDate date;
  int64_t hours;
  int64_t micros;
  std::array<uint64_t, kPairLetters.size()> pairs{};
};

// A letter that is no specifier stands for itself.
char* WriteSpecifier(char* out, char letter, const Moment& at) {
  switch (letter) {
    case 'c':
      return Digits(out, at.date.month);
    case 'M':
    case 'b':
      return Word(out, kMonthNames[at.date.month - 1].substr(0, letter == 'b' ? 3 : Text::npos));
    case 'e':
      return Digits(out, at.date.day);
    case 'D':
      return Word(Digits(out, at.date.day), OrdinalEnding(at.date.day));
    case 'j':
      return Digits(out, DayOfYear(at.days), 3);
    case 'W':
    case 'a':
      return Word(out, kDayNames[WeekdayOf(at.days)].substr(0, letter == 'a' ? 3 : Text::npos));
    case 'w':
      return Digits(out, WeekdayOf(at.days + 1));
    case 'U':
    case 'u':
    case 'V':
    case 'v':
      return WriteTwoDigits(out, WeekOf(at.days, static_cast<int64_t>(Text("UuVv").find(letter))).number);
    case 'X':
    case 'x':
      return Digits(out, WeekOf(at.days, letter == 'X' ? 2 : 3).year, 4);
    case 'H':
      return Digits(out, at.hours, 2);
    case 'k':
      return Digits(out, at.hours);
    case 'h':
    case 'I':
    case 'l':
      return Digits(out, (at.hours + 11) % 12 + 1, letter == 'l' ? 1 : 2);
    case 'p':
      return Word(out, at.hours % 24 < 12 ? "AM" : "PM");
    case 'f':
      return Digits(out, at.micros, 6);
    default:
      return Word(out, {&letter, 1});
  }
}

// Takes a TIME, or a number of the format's units since 1970.
class Format {
 public:
  Format(const plan::Expr& call, WorkContext& /*context*/) : Format(call.args[0].type, UnitOf(call)) {
    Use(TextArgument(call, 1));
  }
  Format(Type type, int64_t unit) : unit_(unit), is_time_(type.kind == TypeKind::kTime) {}

  void Use(Text format) {
    constexpr std::array<size_t, 3> kBytes{1, 2, kMaxPieceBytes};
    pieces_.clear();
    Compile(format, is_time_, pieces_);
    most_bytes_ = 1;
    for (const Piece piece : pieces_) most_bytes_ += kBytes[piece.kind];
  }

  Text operator()(Call& call, int64_t value, Text /*format*/) const {
    char* const text = call.Allocate(most_bytes_);
    char* out = text;
    if (is_time_ && value < 0) *out++ = '-';
    const auto magnitude = [=] { return value < 0 ? 0 - static_cast<uint64_t>(value) : value; };
    const int64_t days = is_time_ ? 0 : FloorDivide(value * unit_, kMicrosPerDay);
    const Moment at(days, is_time_ ? magnitude() : value * unit_ - days * kMicrosPerDay);
    for (const Piece piece : pieces_) {
      if (piece.kind == Piece::kPair) {
        out = WriteTwoDigits(out, at.pairs[piece.pair]);
      } else if (piece.kind == Piece::kVerbatim) {
        *out++ = piece.letter;
      } else {
        out = WriteSpecifier(out, piece.letter, at);
      }
    }
    return {text, out};
  }

 private:
  std::vector<Piece> pieces_;
  int64_t unit_;
  bool is_time_;
  // With a TIME's sign.
  size_t most_bytes_ = 1;
};

bool Uses(Text format, Text letters) {
  for (size_t at = 0; at + 1 < format.size(); ++at) {
    if (format[at] == '%' && letters.find(format[++at]) != Text::npos) return true;
  }
  return false;
}

// For a format that varies by row, what src/fe/sql/functions/date-format.ts does with a constant. The second argument
// has the letters of the specifiers of which it needs one, and the third those that it cannot have.
std::optional<Text> CheckedFormat(Call& call, Text format, Text needed, Text barred) {
  constexpr int64_t kMostCharacters = 128;
  if (format.size() > kMaxFormatBytes || CountCodePoints(format) > kMostCharacters)
    return call.Fail(ErrorKind::kLimitExceeded, "A date format can have at most 128 characters");
  if (format == "yyyyMMdd") format = "%Y%m%d";
  if (format == "yyyy-MM-dd") format = "%Y-%m-%d";
  if (format == "yyyy-MM-dd HH:mm:ss") format = "%Y-%m-%d %H:%i:%s";
  if (format.find("yyyy") != Text::npos || format.find("YYYY") != Text::npos)
    return call.Fail(ErrorKind::kInvalid, "A date format takes % specifiers, unlike '" + std::string(format) + "'");
  const bool is_usable = !format.empty() && (needed.empty() || Uses(format, needed)) && !Uses(format, barred);
  return is_usable ? std::optional(format) : std::nullopt;
}

// Takes a DATETIME or a TIME, and a format that CheckedFormat gave.
class FormatByRow {
 public:
  FormatByRow(const plan::Expr& call, WorkContext& /*context*/) : format_(call.args[0].type, 1) {}

  std::optional<Text> operator()(Call& call, int64_t value, Text format) {
    if (format.size() > kMaxFormatBytes) return std::nullopt;
    if (call.arg_type(0).kind != TypeKind::kTime && !kCalendarMicros.Contains(value)) return std::nullopt;
    if (format != last_) format_.Use(last_ = format);
    return format_(call, value, format);
  }

 private:
  Format format_;
  std::string last_;
};

const ScalarFunction& FormatForm() { return Form<Format, Costs<60>>(); }

Node* BuildDateFormat(Program& program, const plan::Expr& call, const Nodes& args) {
  const Type type = call.args[0].type;
  Node* units = BuildInCalendar(program, args[0], type);
  if (type.kind == TypeKind::kDateTime) units = BuildWholeUnits(program, units, UnitOf(call));
  return BuildLookup(program, FormatForm().build(program, call, {units, args[1]}), units);
}

const ScalarFunctions kFunctions{
    {"date_format", [](const plan::Expr& call) { return FormatForm().accepts(call) && HasDate(call.args[0].type); },
     BuildDateFormat},
    {"time_format",
     [](const plan::Expr& call) { return FormatForm().accepts(call) && call.args[0].type.kind == TypeKind::kTime; },
     FormatForm().build},
    RowFunction<KernelOf<CheckedFormat>>("checked_date_format", kPerByteMayFail),
    RowFunction<FormatByRow, Costs<100>>("date_format_by_row"),
};

}  // namespace
}  // namespace bulkhead
