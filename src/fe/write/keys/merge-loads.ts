/** Turns the loads that a change holds into files and deletes, and keeps those right while others commit. */

import type { Soon } from '../../../common/soon.ts';
import {
  type Change,
  ConflictError,
  type Deletion,
  RepartitionedError,
  stillLive,
  type Upsert,
} from '../../catalog/change.ts';
import { isRegular } from '../../catalog/partitions/layout.ts';
import { place } from '../../catalog/partitions/placement.ts';
import { isRepartitioned } from '../../catalog/partitions/scheme.ts';
import type { Shelf } from '../../catalog/partitions/shelves.ts';
import { filesNamed, overlay, type Snapshot } from '../../catalog/snapshots.ts';
import type { Table } from '../../catalog/table.ts';
import { sequenceOf } from '../../catalog/table-key.ts';
import { isWidenedSince } from '../../catalog/widening.ts';
import { memoize } from '../../planner/memoize.ts';
import { splitsOf } from '../../planner/splits.ts';
import { countOf } from '../../sql/deletes.ts';
import type { DataFile } from '../../sql/table-source.ts';
import type { Execution } from '../../state/session/execution.ts';
import { type Basis, type Others, type Runners, UpsertRun } from './upsert-run.ts';

/** A table's definition and rows, at one moment. */
export interface TableState {
  table: Table;
  snapshot: Snapshot;
  /** Makes a change fit the snapshot, or throws ConflictError. */
  rebase(change: Change): Soon<Change>;
}

export const isUnmerged = ({ upserts = [] }: Change): boolean => upserts.some(({ result }) => !result);

type Wanted = (file: DataFile) => boolean;

const tombstonesOf = memoize(({ files }: Shelf) => files.filter((file) => file.holdsTombstones));

/** A temporary partition has keys of its own. A load fills either such partitions or others. */
function temporaryIds({ staged }: Upsert): number[] {
  const ids = staged.flatMap(({ partitionId, partitionRanges }) =>
    partitionId && !partitionRanges ? partitionId : [],
  );
  return [...new Set(ids)];
}

function othersOf(table: Table, snapshot: Snapshot, upsert: Upsert, isWanted: Wanted = () => true): Others {
  const { shelves } = snapshot;
  const ids = temporaryIds(upsert);
  const temporary = ids.map((id) => shelves.layout.withId(id));
  if (!temporary.every((partition) => partition !== undefined))
    throw new ConflictError(table, 'a partition was dropped');
  const own = ids.length > 0 ? ids.map((id) => shelves.of(id)) : shelves.regular;
  const isTemporary = temporary.some((partition) => !isRegular(partition));
  return {
    rows: splitsOf(ids.length > 0 ? { ...snapshot, files: own.flatMap(({ files }) => files) } : snapshot),
    tombstones: sequenceOf(table) ? own.flatMap(tombstonesOf) : [],
    isWanted,
    partitions: ids.length > 0 ? { names: temporary.map(({ name }) => name), isTemporary } : undefined,
  };
}

/** A row that compaction has moved counts as lost, and is found again among the new ones. */
function basisOf(deleted: readonly Deletion[], snapshot: Snapshot, isNew: Wanted): Basis {
  const files = filesNamed(snapshot, deleted);
  const left = deleted.flatMap((deletion) => {
    const file = files.get(deletion.key);
    return file && !isNew(file) ? stillLive(deletion, file) : [];
  });
  const count = (all: readonly Deletion[]): number => all.reduce((sum, { rowGroups }) => sum + countOf(rowGroups), 0);
  return { left, files, hasLostRows: count(left) < count(deleted) };
}

/** Each load in its turn meets the rows that it has not met yet. `rest` is the part of the change that is no load. */
async function replay(
  rest: Change,
  upserts: readonly Upsert[],
  { snapshot: latest, rebase }: TableState,
  run: (upsert: Upsert) => UpsertRun,
): Promise<Change> {
  const { table, readVersion = 0 } = rest;
  const known = new Set(upserts.flatMap(({ result }) => result?.added.map(({ key }) => key) ?? []));
  const fresh = new Set<string>();
  const isNew = ({ key, addedVersion = 0 }: DataFile): boolean => addedVersion > readVersion || fresh.has(key);
  const done: Required<Upsert>[] = [];
  let snapshot = rest.isStrict ? overlay(latest, rest) : latest;
  for (const upsert of upserts) {
    const [before, last] = [upsert.result, done.at(-1)?.result];
    if (last) snapshot = overlay(snapshot, { table, operation: '', ...last });
    const result = before
      ? await run(upsert).repair(
          before.added,
          basisOf(before.deleted, snapshot, isNew),
          othersOf(table, snapshot, upsert, isNew),
        )
      : await run(upsert).merge(othersOf(table, snapshot, upsert));
    for (const { key } of result.added) if (!known.has(key)) fresh.add(key);
    done.push({ ...upsert, result });
  }
  return rebase({
    ...rest,
    readVersion: latest.version,
    upserts: done,
    added: done.flatMap(({ result }) => result.added),
    deleted: [...(rest.deleted ?? []), ...done.flatMap(({ result }) => result.deleted)],
  });
}

/** The change as it would be if it were made now. It reads only the files that came after its `readVersion`. */
export async function mergeLoads(
  change: Change,
  state: TableState,
  runners: Runners,
  execution: Execution,
): Promise<Change> {
  const { upserts = [], operation, readVersion = 0 } = change;
  const { table, snapshot, rebase } = state;
  const run = (upsert: Upsert): UpsertRun => new UpsertRun(table, upsert, runners, execution);
  // Files that a partition brings with it keep their versions.
  const isRearranged = snapshot.shelves.layout.version > readVersion;
  if (isRepartitioned(table, change.table)) throw new RepartitionedError(table);
  // Rows that are merged anew may make any partition, so the load's own must be seen to be there still.
  if (table.partitioning && !execution.session.transaction) {
    place({ table, operation, added: upserts.flatMap(({ staged }) => staged) }, snapshot.shelves.layout, undefined, []);
  }
  const deletesToo = isUnmerged(change) && Boolean(change.clears || change.removed?.length || change.deleted?.length);
  if (change.isStrict || deletesToo) {
    const rebased = await rebase({ ...change, isStrict: true });
    if (change.isStrict && readVersion !== snapshot.version) {
      const after = overlay(snapshot, rebased);
      const isNew: Wanted = ({ addedVersion = 0 }) => addedVersion > (isRearranged ? 0 : readVersion);
      for (const upsert of upserts) {
        if (await run(upsert).meets(othersOf(table, after, upsert, isNew)))
          throw new ConflictError(table, 'another statement wrote the same keys');
      }
    }
    return isUnmerged(change) ? replay(rebased, upserts, state, run) : rebased;
  }
  // Merged rows would lack the values of a column that was added since, or have a narrower type's.
  const isAltered = table.lastFieldId !== change.table.lastFieldId || isWidenedSince(table, change.table.edition);
  if (!isAltered && !isUnmerged(change) && readVersion === snapshot.version) return rebase(change);
  const loads = isAltered || isRearranged ? upserts.map(({ result: _, ...upsert }) => upsert) : upserts;
  return replay({ table, operation, readVersion }, loads, state, run);
}
