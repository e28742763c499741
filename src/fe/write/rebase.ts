/** Brings a change up to date with what has been committed since its snapshot. */
import { groupBy } from '../../common/lists.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { type Change, ConflictError, type Deletion, type Removal, removalOf, settled } from '../catalog/change.ts';
import { type Departure, departuresOf, targetsOf } from '../catalog/moves.ts';
import { filesNamed, type Snapshot } from '../catalog/snapshots.ts';
import { countOf, deletesOf, groupsOf, liveRowsOf } from '../sql/deletes.ts';
import type { DataFile } from '../sql/table-source.ts';
import type { OldRows, RowMaps } from './row-maps.ts';

export interface RebaseUses {
  catalog: Catalog;
  rowMaps: RowMaps;
  signal: AbortSignal | undefined;
}

/** Rows of one file that must go, and the version at which they were known to be there. */
type Doomed = (Removal | Deletion) & { seenAt: number };

const rowsIn = (doomed: Removal | Deletion): number =>
  'liveRows' in doomed ? doomed.liveRows : countOf(doomed.rowGroups);

function addWhole(rows: OldRows, firstGroup: number, rowGroups: number): void {
  for (let rowGroup = 0; rowGroup < rowGroups; rowGroup++) rows.set(firstGroup + rowGroup, 'all');
}

/** Where the rows of files that have left the table went, one compaction later. */
async function follow(change: Change, gone: Doomed[], latest: Snapshot, uses: RebaseUses): Promise<Doomed[]> {
  const { catalog, rowMaps, signal } = uses;
  const keys = gone.map(({ key }) => key);
  const departures = await catalog.read((tx) => departuresOf(tx, keys));
  const followed: Doomed[] = [];
  for (const [version, together] of groupBy(gone, ({ key }) => departures.get(key)?.version)) {
    if (version === undefined || version > latest.version) throw new ConflictError(change.table);
    const rows: OldRows = new Map();
    for (const doomed of together) {
      const { movedFrom, rowGroups } = departures.get(doomed.key) as Departure;
      if (movedFrom === undefined) throw new ConflictError(change.table);
      if ('liveRows' in doomed) addWhole(rows, movedFrom, rowGroups);
      else for (const [rowGroup, set] of groupsOf(doomed.rowGroups)) rows.set(movedFrom + rowGroup, set);
    }
    const targets = await catalog.read((tx) => targetsOf(tx, change.table, version));
    const found = await rowMaps.find(rows, targets, signal);
    const total = (all: (Removal | Deletion)[]): number => all.reduce((sum, each) => sum + rowsIn(each), 0);
    if (total(found) !== total(together)) throw new ConflictError(change.table);
    for (const deletion of found) followed.push({ ...deletion, seenAt: version });
  }
  return followed;
}

/** Rows that reached one file by different ways become one deletion. */
function united(change: Change, doomed: Doomed[]): Doomed[] {
  return [...groupBy(doomed, ({ key }) => key).values()].map((same) => {
    if (same.length === 1) return same[0] as Doomed;
    const [deletion] = settled({ table: change.table, operation: '', deleted: same as Deletion[] }).deleted ?? [];
    return { ...(deletion as Deletion), seenAt: Math.min(...same.map(({ seenAt }) => seenAt)) };
  });
}

async function rebaseDeletes(change: Change, latest: Snapshot, uses: RebaseUses): Promise<Change> {
  const { table, readVersion: seenAt = 0 } = change;
  let doomed: Doomed[] = [...(change.removed ?? []), ...(change.deleted ?? [])].map((each) => ({ ...each, seenAt }));
  let files = filesNamed(latest, doomed);
  while (files.size < doomed.length) {
    const { kept = [], gone = [] } = Object.fromEntries(
      groupBy(doomed, ({ key }) => (files.has(key) ? 'kept' : 'gone')),
    );
    doomed = united(change, [...kept, ...(await follow(change, gone, latest, uses))]);
    files = filesNamed(latest, doomed);
  }
  const [removed, deleted]: [Removal[], Deletion[]] = [[], []];
  for (const { seenAt, ...rows } of doomed) {
    const file = files.get(rows.key) as DataFile;
    const isWhole = rowsIn(rows) === liveRowsOf([file]);
    const hasLostSome =
      'liveRows' in rows
        ? !isWhole
        : groupsOf(rows.rowGroups).some(([rowGroup, set]) => file.rowGroups[rowGroup]?.deleted?.overlaps(set));
    if (hasLostSome || wasRestored(file, seenAt)) throw new ConflictError(table);
    if (isWhole) removed.push(removalOf(file));
    else deleted.push(rows as Deletion);
  }
  return { ...change, removed, deleted };
}

const wasRestored = ({ addedVersion = 0 }: DataFile, sinceVersion: number): boolean => addedVersion > sinceVersion;

/** A compaction deletes from its new files whatever has been deleted from the old ones since it read them. */
async function carryDeletes(change: Change, latest: Snapshot, uses: RebaseUses): Promise<Change> {
  const { table, readVersion = 0, added = [], removed: sources = [] } = change;
  const files = filesNamed(latest, sources);
  const goneKeys = sources.flatMap(({ key }) => (files.has(key) ? [] : [key]));
  const departures = goneKeys.length > 0 ? await uses.catalog.read((tx) => departuresOf(tx, goneKeys)) : undefined;
  const rows: OldRows = new Map();
  const removed: Removal[] = [];
  for (const source of sources) {
    const from = source.movedFrom as number;
    const [file, departure] = [files.get(source.key), departures?.get(source.key)];
    if (file && !wasRestored(file, readVersion)) {
      const liveRows = liveRowsOf([file]);
      removed.push({ ...source, liveRows });
      if (liveRows === source.liveRows) continue;
      for (const [rowGroup, set] of groupsOf(deletesOf(file))) rows.set(from + rowGroup, set);
    } else if (departure && departure.movedFrom === undefined && departure.version <= latest.version) {
      addWhole(rows, from, departure.rowGroups);
    } else {
      throw new ConflictError(table, 'another statement replaced its files');
    }
  }
  if (rows.size === 0) return change;
  if (removed.length === 0) throw new ConflictError(table, 'another statement replaced its files');
  const deleted = await uses.rowMaps.find(rows, added, uses.signal);
  return settled({ ...change, removed, deleted });
}

/** The same change, as if it had been made from `latest`. Throws ConflictError if a row that it deletes has gone. */
export async function rebase(unsettled: Change, latest: Snapshot, uses: RebaseUses): Promise<Change> {
  const change = settled(unsettled);
  const isCompaction = change.removed?.some(({ movedFrom }) => movedFrom !== undefined);
  return {
    ...(await (isCompaction ? carryDeletes : rebaseDeletes)(change, latest, uses)),
    readVersion: latest.version,
  };
}
