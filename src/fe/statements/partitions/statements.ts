import { BulkheadError } from '../../../common/errors.ts';
import { edited } from '../../catalog/partitions/edit.ts';
import { changeOfLayout, refOf } from '../../catalog/partitions/placement.ts';
import type { Table } from '../../catalog/table.ts';
import type { TableName } from '../../sql/ast.ts';
import { checkName } from '../../sql/names.ts';
import { changesSchema, resolveTable, type StatementContext, type StatementFamily } from '../context.ts';
import { OK, type StatementResult } from '../result.ts';
import { afterChange, type PartitionChange } from './alter.ts';
import { type ShowPartitions, showDynamicTables, showPartitions } from './show.ts';

interface RecoverPartition {
  kind: 'recover partition';
  table: TableName;
  name: string;
  id: number | null;
  newName: string | null;
}

type PartitionStatement =
  | { kind: 'alter partitions'; table: TableName; changes: PartitionChange[] }
  | RecoverPartition
  | ShowPartitions
  | { kind: 'show dynamic tables'; database: string | null };

/** `work` runs again if a load or a statement changed the table's partitions first. */
async function altering(
  name: TableName,
  context: StatementContext,
  work: (table: Table) => Promise<void>,
): Promise<StatementResult> {
  const find = (): Table => resolveTable(context, name, 'ALTER');
  await context.services.writes.retrying(find(), context, () => work(find()));
  return OK;
}

async function alter(table: Table, changes: PartitionChange[], context: StatementContext): Promise<void> {
  const { tableFiles, compaction, committer } = context.services;
  const layout = await tableFiles.layout(table);
  const forced = new Set<number>();
  const next = changes.reduce((current, change) => afterChange(table, current, change, forced), layout);
  const kinds = new Set(changes.map(({ kind }) => kind));
  const change = changeOfLayout(
    table,
    kinds.size > 1 ? 'ALTER' : [...kinds].join().toUpperCase(),
    layout,
    next,
    forced,
  );
  if (change.partitionEdit.added.length + change.partitionEdit.removed.length === 0) return;
  // Rows that a partition brings must not meet loose ones of the same keys.
  const promoted = next.regular.partitions.filter(({ id }) => layout.withId(id)?.kind === 'temporary').map(refOf);
  await compaction.placeLoose({ table, clears: [...(change.clears || []), ...promoted] }, context);
  await committer.commit([change], context);
}

async function recover(
  table: Table,
  { name, id, newName }: RecoverPartition,
  context: StatementContext,
): Promise<void> {
  const { tableFiles, globalVariables, compaction, committer } = context.services;
  const layout = await tableFiles.layout(table);
  const sinceMs = Date.now() - globalVariables.current.get('catalog_trash_expire_second') * 1000;
  const dropped = (await tableFiles.droppedPartitions(table, sinceMs)).find(
    (partition) => partition.name.toLowerCase() === name.toLowerCase() && partition.id === (id ?? partition.id),
  );
  const past = dropped && (await tableFiles.snapshotAt(table, dropped.removedVersion - 1));
  // A table has no record of the version that it was made with.
  if (!dropped || (!past && dropped.removedVersion > 1)) {
    const what = `No dropped partition '${name}' of '${table.database}.${table.name}'`;
    throw new BulkheadError('UNKNOWN_PARTITION', `${what} can be recovered`);
  }
  const { ranges, kind } = dropped;
  const next = edited(layout, {
    removed: [],
    added: [{ id: dropped.id, name: newName ?? dropped.name, ranges, kind }],
  });
  await compaction.placeLoose({ table, clears: [refOf(dropped)] }, context);
  const restored = past?.shelves.of(dropped.id).files.filter(({ partitionId }) => partitionId === dropped.id) ?? [];
  await committer.commit([{ ...changeOfLayout(table, 'RECOVER PARTITION', layout, next), restored }], context);
}

export const partitionStatements: StatementFamily<PartitionStatement> = {
  'alter partitions': changesSchema(({ table, changes }, context) =>
    altering(table, context, (current) => alter(current, changes, context)),
  ),
  'recover partition': changesSchema((statement, context) => {
    if (statement.newName !== null) checkName('partition', statement.newName);
    return altering(statement.table, context, (current) => recover(current, statement, context));
  }),
  'show partitions': showPartitions,
  'show dynamic tables': ({ database }, context) => showDynamicTables(database, context),
};
