/** MySQL's eight ways to number weeks. Each function takes the SQL of a date and gives SQL. */

const startsOnMonday = (mode: number): boolean => mode % 2 === 1;

/** Week 1 is either the first with four days in the year, or the first that starts in it. */
const needsFourDays = (mode: number): boolean => [1, 3, 4, 6].includes(mode);

/** The day that decides which year a week belongs to: its fourth or its first. */
function decidingDay(date: string, mode: number): string {
  const daysIntoWeek = startsOnMonday(mode) ? `(isodow(${date}) - 1)` : `dayofweek(${date})`;
  return `(${date}::DATE + (${needsFourDays(mode) ? 3 : 0} - ${daysIntoWeek})::INTEGER)`;
}

export function weekYearSql(date: string, mode: number): string {
  return `year(${decidingDay(date, mode)})`;
}

/** Modes 2, 3, 6 and 7 count within the week's year, from 1. The others count within the date's year, from 0. */
export function weekSql(date: string, mode: number): string {
  const day = decidingDay(date, mode);
  const dayOfYear = mode & 2 ? `dayofyear(${day})` : `(${day} - make_date(year(${date}), 1, 1) + 1)`;
  return `((${dayOfYear} + 6) // 7)`;
}
