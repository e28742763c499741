/** The partitions that a write may fill, as its sink is told them, and which of them each file went to. */
import { BulkheadError } from '../../common/errors.ts';
import { MAX_LOAD_PARTITIONS, MAX_TABLE_PARTITIONS } from '../../common/limits.ts';
import { fromLiteral, toLiteral } from '../../common/types.ts';
import type { TableSink, WrittenFile } from '../../generated/load.ts';
import type { PartitionRef } from '../catalog/change.ts';
import { type Cut, cutFrom, monthOf, pieceOf, startOfMonth } from '../catalog/partitions/cuts.ts';
import { makesPartitions } from '../catalog/partitions/dynamic.ts';
import { type Layout, PartitionMap } from '../catalog/partitions/layout.ts';
import { automaticName } from '../catalog/partitions/names.ts';
import { refOf } from '../catalog/partitions/placement.ts';
import {
  compareEdges,
  type Edge,
  encodeRanges,
  HIGHEST,
  isSameRange,
  type KeyRange,
  LOWEST,
  pointAt,
} from '../catalog/partitions/ranges.ts';
import { cellOf, keyOf, type Scheme, schemeOf } from '../catalog/partitions/scheme.ts';
import type { Table, TableColumn } from '../catalog/table.ts';
import type { PartitionNames } from '../sql/partition-names.ts';
import { hasDate, isInteger } from '../sql/typing/kinds.ts';

export interface PartitionChoice {
  /** Rows of other partitions are bad. */
  partitions?: PartitionNames | null;
  /** Rows that the table already has are taken even if its list has no partition for them. */
  isRewrite?: boolean;
}

interface Span extends KeyRange {
  cuts?: (Cut | undefined)[];
  /** What its rows share files with. */
  owner: object;
}

const MAX_CUT_LENGTH = 2n ** 52n;

function onlyValue({ values, after }: Edge): bigint | undefined {
  return values.length === 1 && !after && typeof values[0] === 'bigint' ? values[0] : undefined;
}

/** A cut of which the range is one piece. */
function cutAlong(range: KeyRange, { type }: TableColumn): Cut | undefined {
  const [start, end] = [onlyValue(range.from), onlyValue(range.to)];
  if (start === undefined || end === undefined || end - start > MAX_CUT_LENGTH) return undefined;
  if (!hasDate(type)) return isInteger(type) && type.kind !== 'LARGEINT' ? cutFrom(start, end - start) : undefined;
  const [first, last] = [monthOf(start, type), monthOf(end, type)];
  const isMonths = startOfMonth(first, type) === start && startOfMonth(last, type) === end;
  return isMonths ? cutFrom(first, last - first, true) : cutFrom(start, end - start);
}

/** Neighbours of one length become one span. */
function listedSpans({ ranges }: PartitionMap, { columns }: Scheme): Span[] {
  const column = columns.length === 1 ? columns[0] : undefined;
  const spans: Span[] = [];
  for (const { from, to, partition } of ranges) {
    const last = spans.at(-1);
    const [start, cut] = [onlyValue(from), last?.cuts?.[0]];
    if (column && last && cut && start !== undefined && compareEdges(last.to, from) === 0) {
      if (pieceOf(start, cut, column.type)[1] === onlyValue(to)) {
        last.to = to;
        continue;
      }
    }
    const own = column && cutAlong({ from, to }, column);
    spans.push({ from, to, cuts: own && [own], owner: partition });
  }
  return spans;
}

/** Only the partitions that a load would not make itself need spans of their own. */
function automaticSpans({ ranges }: PartitionMap, scheme: Scheme): Span[] {
  const spans: Span[] = [];
  const fillUpTo = (to: Edge): void => {
    const from = spans.at(-1)?.to ?? LOWEST;
    if (compareEdges(from, to) < 0) spans.push({ from, to, cuts: scheme.columns.map(({ cut }) => cut), owner: {} });
  };
  for (const range of scheme.truncates ? [] : ranges) {
    const { from, to, partition } = range;
    const isCell = partition.ranges.length === 1 && from.values.length === scheme.columns.length;
    if (isCell && isSameRange(range, cellOf(scheme, from.values))) continue;
    fillUpTo(from);
    spans.push({ from, to, owner: partition });
  }
  fillUpTo(HIGHEST);
  return spans;
}

function sinkRanges(spans: readonly Span[]): TableSink['partitionRanges'] {
  const parts = new Map<object, number>();
  const edge = ({ values, after }: Edge) => ({ values: values.map(toLiteral), after });
  return spans.map(({ from, to, cuts = [], owner }) => ({
    from: edge(from),
    to: edge(to),
    part: parts.get(owner) ?? parts.set(owner, parts.size).size - 1,
    cuts: cuts.map((cut) => ({
      width: cut && !cut.inMonths ? Number(cut.length) : 0,
      months: cut?.inMonths ? Number(cut.length) : 0,
      origin: Number(cut?.origin ?? 0),
    })),
  }));
}

const knownRanges = { listed: new WeakMap<PartitionMap, TableSink['partitionRanges']>(), automatic: new WeakMap() };

export class PartitionTarget {
  readonly sink: Pick<TableSink, 'partitionColumns' | 'partitionRanges' | 'maxPartitions'>;
  readonly #scheme: Scheme;
  readonly #partitions: PartitionMap;
  readonly #makesOthers: boolean;
  readonly #filled = new Set<number | string | undefined>();

  /** Throws if a partition that is named does not exist. */
  constructor(table: Table, layout: Layout, { partitions: names, isRewrite = false }: PartitionChoice = {}) {
    const scheme = schemeOf(table);
    const named = names ? layout.select(table, names) : undefined;
    const partitions = named ? new PartitionMap(named) : layout.regular;
    this.#scheme = scheme;
    this.#partitions = partitions;
    this.#makesOthers = !named && (isRewrite || makesPartitions(table, layout));
    const maxPartitions = isRewrite ? MAX_TABLE_PARTITIONS : MAX_LOAD_PARTITIONS;
    const partitionColumns = scheme.columns.map(({ name }) => table.columns.findIndex((one) => one.name === name));
    const isOpen = this.#makesOthers || scheme.truncates;
    const known = knownRanges[isOpen ? 'automatic' : 'listed'];
    if (table.partitioning && !known.has(partitions)) {
      known.set(partitions, sinkRanges((isOpen ? automaticSpans : listedSpans)(partitions, scheme)));
    }
    this.sink = { partitionColumns, maxPartitions, partitionRanges: table.partitioning ? known.get(partitions) : [] };
  }

  partitionOf({ partitionKey }: Pick<WrittenFile, 'partitionKey'>): PartitionRef {
    const scheme = this.#scheme;
    if (scheme.columns.length === 0) return {};
    const values = scheme.columns.map(({ type }, place) => fromLiteral(partitionKey[place] ?? {}, type));
    const key = keyOf(scheme, values);
    const holder = this.#partitions.holding([pointAt(key)]);
    if (!holder && !this.#makesOthers) {
      const name = automaticName(scheme, pointAt(key));
      throw new BulkheadError('BAD_VALUE', `Some rows belong to partition '${name}', which is not being written`);
    }
    const ref = holder ? refOf(holder) : { partitionRanges: encodeRanges([this.#partitions.roomFor(scheme, key)]) };
    // The sink counts only the partitions of the rows that it holds at one time.
    const limit = this.sink.maxPartitions;
    if (this.#filled.add(ref.partitionId ?? ref.partitionRanges).size <= limit) return ref;
    const remedy = 'load fewer at a time, or partition the table more coarsely';
    throw new BulkheadError('LIMIT_EXCEEDED', `A load writes at most ${limit} partitions; ${remedy}`);
  }
}
