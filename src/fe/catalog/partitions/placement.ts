/** Fits a change to the partitions that its table has when it commits, which may not be those that its writer saw. */

import { MAX_TABLE_PARTITIONS } from '../../../common/limits.ts';
import { memoize } from '../../planner/memoize.ts';
import { type Change, ConflictError, type PartitionRef, type Removal, rangesOf, removalOf } from '../change.ts';
import type { Table } from '../table.ts';
import { makesPartitions } from './dynamic.ts';
import { editBetween, type PartitionEdit } from './edit.ts';
import { isRegular, type Layout, type NewPartition, type Partition, PartitionMap } from './layout.ts';
import { tooManyPartitions } from './listed.ts';
import { automaticName, freeName } from './names.ts';
import { decodeRanges, encodeRanges } from './ranges.ts';
import { schemeOf } from './scheme.ts';
import type { Shelves } from './shelves.ts';

export const refOf = memoize(
  (partition: Partition): PartitionRef => ({
    partitionId: partition.id,
    partitionRanges: isRegular(partition) ? encodeRanges(partition.ranges) : undefined,
  }),
);

/** What a commit does to partitions. It holds while the table's layout is `edit.basedOn`. */
export interface Placement {
  edit: PartitionEdit;
  /** Of each added file. -1 stands for the first partition that the edit adds, and so on. */
  partitionIds: number[];
  /** What the change's `clears` takes, unless that is every file. */
  cleared?: { partitionIds: number[]; looseFiles: Removal[] };
  /** The version in which the loose files were looked at. */
  checkedVersion?: number;
}

/** The change that makes one layout of the other. The partitions that go take their files with them. */
export function changeOfLayout(
  table: Table,
  operation: string,
  from: Layout,
  to: Layout,
  forced?: ReadonlySet<number>,
): Change & { partitionEdit: PartitionEdit; clears: PartitionRef[] | false } {
  const gone = from.all.filter(({ id }) => !to.withId(id)).map(refOf);
  return { table, operation, partitionEdit: editBetween(from, to, forced), clears: gone.length > 0 && gone };
}

function partitionsChanged(table: Table): ConflictError {
  return new ConflictError(table, 'another statement changed the partitions that it writes');
}

function droppedMeanwhile(table: Table): ConflictError {
  return new ConflictError(table, 'a partition that it writes was dropped');
}

/** The partitions that the refs stand for now. One that is gone, with none in its place, is left out. */
function clearedPartitions(table: Table, layout: Layout, refs: readonly PartitionRef[]): Partition[] {
  return refs.flatMap(({ partitionId, partitionRanges = '[]' }) => {
    const same = layout.withId(partitionId);
    if (same) return same;
    const ranges = decodeRanges(partitionRanges);
    const heir = ranges.map((range) => layout.regular.overlapping(range)).find(Boolean);
    if (heir && refOf(heir).partitionRanges !== partitionRanges) throw partitionsChanged(table);
    return heir ?? [];
  });
}

/** Gives each file its partition, and adds those that have to be made to `made`. */
function placeFiles({ table, added = [] }: Change, layout: Layout, made: NewPartition[]): number[] {
  const byRanges = new Map<string, number>();
  const names = new Set<string>();
  const isTaken = (name: string): boolean => layout.named(name) !== undefined || names.has(name.toLowerCase());
  const first = made.length;
  const placeOf = (text: string, hasExisted: boolean): number => {
    const ranges = decodeRanges(text);
    const holder = layout.regular.holding(ranges);
    if (holder) return holder.id;
    if (ranges.some((range) => layout.regular.overlapping(range))) throw partitionsChanged(table);
    if (hasExisted && !makesPartitions(table, layout)) throw droppedMeanwhile(table);
    const name = freeName(automaticName(schemeOf(table), ranges[0] as (typeof ranges)[0]), ranges, isTaken);
    names.add(name.toLowerCase());
    return -made.push({ name, ranges, kind: 'automatic' });
  };
  const ids = added.map(({ partitionId = 0, partitionRanges: text }) => {
    // One below 0 is of a partition that the change itself adds.
    if (partitionId < 0 || layout.withId(partitionId)) return partitionId;
    if (text === undefined && partitionId !== 0) throw droppedMeanwhile(table);
    if (text === undefined) return 0;
    if (!byRanges.has(text)) byRanges.set(text, placeOf(text, partitionId !== 0));
    return byRanges.get(text) as number;
  });
  // The statements of a transaction may have cut the same period differently.
  if (!new PartitionMap(made.slice(first)).isApart) throw partitionsChanged(table);
  return ids;
}

/** Those of `dropped` that restored files belong to, and that there is room for. Other such files are loose. */
function revived({ restored = [] }: Change, layout: Layout, dropped: readonly Partition[]): Partition[] {
  const wanted = new Set(restored.map(({ partitionId }) => partitionId));
  const found = dropped.filter(
    ({ id, name, ranges }) =>
      wanted.has(id) && !layout.named(name) && !ranges.some((range) => layout.regular.overlapping(range)),
  );
  const names = new Set(found.map(({ name }) => name.toLowerCase()));
  return names.size === found.length && new PartitionMap(found).isApart ? found : [];
}

function clearing({ table, clears }: Change, shelves: Shelves): Placement['cleared'] {
  const { layout } = shelves;
  const idsOf = (partitions: readonly Partition[]): number[] => [...new Set(partitions.map(({ id }) => id))];
  if (typeof clears === 'object') {
    if (shelves.looseWithin(schemeOf(table), rangesOf(clears)).length > 0) throw partitionsChanged(table);
    return { partitionIds: idsOf(clearedPartitions(table, layout, clears)), looseFiles: [] };
  }
  if (layout.temporary.partitions.length === 0) return undefined;
  return { partitionIds: idsOf(layout.regular.partitions), looseFiles: shelves.loose.map(removalOf) };
}

/** `latest` is needed only by a change that clears, and `dropped` by one that restores files. */
export function place(
  change: Change,
  layout: Layout,
  latest: { version: number; shelves: Shelves } | undefined,
  dropped: readonly Partition[],
): Placement {
  const { table, partitionEdit: given } = change;
  if (given && given.basedOn !== layout.version) throw partitionsChanged(table);
  const added = [...(given?.added ?? revived(change, layout, dropped))];
  const edit = { removed: [], ...given, basedOn: layout.version, added };
  const partitionIds = placeFiles(change, layout, added);
  if (!given && layout.all.length + added.length > MAX_TABLE_PARTITIONS && added.length > 0) throw tooManyPartitions();
  const cleared = latest && clearing(change, latest.shelves);
  return { edit, partitionIds, cleared, checkedVersion: cleared && latest?.version };
}
