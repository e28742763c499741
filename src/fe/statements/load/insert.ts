import { BulkheadError } from '../../../common/errors.ts';
import { removalOf } from '../../catalog/change.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import type { Table } from '../../catalog/table.ts';
import { LoadJob } from '../../jobs/load-job.ts';
import type { Query, TableName } from '../../sql/ast.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { listedColumns } from '../../write/assignment.ts';
import { changeOf } from '../../write/commit.ts';
import { type RowsToWrite, rowsOfQuery } from '../../write/write-rows.ts';
import { resolveTable, type StatementContext } from '../context.ts';
import { bindContext } from '../query/plan-query.ts';
import type { StatementResult } from '../result.ts';
import { rowsOfValues, type WrittenRows } from './values.ts';

export type InsertStatement = {
  kind: 'insert';
  overwrite: boolean;
  table: TableName;
  label: string | null;
  columns: string[] | null;
} & ({ rows: WrittenRows } | { query: Query });

interface Source {
  rows: RowsToWrite;
  /** What the query reads of the table that it writes. */
  own?: Snapshot;
}

async function sourceOf(statement: InsertStatement, table: Table, context: StatementContext): Promise<Source> {
  const columns = listedColumns(table, statement.columns);
  if ('rows' in statement) return { rows: await rowsOfValues(statement.rows, columns, context) };
  const names = bindContext(context);
  let own: Snapshot | undefined;
  const query = await bindQuery(statement.query, {
    ...names,
    async table(database, name, definerId) {
      const resolved = await names.table(database, name, definerId);
      if (resolved.kind === 'stored' && database === table.database && name === table.name)
        own = resolved.source as Snapshot;
      return resolved;
    },
  });
  if (query.outputs.length === columns.length) return { rows: rowsOfQuery(query, columns), own };
  const counts = `${columns.length} columns are filled, and the query gives ${query.outputs.length}`;
  throw new BulkheadError('COLUMN_COUNT_MISMATCH', `Column count doesn't match value count: ${counts}`);
}

async function write(statement: InsertStatement, context: StatementContext, job?: LoadJob): Promise<number> {
  const table = resolveTable(context, statement.table, 'LOAD');
  const { rows, own } = await sourceOf(statement, table, context);
  const written = await context.services.writer.writeRows(table, rows, context, job?.newPart());
  const change = changeOf(table, statement.overwrite ? 'OVERWRITE' : 'INSERT', written);
  // A table rewritten from its own rows keeps those that arrived meanwhile, which the query did not see.
  const replacing = own ? { readVersion: own.version, removed: own.files.map(removalOf) } : { clears: true };
  const changes = [statement.overwrite ? { ...change, ...replacing } : change];
  await context.services.committer.commit(changes, context, { alongside: job?.finish });
  return written.loadedRows;
}

export async function insert(statement: InsertStatement, context: StatementContext): Promise<StatementResult> {
  const table = resolveTable(context, statement.table, 'LOAD');
  const { label, overwrite } = statement;
  const job =
    label === null
      ? undefined
      : await LoadJob.begin(context.services, { label, type: 'INSERT', tables: [table] }, context);
  const once = (): Promise<number> => write(statement, context, job);
  const work = overwrite ? () => context.services.writes.retrying(table, context, once) : once;
  return { kind: 'ok', affectedRows: await (job ? job.run(context.session, work) : work()) };
}
