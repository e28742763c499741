#pragma once

#include <cstdint>

// The proleptic Gregorian calendar, with days counted from 1970-01-01.
namespace bulkhead {

inline constexpr int64_t kMicrosPerSecond = 1000000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

// Both for a positive divisor.
constexpr int64_t FloorDivide(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t FloorModulo(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

struct CivilDate {
  int64_t year;
  int64_t month;
  int64_t day;
};

// Years are taken to begin in March, which puts the leap day last and gives the months a five-month rhythm of 153 days.
inline constexpr int64_t kDaysFromMarchOfYearZero = 719468;
inline constexpr int64_t kDaysPer400Years = 146097;
inline constexpr int64_t kDaysPer4Years = 1461;

constexpr CivilDate ToCivil(int64_t days) {
  const int64_t quarter_days = 4 * (days + kDaysFromMarchOfYearZero) + 3;
  const int64_t century = FloorDivide(quarter_days, kDaysPer400Years);
  const int64_t in_century = FloorModulo(quarter_days, kDaysPer400Years) | 3;
  const int64_t day_of_year = in_century % kDaysPer4Years / 4;
  const int64_t months_after_march = (5 * day_of_year + 2) / 153;
  const int64_t next_year = months_after_march >= 10 ? 1 : 0;
  return {100 * century + in_century / kDaysPer4Years + next_year, months_after_march + 3 - 12 * next_year,
          day_of_year - (153 * months_after_march + 2) / 5 + 1};
}

constexpr int64_t ToDays(CivilDate date) {
  const int64_t year = date.year - (date.month < 3 ? 1 : 0);
  const int64_t leap_days = FloorDivide(year, 4) - FloorDivide(year, 100) + FloorDivide(year, 400);
  return 365 * year + leap_days + (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1 - kDaysFromMarchOfYearZero;
}

static_assert(ToDays({1970, 1, 1}) == 0 && ToDays({2000, 3, 1}) == 11017 && ToCivil(11016).day == 29);

}  // namespace bulkhead
