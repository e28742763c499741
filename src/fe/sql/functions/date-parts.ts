import { BulkheadError } from '../../../common/errors.ts';
import type { Operator, Scalar } from '../relation.ts';
import { arithmetic } from '../typing/arithmetic.ts';
import { kernelCall, operator } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { asDate, asTime } from '../typing/coercion.ts';
import { BIGINT, DATE, hasDate, INT } from '../typing/kinds.ts';
import { integerLiteral, literal, stringLiteral, textValue } from '../typing/literals.ts';
import { once } from '../typing/once.ts';
import { formatDate } from './date-format.ts';
import { constantNumber, constantText, kernel, type ScalarDefinition, scalar } from './definition.ts';
import { unitLiteral } from './intervals.ts';

type Part = (value: Scalar) => Scalar;

const datePart =
  (op: Operator): Part =>
  (value) =>
    operator(op, INT, asDate(value));

/** Also takes a TIME, whose hours can pass 23. */
function clockPart(op: Operator): Part {
  return (value) => (hasDate(value.type) ? operator(op, INT, value) : kernelCall(op.toLowerCase(), INT, asTime(value)));
}

const year = datePart('YEAR');
const quarter = datePart('QUARTER');
const month = datePart('MONTH');
const day = datePart('DAY');
const weekday = datePart('WEEKDAY');
const hour = clockPart('HOUR');
const minute = clockPart('MINUTE');
const second = clockPart('SECOND');
const microsecond: Part = (value) => kernelCall('microsecond', INT, asTime(value));
const dayOfYear: Part = (value) => kernelCall('dayofyear', INT, asDate(value));

const plusOne = (value: Scalar): Scalar => arithmetic('ADD', value, integerLiteral(1));
const dayOfWeek: Part = (value) => plusOne(arithmetic('MODULO', plusOne(weekday(value)), integerLiteral(7)));

const weekMode = (mode: Scalar | undefined): Scalar =>
  integerLiteral(mode ? constantNumber(mode, 'The mode', 0, 7) : 0);
const week = (value: Scalar, mode?: Scalar): Scalar => kernelCall('week', INT, asDate(value), weekMode(mode));
const yearWeek = (value: Scalar, mode?: Scalar): Scalar => kernelCall('yearweek', INT, value, weekMode(mode));
const ISO_WEEKS = integerLiteral(3);

/** Each part after the first has two digits. */
function digitsOf(...parts: Part[]): Part {
  const append = (number: Scalar, digits: Scalar): Scalar =>
    arithmetic('ADD', arithmetic('MULTIPLY', number, integerLiteral(100)), digits);
  return (value) => once('extract', [asDate(value)], ([date]) => parts.map((part) => part(date)).reduce(append));
}

const EXTRACTS = new Map<string, Part>(
  Object.entries({
    ...{ year, quarter, month, week, day, hour, minute, second, microsecond },
    dow: dayOfWeek,
    dayofweek: dayOfWeek,
    doy: dayOfYear,
    dayofyear: dayOfYear,
    year_month: digitsOf(year, month),
    day_hour: digitsOf(day, hour),
    day_minute: digitsOf(day, hour, minute),
    day_second: digitsOf(day, hour, minute, second),
    hour_minute: digitsOf(hour, minute),
    hour_second: digitsOf(hour, minute, second),
    minute_second: digitsOf(minute, second),
  }),
);

function extract(unit: Scalar, value: Scalar): Scalar {
  const part = EXTRACTS.get(constantText(unit, 'The unit').toLowerCase());
  if (!part)
    throw new BulkheadError('INVALID', `EXTRACT takes one of ${[...EXTRACTS.keys()].join(', ').toUpperCase()}`);
  return part(value);
}

const TRUNCATION_UNITS = [
  'year',
  'quarter',
  'month',
  'week',
  'day',
  'hour',
  'minute',
  'second',
  'millisecond',
  'microsecond',
];

/** Doris writes the unit second and StarRocks first. */
function truncate(first: Scalar, second: Scalar): Scalar {
  const unitOf = (value: Scalar): string | undefined =>
    TRUNCATION_UNITS.find((unit) => unit === textValue(value)?.toLowerCase());
  const unit = unitOf(second) ?? unitOf(first);
  if (!unit) throw new BulkheadError('INVALID', `DATE_TRUNC takes a constant unit: ${TRUNCATION_UNITS.join(', ')}`);
  const date = asDate(unitOf(second) ? first : second);
  if (unit === 'microsecond' || (unit === 'millisecond' && date.type.scale <= 3)) return date;
  if (unit === 'millisecond') {
    const period = [literal(BIGINT, 1n), unitLiteral(unit)];
    return kernelCall('date_floor', date.type, date, literal(date.type, 0n), ...period);
  }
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
  scalar('WEEKOFYEAR|WEEK_ISO(date)', 'The ISO week.', (value) => week(value, ISO_WEEKS)),
  scalar('YEARWEEK(date[, integer])', "The week's year times 100, plus the week.", yearWeek),
  scalar('DAYNAME(date)', 'The English name of the day.', (value) => formatDate(value, stringLiteral('%W'))),
  scalar('MONTHNAME(date)', 'The English name of the month.', (value) => formatDate(value, stringLiteral('%M'))),
  scalar(
    'EXTRACT(string, moment)',
    'Written `EXTRACT(unit FROM x)`: one part, or the digits of a range such as YEAR_MONTH.',
    extract,
  ),
  scalar(
    'DATE_TRUNC(moment, moment)',
    "The start of the date's year, quarter, month, week (Monday), day, hour, minute, second, millisecond or microsecond. The unit may come first or second.",
    truncate,
  ),
  kernel('LAST_DAY(date)', 'The last day of the month.', DATE),
  scalar('TO_MONDAY(date)', 'The Monday of the week.', (value) => truncate(castTo(value, DATE), stringLiteral('week'))),
];
