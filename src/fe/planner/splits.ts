import type { Value } from '../../common/types.ts';
import type { DataObject } from '../../generated/table.ts';
import { liveRows } from '../sql/deletes.ts';
import { type FileGroup, treeOf } from '../sql/file-tree.ts';
import type { ColumnStats, DataFile, Probe, RowGroup, SourceColumn, TableSource } from '../sql/table-source.ts';
import { countDistinct, mergeSketches } from './distinct-sketch.ts';
import { nearestOf } from './key-filter.ts';
import { memoize } from './memoize.ts';
import { bucketOf, hashText } from './placement/hashing.ts';
import { compareValues } from './values.ts';

/** One row group of one file: the unit of pruning and placement. */
export interface Split extends RowGroup {
  file: DataFile;
  rowGroup: number;
  bucket: number;
  /** Its file with no other split, in two forms. Among many BEs most splits travel so, and making these was half of planning. */
  brief: DataObject | undefined;
  full: DataObject | undefined;
}

/** Past this many splits, merging their bounds for each query would cost more than tighter bounds gain. */
const MAX_SPLITS_FOR_OWN_BOUNDS = 1024;

const FEW_SPLITS = 3;

/** False only if none of the rows can pass. It is asked of whole groups of files, and then of their splits. */
export type MayPass = (rows: RowGroup) => boolean;

/** A value that one column has in every row that passes. */
export interface Point {
  fieldId: number;
  probe: Probe;
}

/** One column of several row groups, side by side. Following each one's statistics costs a lookup several times as much. */
class Outline {
  /** Rounding keeps order, and NaN rules nothing out. */
  readonly #bounds: number[] = [];
  readonly #mayHold: ColumnStats['mayHold'][] = [];

  constructor(parts: readonly RowGroup[], fieldId: number) {
    for (const { stats } of parts) {
      const known = stats[fieldId];
      this.#bounds.push(nearestOf(known?.min), nearestOf(known?.max));
      this.#mayHold.push(known?.mayHold);
    }
  }

  rulesOut(at: number, probe: Probe): boolean {
    if (probe.near < (this.#bounds[2 * at] as number) || probe.near > (this.#bounds[2 * at + 1] as number)) return true;
    return this.#mayHold[at]?.(probe) === false;
  }
}

/** A group of files as one large row group. A column's statistics are merged when they are first read. */
class Summary implements RowGroup {
  readonly parts: readonly (Split | Summary)[];
  readonly rowCount: number = 0;
  readonly splitCount: number = 0;
  readonly stats: RowGroup['stats'];
  readonly #sketches = new Map<number, Sketched>();
  readonly #outlines = new Map<number, Outline>();

  constructor(parts: readonly (Split | Summary)[]) {
    this.parts = parts;
    for (const part of this.parts) {
      this.rowCount += part.rowCount;
      this.splitCount += part instanceof Summary ? part.splitCount : 1;
    }
    // Only the first read of a column gets as far as the prototype.
    const merge = (_: object, fieldId: string | symbol): ColumnStats | undefined => {
      const value = mergeStats(parts, Number(fieldId));
      Object.defineProperty(this.stats, fieldId, { value, writable: true, enumerable: true, configurable: true });
      return value;
    };
    this.stats = Object.create(new Proxy({}, { get: merge }));
  }

  collect(into: Split[], mayPass?: MayPass, point?: Point): Split[] {
    const outline = point && this.#outlineOf(point.fieldId);
    for (let at = 0; at < this.parts.length; at++) {
      if (point && outline?.rulesOut(at, point.probe)) continue;
      const part = this.parts[at] as Split | Summary;
      if (mayPass && !mayPass(part)) continue;
      if (part instanceof Summary) part.collect(into, mayPass, point);
      else into.push(part);
    }
    return into;
  }

  #outlineOf(fieldId: number): Outline {
    if (!this.#outlines.has(fieldId)) this.#outlines.set(fieldId, new Outline(this.parts, fieldId));
    return this.#outlines.get(fieldId) as Outline;
  }

  sketched(fieldId: number): Sketched {
    let merged = this.#sketches.get(fieldId);
    if (!merged) {
      const parts = this.parts.flatMap((part) => {
        if (part instanceof Summary) return part.sketched(fieldId);
        const sketch = part.stats[fieldId]?.sketch;
        return sketch ? { sketch, splitCount: 1 } : [];
      });
      const splitCount = parts.reduce((sum, part) => sum + part.splitCount, 0);
      merged = { sketch: mergeSketches(parts.map(({ sketch }) => sketch)), splitCount };
      this.#sketches.set(fieldId, merged);
    }
    return merged;
  }
}

/** The sketch of those splits that have one. */
interface Sketched {
  sketch: string;
  splitCount: number;
}

const summaryOf: (group: FileGroup) => Summary = memoize(
  ({ members }: FileGroup) =>
    new Summary(members.flatMap((member) => ('members' in member ? summaryOf(member) : partsOfFile(member)))),
);

/** One test can then rule out a whole file. */
const partsOfFile = memoize((file: DataFile): (Split | Summary)[] => {
  const splits = splitsOfFile(file);
  return splits.length > FEW_SPLITS ? [new Summary(splits)] : splits;
});

/** The splits that a scan reads, in file order or its reverse. */
export class SplitSet {
  readonly count: number;
  /** With the deleted rows, which a scan passes over too. */
  readonly rowCount: number;
  /** Every split of the snapshot. Only its `splits` cost as much as the table has files. */
  readonly whole: SplitSet;
  readonly #summary: Summary;
  #splits: readonly Split[] | undefined;
  /** A lookup needs neither. */
  #distinct: Map<number, number | undefined> | undefined;
  #stats: Map<number, ColumnStats | undefined> | undefined;

  constructor(...[given, whole]: [all: Summary] | [some: readonly Split[], whole: SplitSet]) {
    this.whole = whole ?? this;
    if (given instanceof Summary) {
      this.#summary = given;
      this.count = given.splitCount;
      this.rowCount = given.rowCount;
    } else {
      this.#summary = this.whole.#summary;
      this.#splits = given;
      this.count = given.length;
      this.rowCount = given.reduce((sum, split) => sum + split.rowCount, 0);
    }
  }

  get splits(): readonly Split[] {
    this.#splits ??= this.#summary.collect([]);
    return this.#splits;
  }

  /** `point` only speeds it up. */
  filter(mayPass: MayPass, point?: Point): SplitSet {
    const kept = this === this.whole ? this.#summary.collect([], mayPass, point) : this.splits.filter(mayPass);
    return kept.length === this.count ? this : new SplitSet(kept, this.whole);
  }

  /** Statistics that hold for all of these splits, if each has some. */
  stats({ fieldId, derivation }: SourceColumn): ColumnStats | undefined {
    if (derivation) return undefined;
    this.#stats ??= new Map();
    if (!this.#stats.has(fieldId)) {
      const isOwn = this !== this.whole && this.count <= MAX_SPLITS_FOR_OWN_BOUNDS;
      this.#stats.set(fieldId, isOwn ? mergeStats(this.splits, fieldId) : this.#summary.stats[fieldId]);
    }
    return this.#stats.get(fieldId);
  }

  /** About how many distinct values the whole snapshot has, if most of its splits can tell. */
  distinct({ fieldId, derivation }: SourceColumn): number | undefined {
    if (derivation) return undefined;
    const { whole } = this;
    whole.#distinct ??= new Map();
    if (!whole.#distinct.has(fieldId)) {
      const { sketch, splitCount } = this.#summary.sketched(fieldId);
      whole.#distinct.set(fieldId, splitCount * 2 > whole.count ? countDistinct([sketch]) : undefined);
    }
    return whole.#distinct.get(fieldId);
  }
}

function mergeStats(splits: readonly RowGroup[], fieldId: number): ColumnStats | undefined {
  const merged: ColumnStats = { min: null, max: null, nullCount: 0 };
  let bounded = true;
  for (const split of splits) {
    const stats = split.stats[fieldId];
    if (!stats) return undefined;
    merged.nullCount += stats.nullCount;
    if (stats.nullCount === split.rowCount) continue;
    if (stats.min === null || stats.max === null) {
      bounded = false;
      continue;
    }
    if (merged.min === null || compareValues(stats.min, merged.min) < 0) merged.min = stats.min;
    if (merged.max === null || compareValues(stats.max, merged.max) > 0) merged.max = stats.max;
  }
  return bounded ? merged : { ...merged, min: null, max: null };
}

function splitsOfFile(file: DataFile): Split[] {
  if (file.holdsTombstones) return [];
  const fileHash = hashText(file.key);
  const splits = file.rowGroups.map(({ rowCount, deleted, stats }, rowGroup) => ({
    rowCount,
    deleted,
    stats,
    file,
    rowGroup,
    bucket: bucketOf(fileHash, rowGroup),
    brief: undefined,
    full: undefined,
  }));
  return splits.filter((split) => !split.deleted || liveRows(split) > 0);
}

const splitsOfSnapshot = memoize((files: readonly DataFile[]) => new SplitSet(summaryOf(treeOf(files))));

/** Picks a scan's splits from a snapshot's. Without `values`, open literals have their samples. */
export type ChooseSplits = (all: SplitSet, values?: readonly Value[]) => SplitSet;

/** One reference to a table. Copies of a scan share it, and no other scan does. */
export interface TableReference extends TableSource {
  splits: SplitSet;
  /** With these, a kept plan finds its splits again, for other values and in other snapshots. */
  snapshot: TableSource;
  choose: ChooseSplits;
}

/** `narrow` picks from the splits that `source` has. */
export function tableReference(source: TableSource | TableReference, narrow: ChooseSplits): TableReference {
  const splits = narrow(splitsOf(source));
  if (!('splits' in source)) return { ...source, splits, snapshot: source, choose: narrow };
  const { choose } = source;
  return { ...source, splits, choose: (all, values) => narrow(choose(all, values), values) };
}

export function splitsOf(source: TableSource | TableReference): SplitSet {
  return 'splits' in source ? source.splits : splitsOfSnapshot((source.opener ?? source).files);
}

/** The files that must be opened, and the query planned again, before these splits can be read. */
export function unopenedIn({ splits }: SplitSet): DataFile[] {
  return splits.filter(({ file }) => file.isUnopened).map(({ file }) => file);
}
