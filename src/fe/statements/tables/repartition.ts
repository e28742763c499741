/** ALTER TABLE ... PARTITION BY. The table's files stay as they are, and compaction sorts their rows out later. */
import { isDeepStrictEqual } from 'node:util';
import { ConflictError } from '../../catalog/change.ts';
import { editBetween } from '../../catalog/partitions/edit.ts';
import { Layout } from '../../catalog/partitions/layout.ts';
import { refOf } from '../../catalog/partitions/placement.ts';
import { type Partitioned, schemeOf } from '../../catalog/partitions/scheme.ts';
import type { Table } from '../../catalog/table.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { StatementContext } from '../context.ts';
import { checkRetentionCondition, withListed } from '../partitions/definition.ts';
import { altered, type TableChange } from './alter-table.ts';

/** Equal for two tables if the partitions of one can be the other's. */
function keysOf(table: Partitioned): unknown {
  const { method, columns, isByTime } = schemeOf(table);
  return [method, columns.map(({ fieldId, cut }) => [fieldId, !isByTime && cut])];
}

export async function repartition(
  table: Table,
  changes: readonly TableChange[],
  context: StatementContext,
): Promise<void> {
  const { tableFiles, databases, committer, writes } = context.services;
  const { listed = [] } = changes.findLast((change) => change.kind === 'partition')?.partitioning ?? {};
  const { name, definition: checked } = altered(table, changes, expressionContext(context));
  await checkRetentionCondition(checked, context);
  const { layout } = (await tableFiles.snapshot(table)).shelves;
  const keepsPartitions = listed.length === 0 && isDeepStrictEqual(keysOf(table), keysOf(checked));
  const partitioning = checked.partitioning && {
    ...checked.partitioning,
    automatic: checked.partitioning.automatic ?? (listed.length === 0 ? ('AUTO' as const) : undefined),
    since: keepsPartitions ? table.partitioning?.since : layout.version + 1,
  };
  const definition = { ...checked, partitioning };
  const alteration = (current: Table) => {
    if (current.edition !== table.edition) throw new ConflictError(table, 'it was altered');
    return { name, definition };
  };
  if (keepsPartitions) return databases.alterTable(table, alteration);
  const next = withListed(definition, Layout.EMPTY, listed);
  const temporary = layout.temporary.partitions.map(refOf);
  const change = {
    table: { ...table, ...definition },
    operation: 'PARTITION BY',
    partitionEdit: { ...editBetween(layout, next), forgetsDropped: true },
    clears: temporary.length > 0 && temporary,
  };
  await committer.commit([change], context, databases.altering(table, alteration));
  writes.recent.set(table.id, { atMs: Date.now() });
}
