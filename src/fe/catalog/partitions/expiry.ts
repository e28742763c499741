/** StarRocks's `partition_live_number` and `partition_ttl`. */
import { invalid } from '../../../common/errors.ts';
import { addMonths, FIRST_MICROS, toMicros } from '../../sql/typing/calendar.ts';
import { DATETIME } from '../../sql/typing/kinds.ts';
import { timeZoneNamed, wallClock } from '../../sql/typing/time-zone.ts';
import type { TableColumn } from '../table.ts';
import { cutOf, fromMicros } from './cuts.ts';
import { isDynamic } from './dynamic.ts';
import type { Layout, Partition } from './layout.ts';
import { before, compareEdges, type KeyRange } from './ranges.ts';
import { type Partitioned, schemeOf } from './scheme.ts';

export const LIVE_NUMBER = 'partition_live_number';
export const TTL = 'partition_ttl';
export const CONDITION = 'partition_retention_condition';

const TTL_FORM = /^\s*(?:(\d{1,6})\s+(hour|day|week|month|year)s?)?\s*$/i;

export const EXPIRY_PROPERTIES: [string, RegExp][] = [
  [LIVE_NUMBER, /^(-1|[1-9]\d{0,8})$/],
  [TTL, TTL_FORM],
  [CONDITION, /^/],
];

/** Each is undefined if it is off. */
export function expiryOf({ properties }: Pick<Partitioned, 'properties'>) {
  const liveNumber = Number(properties[LIVE_NUMBER]);
  const [, count, unit = ''] = TTL_FORM.exec(properties[TTL] ?? '') ?? [];
  return {
    liveNumber: liveNumber > 0 ? liveNumber : undefined,
    ttl: Number(count) > 0 ? cutOf(unit.toLowerCase(), Number(count), DATETIME) : undefined,
    condition: properties[CONDITION]?.trim() || undefined,
  };
}

/** Whether the table's properties have partitions made or dropped as time passes. */
export function hasRetention(table: Partitioned): boolean {
  return table.partitioning !== undefined && (isDynamic(table) || Object.values(expiryOf(table)).some(Boolean));
}

export function checkExpiry(table: Partitioned): void {
  const { liveNumber, ttl, condition } = expiryOf(table);
  if ((liveNumber || ttl) && !schemeOf(table).isByTime) {
    throw invalid(`'${ttl ? TTL : LIVE_NUMBER}' needs partitions that are ranges of one DATE or DATETIME column`);
  }
  if (condition && !table.partitioning) throw invalid(`'${CONDITION}' needs a partitioned table`);
}

/** Those past either limit. One that holds only NULL has no age. */
export function agedPartitions(table: Partitioned, layout: Layout, nowMs: number, zone: string): Partition[] {
  const { liveNumber = Number.POSITIVE_INFINITY, ttl } = expiryOf(table);
  const scheme = schemeOf(table);
  if (!scheme.isByTime) return [];
  const { type } = scheme.columns[0] as TableColumn;
  const now = wallClock(timeZoneNamed(zone), BigInt(nowMs) * 1000n);
  const rangeOf = ({ ranges }: Partition): KeyRange => ranges[0] as KeyRange;
  const begun = layout.regular.partitions.filter((partition) => {
    const { from, to } = rangeOf(partition);
    return to.values[0] !== null && compareEdges(from, before(fromMicros(now, type))) <= 0;
  });
  const oldest = ttl && (ttl.inMonths ? addMonths(now, -ttl.length) : now - ttl.length);
  const isOld = (partition: Partition): boolean => {
    const [end] = rangeOf(partition).to.values;
    return (
      oldest !== undefined && oldest > FIRST_MICROS && end !== undefined && toMicros({ type, value: end }) <= oldest
    );
  };
  return begun.filter((partition, place) => place < begun.length - liveNumber || isOld(partition));
}
