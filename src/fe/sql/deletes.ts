/** A file's delete vector: the rows of it that are no longer in its table. */
import { RowSet } from './row-set.ts';
import type { DataFile, RowGroup } from './table-source.ts';

/** Some rows of one file, by row group. */
export type FileRows = Readonly<Record<number, RowSet>>;

export const liveRows = ({ rowCount, deleted }: RowGroup): number => rowCount - (deleted?.count ?? 0);

export function liveRowsOf(files: readonly Pick<DataFile, 'rowGroups'>[]): number {
  return files.reduce((sum, file) => file.rowGroups.reduce((rows, group) => rows + liveRows(group), sum), 0);
}

/** As a query would count them. */
export const visibleRowsOf = (files: readonly DataFile[]): number =>
  liveRowsOf(files.filter((file) => !file.holdsTombstones));

export function countOf(rows: FileRows): number {
  return Object.values(rows).reduce((sum, { count }) => sum + count, 0);
}

export function groupsOf(rows: FileRows): [rowGroup: number, rows: RowSet][] {
  return Object.entries(rows).map(([rowGroup, set]) => [Number(rowGroup), set]);
}

export function unite(left: FileRows, right: FileRows): FileRows {
  const both = { ...left };
  for (const [rowGroup, set] of groupsOf(right)) both[rowGroup] = both[rowGroup]?.union(set) ?? set;
  return both;
}

export function deletesOf({ rowGroups }: Pick<DataFile, 'rowGroups'>): FileRows {
  return Object.fromEntries(rowGroups.flatMap(({ deleted }, rowGroup) => (deleted ? [[rowGroup, deleted]] : [])));
}

/** Deleted ones too. */
export function allRowsOf({ rowGroups }: Pick<DataFile, 'rowGroups'>): FileRows {
  return Object.fromEntries(rowGroups.map(({ rowCount }, rowGroup) => [rowGroup, RowSet.all(rowCount)]));
}

/** Row groups that lose no rows keep their objects. */
export function withDeletes(file: DataFile, rows: FileRows, deltas = 1): DataFile {
  const rowGroups = file.rowGroups.map((group, rowGroup) => {
    const more = rows[rowGroup];
    return more?.count ? { ...group, deleted: (group.deleted ?? RowSet.EMPTY).grownBy(more) } : group;
  });
  return { ...file, rowGroups, deltas: (file.deltas ?? 0) + deltas };
}

export function withoutDeletes(file: DataFile): DataFile {
  return { ...file, rowGroups: file.rowGroups.map(({ deleted: _, ...group }) => group), deltas: undefined };
}
