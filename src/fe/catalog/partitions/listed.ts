/** Turns the partitions that a statement lists into ranges of keys. */
import { BulkheadError } from '../../../common/errors.ts';
import { MAX_TABLE_PARTITIONS } from '../../../common/limits.ts';
import type { Value } from '../../../common/types.ts';
import { addMonths, toMicros } from '../../sql/typing/calendar.ts';
import { hasDate, isInteger } from '../../sql/typing/kinds.ts';
import { valueFromText } from '../../sql/typing/text-value.ts';
import type { TableColumn } from '../table.ts';
import { cutOf, fromMicros, isTimeUnit, isWithinDay } from './cuts.ts';
import type { NewPartition } from './layout.ts';
import { periodName } from './names.ts';
import { before, compareEdges, type Edge, inOrder, type KeyRange, LOWEST, pointAt } from './ranges.ts';
import { keyOf, type Scheme } from './scheme.ts';

/** A value for each partition column, or in a range for the leading ones. */
export type PartitionKey = ({ text: string } | 'MAXVALUE' | 'NULL')[];

interface Named {
  name: string;
  ifNotExists?: boolean;
  properties?: [string, string][] | null;
}

/** Stands for many. Its `step` is such as `1 MONTH`, or a number. `START ... END` and `FROM ... TO` name them differently. */
interface Batch {
  from: PartitionKey;
  to: PartitionKey;
  step: string;
  isStartEnd?: boolean;
}

/** A range with no `from` starts where the one below it ends. */
export type ListedPartition = (Named & ({ keys: PartitionKey[] } | { from?: PartitionKey; to: PartitionKey })) | Batch;

export const badPartitions = (problem: string): BulkheadError =>
  new BulkheadError('INVALID', `Invalid partitions: ${problem}`);

export function tooManyPartitions(): BulkheadError {
  return new BulkheadError('LIMIT_EXCEEDED', `A table has at most ${MAX_TABLE_PARTITIONS} partitions`);
}

function edgeOf(key: PartitionKey, columns: readonly TableColumn[]): Edge {
  if (key.length > columns.length) throw badPartitions(`${key.length} values are given for ${columns.length} columns`);
  const values: Value[] = [];
  for (const [place, bound] of key.entries()) {
    if (bound === 'MAXVALUE') return { values, after: true };
    const { name, type } = columns[place] as TableColumn;
    const value = bound === 'NULL' ? null : valueFromText(bound.text, type);
    if (bound !== 'NULL' && (value === null || Number.isNaN(value))) {
      throw badPartitions(`'${bound.text.slice(0, 80)}' is no value of column '${name}'`);
    }
    values.push(value);
  }
  return { values, after: false };
}

function pointsOf(name: string, keys: PartitionKey[], scheme: Scheme): KeyRange[] {
  const points = keys.map((key) => {
    const edge = edgeOf(key, scheme.columns);
    if (edge.values.length < scheme.columns.length) throw badPartitions(`'${name}' needs a value for each column`);
    if (compareEdges(edge, before(...keyOf(scheme, edge.values))) !== 0) {
      throw badPartitions(`the values of '${name}' must be the starts of periods`);
    }
    return pointAt(edge.values);
  });
  return inOrder(points);
}

/** A batch of years may be written `2024`, one of months `2024-01`, and one of hours `2024-01-31 09`. */
function completed(key: PartitionKey): PartitionKey {
  return key.map((bound) => {
    if (typeof bound === 'string') return bound;
    const text = bound.text
      .replace(/^\d{4}$/, '$&-01')
      .replace(/^\d{4}-\d\d$/, '$&-01')
      .replace(/^\d{4}-\d\d-\d\d \d\d$/, '$&:00:00');
    return { text };
  });
}

function expand({ from, to, step, isStartEnd }: Batch, { columns }: Scheme): Omit<NewPartition, 'kind'>[] {
  const [digits, unit = ''] = step.toLowerCase().split(' ');
  const [{ type }, count] = [columns[0] as TableColumn, Number(digits)];
  const isDate = hasDate(type);
  const fitsColumn = isDate
    ? isTimeUnit(unit) && !(type.kind === 'DATE' && isWithinDay(unit))
    : isInteger(type) && !unit;
  const [start, end] = [from, to].map((key) => edgeOf(isDate ? completed(key) : key, columns).values[0]);
  if (columns.length > 1 || !fitsColumn || !Number.isSafeInteger(count) || count < 1) {
    throw badPartitions(`a batch needs one integer column and a number, or one date column and a unit that suits it`);
  }
  if (typeof start !== 'bigint' || typeof end !== 'bigint' || start >= end) {
    throw badPartitions('a batch must start at a value, and end at a greater one');
  }
  const { length, inMonths } = isDate ? cutOf(unit, count, type) : { length: BigInt(count), inMonths: false };
  const boundary = (steps: number): bigint => {
    const micros = inMonths ? addMonths(toMicros({ type, value: start }), length * BigInt(steps)) : undefined;
    const value = inMonths ? (micros === undefined ? end : fromMicros(micros, type)) : start + length * BigInt(steps);
    return value < end ? value : end;
  };
  const partitions: Omit<NewPartition, 'kind'>[] = [];
  for (let low = start; low < end; ) {
    if (partitions.length === MAX_TABLE_PARTITIONS) throw tooManyPartitions();
    const high = boundary(partitions.length + 1);
    const numbers = (isStartEnd ? `${low}` : `${low}_${high}`).replaceAll('-', '_');
    const name = `${isStartEnd ? 'p' : 'p_'}${isDate ? periodName(toMicros({ type, value: low }), unit) : numbers}`;
    partitions.push({ name, ranges: [{ from: before(low), to: before(high) }] });
    low = high;
  }
  return partitions;
}

/** `present` are the ranges that they join. Names and overlaps are not checked. */
export function partitionsListed(
  listed: readonly ListedPartition[],
  scheme: Scheme,
  present: readonly KeyRange[] = [],
): Omit<NewPartition, 'kind'>[] {
  if (listed.some((partition) => 'keys' in partition !== (scheme.method === 'LIST'))) {
    throw badPartitions('PARTITION BY LIST takes VALUES IN, and PARTITION BY RANGE takes ranges');
  }
  const open = new Set<KeyRange>();
  let count = 0;
  const partitions = listed.flatMap((partition) => {
    if ('keys' in partition)
      return [{ name: partition.name, ranges: pointsOf(partition.name, partition.keys, scheme) }];
    if ('step' in partition) {
      const batch = expand(partition, scheme);
      count += batch.length;
      if (count > MAX_TABLE_PARTITIONS) throw tooManyPartitions();
      return batch;
    }
    const { name, from, to } = partition;
    const range = { from: from ? edgeOf(from, scheme.columns) : LOWEST, to: edgeOf(to, scheme.columns) };
    if (!from) open.add(range);
    return [{ name, ranges: [range] }];
  });
  if (open.size === 0) return partitions;
  const all = [...present, ...partitions.flatMap(({ ranges }) => ranges)];
  all.sort((left, right) => compareEdges(left.to, right.to));
  for (const [place, range] of all.entries()) if (open.has(range)) range.from = all[place - 1]?.to ?? LOWEST;
  return partitions;
}
