import { BulkheadError } from '../../../common/errors.ts';
import { simpleType, type Type } from '../../../common/types.ts';
import type { Scalar } from '../relation.ts';
import { kernelCall } from '../typing/build.ts';
import { castTo } from '../typing/cast.ts';
import { asDateTime } from '../typing/coercion.ts';
import { DATE, MAX_FRACTION_DIGITS, STRING } from '../typing/kinds.ts';
import { isNullLiteral, literal, stringLiteral } from '../typing/literals.ts';
import { constantText, type ScalarDefinition, scalar } from './definition.ts';
import { respelled } from './foreign-format.ts';

const MAX_FORMAT_LENGTH = 128;

/** The three formats that Doris also accepts in Java's notation. */
const JAVA_FORMATS = new Map([
  ['yyyyMMdd', '%Y%m%d'],
  ['yyyy-MM-dd', '%Y-%m-%d'],
  ['yyyy-MM-dd HH:mm:ss', '%Y-%m-%d %H:%i:%s'],
]);

/** In `%` specifiers. */
function formatText(format: Scalar): string {
  const text = constantText(format, 'A date format');
  if (text.length > MAX_FORMAT_LENGTH) {
    throw new BulkheadError('LIMIT_EXCEEDED', `A date format can have at most ${MAX_FORMAT_LENGTH} characters`);
  }
  const meant = JAVA_FORMATS.has(text) ? undefined : respelled(text);
  if (meant) throw new BulkheadError('INVALID', `A date format takes % specifiers: write '${meant}' for '${text}'`);
  return JAVA_FORMATS.get(text) ?? text;
}

/** Whether a format has a specifier with one of these letters. */
function uses(format: string, letters: string): boolean {
  return format.match(/%./gs)?.some((specifier) => letters.includes(specifier.slice(1))) ?? false;
}

const OF_DAYS = 'abcDdejMmUuVvWwXxYy';

/** A format that varies by row. It becomes NULL if it has no specifier that is `needed`, or one that is `barred`. */
function byRow(format: Scalar, needed = '', barred = ''): Scalar {
  return kernelCall('checked_date_format', STRING, format, stringLiteral(needed), stringLiteral(barred));
}

export function formatDate(date: Scalar, pattern: Scalar): Scalar {
  if (pattern.kind !== 'literal') return kernelCall('date_format_by_row', STRING, asDateTime(date), byRow(pattern));
  const format = isNullLiteral(pattern) ? '' : formatText(pattern);
  return format === '' ? literal(STRING, null) : kernelCall('date_format', STRING, date, stringLiteral(format));
}

function formatTime(time: Scalar, pattern: Scalar): Scalar {
  if (pattern.kind !== 'literal') return kernelCall('date_format_by_row', STRING, time, byRow(pattern, '', OF_DAYS));
  const format = isNullLiteral(pattern) ? '' : formatText(pattern);
  if (format === '' || uses(format, OF_DAYS)) return literal(STRING, null);
  return kernelCall('time_format', STRING, time, stringLiteral(format));
}

export function parseDate(text: Scalar, pattern: Scalar): Scalar {
  if (pattern.kind !== 'literal')
    return kernelCall(
      'str_to_date',
      simpleType('DATETIME', MAX_FRACTION_DIGITS),
      text,
      byRow(pattern, 'Yy', 'UuVvwXx'),
    );
  const format = isNullLiteral(pattern) ? '' : formatText(pattern);
  const readAs = (type: Type): Scalar => kernelCall('str_to_date', type, text, stringLiteral(format));
  if (/^(%X *%V|%x *%v) *%W$/.test(format)) return readAs(DATE);
  if (uses(format, 'UuVvwXx')) {
    throw new BulkheadError('NOT_SUPPORTED', `STR_TO_DATE reads weeks only as '%X%V %W' or '%x%v %W'`);
  }
  const scale = uses(format, 'f') ? MAX_FRACTION_DIGITS : 0;
  if (uses(format, 'Yy')) return readAs(uses(format, 'HkhIlisSfTr') ? simpleType('DATETIME', scale) : DATE);
  const isClock = uses(format, 'HkhIlisSfTrp') && !uses(format, 'mcMbdeDj');
  return isClock ? readAs(simpleType('TIME', scale)) : literal(DATE, null);
}

export const DATE_FORMAT_FUNCTIONS: ScalarDefinition[] = [
  scalar(
    'DATE_FORMAT(date, string)',
    "A date in a format of MySQL's `%` specifiers, such as `%Y-%m-%d %H:%i:%s`. Of Java's patterns, `yyyyMMdd`, `yyyy-MM-dd` and `yyyy-MM-dd HH:mm:ss` work, and any other is an error.",
    formatDate,
  ),
  scalar('TIME_FORMAT(time, string)', 'The same for a TIME.', formatTime),
  scalar(
    'STR_TO_DATE(string, string)',
    'Text read by such a format, or NULL. A missing month or day is 1. Weeks are read only as `%X%V %W` or `%x%v %W`. A format that is no constant gives a DATETIME(6), and must have a year and no week.',
    parseDate,
  ),
  scalar('STR2DATE(string, string)', 'The same, as a DATE.', (text, pattern) => castTo(parseDate(text, pattern), DATE)),
];
