/** What TRUNCATE and INSERT OVERWRITE take from a table. */
import { BulkheadError } from '../../../common/errors.ts';
import { type Change, ConflictError, type PartitionRef, rangesOf, removalOf } from '../../catalog/change.ts';
import { refOf } from '../../catalog/partitions/placement.ts';
import { schemeOf } from '../../catalog/partitions/scheme.ts';
import { filesCleared, hasFormerPartitions, type Snapshot } from '../../catalog/snapshots.ts';
import type { Table } from '../../catalog/table.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import { refuse } from '../../sql/refuse.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { snapshotFor } from '../../state/session/transaction.ts';
import type { StatementContext } from '../context.ts';

/** `true` for the whole table. */
export type Cleared = true | readonly PartitionRef[];

function hasLooseRows({ table, shelves }: Snapshot, refs: readonly PartitionRef[]): boolean {
  return shelves.looseWithin(schemeOf(table), rangesOf(refs)).some(({ addedVersion }) => addedVersion !== undefined);
}

/** Throws unless the partitions have all their rows in files of their own, having seen to it that they next will. */
async function ready(table: Table, clears: readonly PartitionRef[], context: StatementContext): Promise<Cleared> {
  const { tableFiles, compaction } = context.services;
  await compaction.placeLoose({ table, clears }, context);
  const snapshot = await snapshotFor(tableFiles, table, context.session);
  if (hasFormerPartitions(snapshot) || hasLooseRows(snapshot, clears)) {
    const problem = `The files of '${table.database}.${table.name}' were sorted into partitions meanwhile`;
    throw new BulkheadError('CONFLICT', `${problem}; try restarting transaction`);
  }
  return clears;
}

export async function namedPartitions(
  table: Table,
  names: PartitionNames | null,
  context: StatementContext,
): Promise<Cleared> {
  const partitions = names && (await context.services.tableFiles.layout(table)).select(table, names);
  if (!partitions) return true;
  if (names.isTemporary && context.session.transaction?.isActive)
    refuse('Emptying a temporary partition in a transaction');
  return ready(table, partitions.map(refOf), context);
}

export function partitionsOfFiles(
  table: Table,
  files: readonly DataFile[],
  context: StatementContext,
): Promise<Cleared> {
  const refs = new Map(
    files.map(({ partitionId, partitionRanges }) => [partitionRanges, { partitionId, partitionRanges }]),
  );
  return ready(table, [...refs.values()], context);
}

/** A table that is rewritten from its `own` rows keeps those that arrived meanwhile, which the query did not see. */
export function overwriting(cleared: Cleared, own?: Snapshot): Pick<Change, 'clears' | 'readVersion' | 'removed'> {
  if (!own) return { clears: cleared === true || (cleared.length > 0 && cleared) };
  if (cleared !== true && hasLooseRows(own, cleared)) throw new ConflictError(own.table);
  return { readVersion: own.version, removed: filesCleared(own, cleared).map(removalOf) };
}
