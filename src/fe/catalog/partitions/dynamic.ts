/** Doris's and StarRocks's `dynamic_partition.*`: a window of periods around the present. */
import { invalid } from '../../../common/errors.ts';
import { MAX_LOAD_PARTITIONS } from '../../../common/limits.ts';
import { refuse } from '../../sql/refuse.ts';
import {
  dayOf,
  FIRST_MICROS,
  formatDate,
  LAST_MICROS,
  MICROS_PER_DAY,
  parseDateTime,
  toMicros,
} from '../../sql/typing/calendar.ts';
import { DATETIME, hasDate } from '../../sql/typing/kinds.ts';
import { findTimeZone, timeZoneNamed, wallClock } from '../../sql/typing/time-zone.ts';
import type { TableColumn } from '../table.ts';
import { cutOf, fromMicros, pieceOf } from './cuts.ts';
import type { Layout, NewPartition, Partition } from './layout.ts';
import { freeName, periodName } from './names.ts';
import { before, compareEdges, type Edge, type KeyRange, overlap } from './ranges.ts';
import { type Partitioned, schemeOf } from './scheme.ts';

export const DYNAMIC_PREFIX = 'dynamic_partition.';
/** What both peers print for a `start` that drops nothing. */
export const NO_START = -(2 ** 31);
/** More periods back than this are before the year 0, or too many to list. */
const MAX_PERIODS_BACK = 1_000_000;
const SUNDAY = 7;

const FLAG = /^(true|false)$/i;
const HINT = /^/;
const FORMS: Record<string, [{ test(text: string): unknown }, string?]> = {
  enable: [FLAG, 'true or false'],
  time_unit: [/^(hour|day|week|month|year)$/i, 'HOUR, DAY, WEEK, MONTH or YEAR'],
  start: [/^-[1-9]\d{0,9}$/, 'a negative number of periods'],
  end: [/^\d{1,9}$/, 'a number of periods'],
  prefix: [/^[A-Za-z][\w-]{0,49}$/, 'a letter, and then up to 49 letters, digits and underscores'],
  create_history_partition: [FLAG, 'true or false'],
  history_partition_num: [/^(-1|\d{1,9})$/, 'a number of periods, or -1'],
  start_day_of_week: [/^[1-7]$/, '1 for Monday, to 7'],
  start_day_of_month: [/^([1-9]|1\d|2[0-8])$/, '1 to 28'],
  reserved_history_periods: [{ test: reservedPeriods }, 'such as [2024-01-01,2024-01-31],[2024-06-01,2024-06-30]'],
  time_zone: [{ test: findTimeZone }, 'a time zone'],
  buckets: [HINT],
  hot_partition_num: [HINT],
  replication_allocation: [HINT],
  replication_num: [HINT],
  storage_medium: [HINT],
  storage_policy: [/^$/, 'nothing, as there is one storage'],
};

export interface DynamicRules {
  isEnabled: boolean;
  unit: string;
  start: number;
  end: number;
  prefix: string;
  /** How many past periods are made. */
  history: number;
  weekday: number;
  dayOfMonth: number;
  /** The first and last moment of each. */
  reserved: [bigint, bigint][];
  timeZone: string | undefined;
}

function reservedPeriods(text: string): [bigint, bigint][] | undefined {
  if (/^(null)?$/i.test(text)) return [];
  const periods: [bigint, bigint][] = [];
  const rest = text.replace(/\[([^[\],]*),([^[\],]*)\]/g, (whole, ...ends: string[]) => {
    const [first, last] = ends.slice(0, 2).map((end) => parseDateTime(end.trim()));
    if (!first || !last || toMicros(first) > toMicros(last)) return whole;
    periods.push([toMicros(first), toMicros(last) + (last.type.kind === 'DATE' ? MICROS_PER_DAY - 1n : 0n)]);
    return '';
  });
  return /^[\s,]*$/.test(rest) ? periods : undefined;
}

export function checkDynamicProperty(key: string, value: string): void {
  const name = key.slice(DYNAMIC_PREFIX.length);
  if (!Object.hasOwn(FORMS, name)) refuse(`The property '${key}'`);
  const [form, expected] = FORMS[name] as (typeof FORMS)[string];
  if (!form.test(value)) throw invalid(`'${key}' cannot be '${value.slice(0, 80)}': expected ${expected}`);
}

export function isDynamic({ properties }: Pick<Partitioned, 'properties'>): boolean {
  const enable = properties[`${DYNAMIC_PREFIX}enable`];
  return enable ? /true/i.test(enable) : Object.keys(properties).some((key) => key.startsWith(DYNAMIC_PREFIX));
}

/** Undefined for a table that has none. Throws if they are on, and do not suit the table. */
export function dynamicRulesOf(table: Partitioned): DynamicRules | undefined {
  const read = (name: string): string | undefined => table.properties[DYNAMIC_PREFIX + name];
  const [isEnabled, unit, end] = [isDynamic(table), read('time_unit')?.toLowerCase(), read('end')];
  if (unit === undefined || end === undefined) {
    if (isEnabled) throw invalid(`Dynamic partitions need '${DYNAMIC_PREFIX}time_unit' and '${DYNAMIC_PREFIX}end'`);
    return undefined;
  }
  const [start, past] = [Number(read('start') ?? NO_START), Number(read('history_partition_num') ?? -1)];
  const wantsHistory = /true/i.test(read('create_history_partition') ?? `${past > 0}`);
  const rules = {
    isEnabled,
    unit,
    start,
    end: Number(end),
    prefix: read('prefix') ?? 'p',
    history: wantsHistory ? Math.min(-start, past < 0 ? Number.POSITIVE_INFINITY : past) : 0,
    weekday: Number(read('start_day_of_week') ?? 1),
    dayOfMonth: Number(read('start_day_of_month') ?? 1),
    reserved: reservedPeriods(read('reserved_history_periods') ?? '') ?? [],
    timeZone: read('time_zone'),
  };
  if (!isEnabled) return rules;
  const { method, columns } = schemeOf(table);
  const kinds = unit === 'hour' ? ['DATETIME'] : ['DATE', 'DATETIME', 'INT', 'BIGINT'];
  if (method !== 'RANGE' || columns.length !== 1 || !kinds.includes(columns[0]?.type.kind as string)) {
    throw invalid(`Dynamic partitions by ${unit} need PARTITION BY RANGE of one column of ${kinds.join(', ')}`);
  }
  if (rules.history + rules.end >= MAX_LOAD_PARTITIONS) {
    throw invalid(`Dynamic partitions span at most ${MAX_LOAD_PARTITIONS} periods, from their history to their end`);
  }
  return rules;
}

/** An integer column holds a day as 20240131. */
function edgeAt(micros: bigint, { type }: TableColumn): Edge {
  return before(hasDate(type) ? fromMicros(micros, type) : BigInt(formatDate(dayOf(micros)).replaceAll('-', '')));
}

/** The period so many after the one of `now`, if the calendar has it. */
function periodAt(
  { unit, weekday, dayOfMonth }: DynamicRules,
  now: bigint,
  later: number,
): [bigint, bigint] | undefined {
  if (later < -MAX_PERIODS_BACK || (unit === 'year' && later < -10_000)) return undefined;
  const shift = BigInt((unit === 'week' ? weekday : unit === 'month' ? dayOfMonth : 1) - 1) * MICROS_PER_DAY;
  const [start, end] = pieceOf(now - shift, cutOf(unit, 1, DATETIME), DATETIME, later);
  return start >= FIRST_MICROS && end + shift <= LAST_MICROS ? [start + shift, end + shift] : undefined;
}

/** The periods that the table lacks, and its partitions that lie wholly before the window and are not reserved. NULL has no age. */
export function dynamicChanges(
  table: Partitioned,
  layout: Layout,
  nowMs: number,
  defaultZone: string,
): { missing: NewPartition[]; expired: Partition[] } {
  const rules = dynamicRulesOf(table);
  if (!rules?.isEnabled) return { missing: [], expired: [] };
  const column = schemeOf(table).columns[0] as TableColumn;
  const now = wallClock(timeZoneNamed(rules.timeZone ?? defaultZone), BigInt(nowMs) * 1000n);
  const missing: NewPartition[] = [];
  for (let later = -rules.history; later <= rules.end; later++) {
    const period = periodAt(rules, now, later);
    const range = period && { from: edgeAt(period[0], column), to: edgeAt(period[1], column) };
    if (!range || layout.regular.overlapping(range)) continue;
    const wanted = rules.prefix + periodName(period[0], rules.unit, SUNDAY);
    const name = freeName(wanted, [range], (candidate) => layout.named(candidate) !== undefined);
    missing.push({ name, ranges: [range], kind: 'listed' });
  }
  const [oldest] = periodAt(rules, now, rules.start) ?? [];
  if (oldest === undefined) return { missing, expired: [] };
  const reserved = rules.reserved.map(([first, last]) => ({
    from: edgeAt(first, column),
    to: { ...edgeAt(last, column), after: true },
  }));
  const isExpired = (range: KeyRange): boolean =>
    range.to.values[0] !== null &&
    compareEdges(range.to, edgeAt(oldest, column)) <= 0 &&
    !reserved.some((kept) => overlap(kept, range));
  return { missing, expired: layout.regular.partitions.filter(({ ranges }) => ranges.every(isExpired)) };
}

/** Whether a load makes the partitions that it needs. A table whose list is empty takes every row. */
export function makesPartitions(table: Partitioned, layout: Layout): boolean {
  return table.partitioning?.automatic !== undefined || (!layout.hasListed && !isDynamic(table));
}
