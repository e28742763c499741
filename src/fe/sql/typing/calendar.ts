/** Dates and times as values and as text, in the proleptic Gregorian calendar of years 0 to 9999. */
import { simpleType } from '../../../common/types.ts';
import type { Constant } from '../bind-context.ts';
import { absolute, DATE, floorDivide, MAX_FRACTION_DIGITS } from './kinds.ts';

export const MICROS_PER_SECOND = 1_000_000n;
export const MICROS_PER_DAY = 86_400n * MICROS_PER_SECOND;
export const FIRST_MICROS = -719_528n * MICROS_PER_DAY;
export const LAST_MICROS = 2_932_897n * MICROS_PER_DAY - 1n;

// The patterns are in the syntax that JavaScript and DuckDB share, so that literals and columns are read alike.
export const DELIMITED_DATETIME = String.raw` *(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T]([01]?\d|2[0-3]):(\d\d?)(?::(\d\d?)(?:\.(\d+))?)?)? *`;
export const COMPACT_DATETIME = String.raw`(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d))?`;
export const DELIMITED_TIME = String.raw` *(-?)(\d{1,3}):([0-5]?\d)(?::([0-5]?\d)(?:\.(\d+))?)? *`;

const whole = (pattern: string): RegExp => new RegExp(`^${pattern}$`);
const DELIMITED = whole(DELIMITED_DATETIME);
const COMPACT = whole(COMPACT_DATETIME);
const CLOCK = whole(DELIMITED_TIME);

function utcDate(year: number, monthIndex: number, day: number): Date {
  const date = new Date(0);
  date.setUTCFullYear(year, monthIndex, day);
  return date;
}

function clockValue([hours, minutes, seconds, fraction = '']: (string | undefined)[]): [micros: bigint, scale: number] {
  const digits = fraction.slice(0, MAX_FRACTION_DIGITS);
  const wholeSeconds = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds ?? 0);
  return [BigInt(wholeSeconds) * MICROS_PER_SECOND + BigInt(digits.padEnd(MAX_FRACTION_DIGITS, '0')), digits.length];
}

/** A DATE, or a DATETIME with as many fraction digits as were written. */
export function parseDateTime(text: string): Constant | undefined {
  const match = DELIMITED.exec(text) ?? COMPACT.exec(text);
  if (!match) return undefined;
  const date = utcDate(Number(match[1]), Number(match[2]) - 1, Number(match[3]));
  if (date.getUTCMonth() !== Number(match[2]) - 1) return undefined;
  const midnight = BigInt(date.getTime()) * 1000n;
  if (match[4] === undefined) return { type: DATE, value: midnight / MICROS_PER_DAY };
  if (Number(match[4]) > 23 || Number(match[5]) > 59 || Number(match[6]) > 59) return undefined;
  const [micros, scale] = clockValue(match.slice(4));
  return { type: simpleType('DATETIME', scale), value: midnight + micros };
}

export function parseTime(text: string): Constant | undefined {
  const match = CLOCK.exec(text);
  if (!match) return undefined;
  const [micros, scale] = clockValue(match.slice(2));
  return { type: simpleType('TIME', scale), value: match[1] ? -micros : micros };
}

export function dayOf(micros: bigint): bigint {
  return floorDivide(micros, MICROS_PER_DAY);
}

export function timeOfDay(micros: bigint): bigint {
  return micros - dayOf(micros) * MICROS_PER_DAY;
}

export function formatDate(days: bigint): string {
  return new Date(Number(days) * 86_400_000).toISOString().replace(/T.*/, '');
}

export function formatTime(micros: bigint, scale: number): string {
  const seconds = absolute(micros) / MICROS_PER_SECOND;
  const clock = [seconds / 3600n, (seconds / 60n) % 60n, seconds % 60n].map((part) => String(part).padStart(2, '0'));
  const fraction = String(absolute(micros) % MICROS_PER_SECOND).padStart(MAX_FRACTION_DIGITS, '0');
  return `${micros < 0n ? '-' : ''}${clock.join(':')}${scale > 0 ? `.${fraction.slice(0, scale)}` : ''}`;
}

export function formatDateTime(micros: bigint, scale: number): string {
  return `${formatDate(dayOf(micros))} ${formatTime(timeOfDay(micros), scale)}`;
}

/** A day past the end of the new month becomes its last day. Undefined when far outside the calendar. */
export function addMonths(micros: bigint, months: bigint): bigint | undefined {
  const date = new Date(Number(dayOf(micros)) * 86_400_000);
  const moved = utcDate(date.getUTCFullYear(), date.getUTCMonth() + Number(months) + 1, 0);
  moved.setUTCDate(Math.min(moved.getUTCDate(), date.getUTCDate()));
  return Number.isNaN(moved.getTime()) ? undefined : BigInt(moved.getTime()) * 1000n + timeOfDay(micros);
}
