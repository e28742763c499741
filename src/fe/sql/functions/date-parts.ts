import { BulkheadError } from '../../../common/errors.ts';
import type { Operator, Scalar } from '../relation.ts';
import { arithmetic } from '../typing/arithmetic.ts';
import { duckdbCall, operator } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { asDate, asDateTime, asTime } from '../typing/coercion.ts';
import { BIGINT, DATE, hasDate, INT, STRING } from '../typing/kinds.ts';
import { integerLiteral, stringLiteral, textValue } from '../typing/literals.ts';
import { constantNumber, constantText, mapped, type ScalarDefinition, scalar } from './definition.ts';
import { weekSql, weekYearSql } from './weeks.ts';

type Part = (value: Scalar) => Scalar;

const datePart =
  (op: Operator): Part =>
  (value) =>
    operator(op, INT, asDate(value));

/** Also takes a TIME, whose hours can pass 23. */
function clockPart(op: Operator, template: string): Part {
  return (value) =>
    hasDate(value.type) ? operator(op, INT, value) : duckdbCall(op.toLowerCase(), INT, template, asTime(value));
}

const year = datePart('YEAR');
const quarter = datePart('QUARTER');
const month = datePart('MONTH');
const day = datePart('DAY');
const weekday = datePart('WEEKDAY');
const hour = clockPart('HOUR', 'abs($1) // 3600000000');
const minute = clockPart('MINUTE', 'abs($1) // 60000000 % 60');
const second = clockPart('SECOND', 'abs($1) // 1000000 % 60');
const microsecond: Part = (value) => duckdbCall('microsecond', INT, 'abs($1) % 1000000', asTime(value));
const dayOfYear: Part = (value) => duckdbCall('dayofyear', INT, 'dayofyear($1)', asDate(value));

const plusOne = (value: Scalar): Scalar => arithmetic('ADD', value, integerLiteral(1));
const dayOfWeek: Part = (value) => plusOne(arithmetic('MODULO', plusOne(weekday(value)), integerLiteral(7)));

const weekMode = (mode: Scalar | undefined): number => (mode ? constantNumber(mode, 'The mode', 0, 7) : 0);
const week = (value: Scalar, mode?: Scalar): Scalar =>
  duckdbCall('week', INT, weekSql('$1', weekMode(mode)), asDate(value));

function yearWeek(value: Scalar, given?: Scalar): Scalar {
  const mode = weekMode(given) | 2;
  return duckdbCall('yearweek', INT, `${weekYearSql('$1', mode)} * 100 + ${weekSql('$1', mode)}`, value);
}

const digitsOf =
  (format: string): Part =>
  (value) =>
    duckdbCall('extract', BIGINT, `strftime($1, '${format}')`, asDateTime(value));

const EXTRACTS = new Map<string, Part>(
  Object.entries({
    ...{ year, quarter, month, week, day, hour, minute, second, microsecond },
    dow: dayOfWeek,
    dayofweek: dayOfWeek,
    doy: dayOfYear,
    dayofyear: dayOfYear,
    year_month: digitsOf('%Y%m'),
    day_hour: digitsOf('%d%H'),
    day_minute: digitsOf('%d%H%M'),
    day_second: digitsOf('%d%H%M%S'),
    hour_minute: digitsOf('%H%M'),
    hour_second: digitsOf('%H%M%S'),
    minute_second: digitsOf('%M%S'),
  }),
);

function extract(unit: Scalar, value: Scalar): Scalar {
  const part = EXTRACTS.get(constantText(unit, 'The unit').toLowerCase());
  if (!part)
    throw new BulkheadError('INVALID', `EXTRACT takes one of ${[...EXTRACTS.keys()].join(', ').toUpperCase()}`);
  return part(value);
}

const TRUNCATION_UNITS = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'];

/** Doris writes the unit second and StarRocks first. */
function truncate(first: Scalar, second: Scalar): Scalar {
  const unitOf = (value: Scalar): string | undefined =>
    TRUNCATION_UNITS.find((unit) => unit === textValue(value)?.toLowerCase());
  const unit = unitOf(second) ?? unitOf(first);
  if (!unit) throw new BulkheadError('INVALID', `DATE_TRUNC takes a constant unit: ${TRUNCATION_UNITS.join(', ')}`);
  const date = asDate(unitOf(second) ? first : second);
  return operator('DATE_TRUNC', date.type, date, stringLiteral(unit));
}

export const DATE_PART_FUNCTIONS: ScalarDefinition[] = [
  scalar('DATE|TO_DATE(date)', 'The date without its time.', (value) => castTo(value, DATE)),
  scalar('TIME(time)', 'The time of day.', (value) => value),
  scalar('TIMESTAMP(datetime)', 'As a DATETIME.', (value) => value),
  scalar('YEAR(date)', 'The year.', year),
  scalar('QUARTER(date)', 'The quarter, 1 to 4.', quarter),
  scalar('MONTH(date)', 'The month, 1 to 12.', month),
  scalar('DAY|DAYOFMONTH(date)', 'The day of the month.', day),
  scalar('DAYOFWEEK(date)', '1 for Sunday to 7 for Saturday.', dayOfWeek),
  scalar('WEEKDAY(date)', '0 for Monday to 6 for Sunday.', weekday),
  scalar('DAYOFWEEK_ISO(date)', '1 for Monday to 7 for Sunday.', (value) => plusOne(weekday(value))),
  scalar('DAYOFYEAR(date)', 'The day of the year, from 1.', dayOfYear),
  scalar('HOUR(moment)', 'The hour of a DATETIME or TIME.', hour),
  scalar('MINUTE(moment)', 'The minute.', minute),
  scalar('SECOND(moment)', 'The second.', second),
  scalar('MICROSECOND(moment)', 'The fraction of the second, in millionths.', microsecond),
  scalar(
    'WEEK(date[, integer])',
    "The week of the year in one of MySQL's modes 0 to 7. In mode 0, week 1 starts on the first Sunday.",
    week,
  ),
  mapped('WEEKOFYEAR|WEEK_ISO(date)', 'The ISO week.', INT, 'weekofyear($1)'),
  scalar('YEARWEEK(date[, integer])', "The week's year times 100, plus the week.", yearWeek),
  mapped('DAYNAME(date)', 'The English name of the day.', STRING, 'dayname($1)'),
  mapped('MONTHNAME(date)', 'The English name of the month.', STRING, 'monthname($1)'),
  scalar(
    'EXTRACT(string, moment)',
    'Written `EXTRACT(unit FROM x)`: one part, or the digits of a range such as YEAR_MONTH.',
    extract,
  ),
  scalar(
    'DATE_TRUNC(moment, moment)',
    "The start of the date's year, quarter, month, week (Monday), day, hour, minute or second. The unit may come first or second.",
    truncate,
  ),
  mapped('LAST_DAY(date)', 'The last day of the month.', DATE, 'last_day($1)'),
  scalar('TO_MONDAY(date)', 'The Monday of the week.', (value) => truncate(castTo(value, DATE), stringLiteral('week'))),
];
