/** What a write does to one table. Statements, loads and compaction all make these, and one commit applies them. */
import { BulkheadError } from '../../common/errors.ts';
import { countOf, deletesOf, type FileRows, groupsOf, liveRowsOf, unite, withDeletes } from '../sql/deletes.ts';
import { RowSet } from '../sql/row-set.ts';
import type { DataFile } from '../sql/table-source.ts';
import type { PartitionEdit } from './partitions/edit.ts';
import { decodeRanges, type KeyRange } from './partitions/ranges.ts';
import { decodeRowGroups, encodeRowGroups } from './row-groups.ts';
import type { Table } from './table.ts';

export type FileRef = Pick<DataFile, 'key' | 'partitionId'>;

/** A partition as a writer saw it. One that it has yet to make has no id, and a temporary one has no ranges. */
export type PartitionRef = Pick<DataFile, 'partitionId' | 'partitionRanges'>;

export function rangesOf(refs: readonly PartitionRef[]): KeyRange[] {
  return refs.flatMap(({ partitionRanges = '[]' }) => decodeRanges(partitionRanges));
}

export interface Deletion extends FileRef {
  rowGroups: FileRows;
}

export interface Removal extends FileRef {
  /** When it was read. */
  liveRows: number;
  /** For a compaction, whose added files hold these rows: the number of the file's first row group in their maps. */
  movedFrom?: number;
}

/** Columns go by their field ids. */
export interface UpsertRules {
  /** The other columns keep their values. In a flexible update, so do those that a row lacks. */
  partial?: { given: number[]; isFlexible: boolean; refusesNewKeys?: boolean };
  /** A row applies only if it is no less in this column than the one with its key. */
  condition?: number;
}

export interface UpsertResult {
  added: readonly DataFile[];
  /** Of other files than `added`. */
  deleted: readonly Deletion[];
}

/** A load into a key table. It holds all that is needed to merge it again, however much later it is committed. */
export interface Upsert {
  /** The load's rows as they came. They are registered, and join the table only if `result` has them. */
  staged: readonly DataFile[];
  rules: UpsertRules;
  /** Its part of its change. Absent until it has been merged. */
  result?: UpsertResult;
}

/** Its parts apply in the order that they have here. */
export interface Change {
  /** As the writer saw it. */
  table: Table;
  /** For the table's history, such as `UPDATE`. */
  operation: string;
  /** Of the snapshot that it was made from, if it read one. */
  readVersion?: number;
  /** Its rows may rest on what a client read, so another's write of the same keys is a conflict and not repaired. */
  isStrict?: boolean;
  /** Every file that these partitions have at the commit leaves the table. `true` stands for all but the temporary ones. */
  clears?: boolean | readonly PartitionRef[];
  partitionEdit?: PartitionEdit;
  removed?: readonly Removal[];
  /** Registered files that have been uploaded in full. */
  added?: readonly DataFile[];
  /** Files of an older snapshot, which return with just the deletes that they had then. None may still be live. */
  restored?: readonly DataFile[];
  /** Rows that were live when they were read, perhaps in `added`. A file that has none left leaves the table. */
  deleted?: readonly Deletion[];
  /** In order. Unless it is strict, their results are all that it does. */
  upserts?: readonly Upsert[];
}

/** Another writer got there first. The work may be done again from a new snapshot. */
export class ConflictError extends BulkheadError {
  constructor({ database, name }: Table, what = 'another statement changed the same rows') {
    super('CONFLICT', `Nothing was written to '${database}.${name}': ${what}; try restarting transaction`);
  }
}

export class RepartitionedError extends ConflictError {
  constructor(table: Table) {
    super(table, 'its PARTITION BY was changed');
  }
}

export function removalOf(file: DataFile): Removal {
  return { key: file.key, partitionId: file.partitionId, liveRows: liveRowsOf([file]) };
}

/** The part of a deletion that its file has not lost already, if there is any. */
export function stillLive(deletion: Deletion, file: DataFile): Deletion[] {
  const groups = groupsOf(deletion.rowGroups)
    .map(([group, rows]) => [group, rows.minus(file.rowGroups[group]?.deleted ?? RowSet.EMPTY)] as const)
    .filter(([, rows]) => rows.count > 0);
  return groups.length > 0 ? [{ ...deletion, rowGroups: Object.fromEntries(groups) }] : [];
}

/** The same change, with one deletion for each file, and those of its own files made part of them. */
export function settled(change: Change): Change {
  if (!change.deleted?.length) return change;
  const deleted = new Map<string, Deletion>();
  for (const deletion of change.deleted) {
    const rowGroups = unite(deleted.get(deletion.key)?.rowGroups ?? {}, deletion.rowGroups);
    deleted.set(deletion.key, { ...deletion, rowGroups });
  }
  const settle = (file: DataFile): DataFile[] => {
    const own = deleted.get(file.key);
    if (!own) return [file];
    deleted.delete(file.key);
    return [withDeletes(file, own.rowGroups)].filter((rest) => liveRowsOf([rest]) > 0);
  };
  const [added, restored] = [change.added?.flatMap(settle), change.restored?.flatMap(settle)];
  return { ...change, added, restored, deleted: [...deleted.values()] };
}

/** For files that are not yet committed. */
function clearedBy(clears: Change['clears']): (file: PartitionRef) => boolean {
  if (!clears) return () => false;
  if (clears === true) return (file) => !file.partitionId || file.partitionRanges !== undefined;
  const ids = new Set(clears.flatMap(({ partitionId }) => partitionId ?? []));
  const ranges = new Set(clears.flatMap(({ partitionRanges }) => partitionRanges ?? []));
  return ({ partitionId = 0, partitionRanges = '' }) => ids.has(partitionId) || ranges.has(partitionRanges);
}

function joinClears(first: Change['clears'], next: Change['clears']): Change['clears'] {
  if (first === true || next === true) return true;
  return first && next ? [...first, ...next] : first || next;
}

function isEmpty({ clears, partitionEdit, removed, added, restored, deleted }: Change): boolean {
  return !(clears || partitionEdit || [removed, added, restored, deleted].some((part) => part?.length));
}

/** One change that does both. `next` was made from a snapshot with `first` laid over it. */
export function joinChanges(unsettled: Change, next: Change): Change {
  const first = settled(unsettled);
  const own = new Set([...(first.added ?? []), ...(first.restored ?? [])].map(({ key }) => key));
  const deletedRows = new Map(first.deleted?.map(({ key, rowGroups }) => [key, countOf(rowGroups)]));
  const gone = new Set(next.removed?.map(({ key }) => key));
  const isCleared = clearedBy(next.clears);
  const stays = (file: DataFile): boolean => !isCleared(file) && !gone.has(file.key);
  const removed = (next.removed ?? [])
    .filter(({ key }) => !own.has(key))
    .map((removal) => ({ ...removal, liveRows: removal.liveRows + (deletedRows.get(removal.key) ?? 0) }));
  const upserts = first.upserts || next.upserts ? [...(first.upserts ?? []), ...(next.upserts ?? [])] : undefined;
  return settled({
    ...first,
    ...next,
    operation: first.operation === next.operation ? next.operation : 'TRANSACTION',
    readVersion: first.readVersion ?? next.readVersion,
    upserts,
    isStrict: [first, next].some((change) => change.isStrict || (upserts && !change.upserts && !isEmpty(change))),
    clears: joinClears(first.clears, next.clears),
    removed: [...(first.removed ?? []), ...removed],
    added: [...(first.added?.filter(stays) ?? []), ...(next.added ?? [])],
    restored: [...(first.restored?.filter(stays) ?? []), ...(next.restored ?? [])],
    deleted: [...(first.deleted?.filter(({ key }) => !gone.has(key)) ?? []), ...(next.deleted ?? [])],
  });
}

/** Each row group's number, a colon, and its RowSet in base64, with commas between. */
export function encodeDeletes(rows: FileRows): string {
  return groupsOf(rows)
    .map(([rowGroup, { bytes }]) => `${rowGroup}:${bytes.toString('base64')}`)
    .join(',');
}

export function decodeDeletes(stored: string): FileRows {
  const rows: Record<number, RowSet> = {};
  for (const part of stored === '' ? [] : stored.split(',')) {
    const colon = part.indexOf(':');
    rows[Number(part.slice(0, colon))] = RowSet.fromBytes(Buffer.from(part.slice(colon + 1), 'base64'));
  }
  return rows;
}

const encodeFile = (file: DataFile) => ({
  ...file,
  rowGroups: encodeRowGroups(file.rowGroups),
  deletes: encodeDeletes(deletesOf(file)),
});

function decodeFile({ rowGroups, deletes, ...rest }: ReturnType<typeof encodeFile>): DataFile {
  const file = { ...rest, rowGroups: decodeRowGroups(rowGroups) };
  return deletes === '' ? file : withDeletes(file, decodeDeletes(deletes), 0);
}

type Parts = Pick<Change, 'added' | 'restored' | 'deleted'>;

function encodeParts({ added, restored, deleted }: Parts) {
  return {
    added: added?.map(encodeFile),
    restored: restored?.map(encodeFile),
    deleted: deleted?.map((deletion) => ({ ...deletion, rowGroups: encodeDeletes(deletion.rowGroups) })),
  };
}

function decodeParts({ added, restored, deleted }: ReturnType<typeof encodeParts>): Parts {
  return {
    added: added?.map(decodeFile),
    restored: restored?.map(decodeFile),
    deleted: deleted?.map((deletion) => ({ ...deletion, rowGroups: decodeDeletes(deletion.rowGroups) })),
  };
}

function encodeUpsert({ staged, rules, result }: Upsert) {
  return { staged: staged.map(encodeFile), rules, result: result && encodeParts(result) };
}

function decodeUpsert({ staged, rules, result }: ReturnType<typeof encodeUpsert>): Upsert {
  return { staged: staged.map(decodeFile), rules, result: result && (decodeParts(result) as UpsertResult) };
}

/** JSON, for a change that waits in the catalog. */
export function encodeChange(change: Change): string {
  return JSON.stringify({ ...change, ...encodeParts(change), upserts: change.upserts?.map(encodeUpsert) });
}

export function decodeChange(stored: string): Change {
  const change = JSON.parse(stored);
  return { ...change, ...decodeParts(change), upserts: change.upserts?.map(decodeUpsert) };
}
