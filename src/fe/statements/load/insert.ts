import { BulkheadError } from '../../../common/errors.ts';
import { MAX_SMALL_WRITE_BYTES } from '../../../common/limits.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import type { Table } from '../../catalog/table.ts';
import { LoadJob, newJob } from '../../jobs/load-job.ts';
import { lengthOf } from '../../query/external/held-texts.ts';
import type { Query, TableName } from '../../sql/ast.ts';
import { LAST_INSERT_ID } from '../../sql/functions/session.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import { BIGINT } from '../../sql/typing/kinds.ts';
import type { Transaction } from '../../state/session/transaction.ts';
import { listedColumns } from '../../write/assignment.ts';
import { autoIncrementOf } from '../../write/auto-increment.ts';
import { changeOf } from '../../write/commit.ts';
import { wantsGroupCommit } from '../../write/group/settings.ts';
import {
  rowsOfText,
  type ValuesColumns,
  type ValuesText,
  valuesColumns,
  valuesWrite,
  withMoreCells,
} from '../../write/values-text.ts';
import { type RowsToWrite, rowsOfQuery } from '../../write/write-rows.ts';
import { resolveTable, type StatementContext } from '../context.ts';
import { namedPartitions, overwriting, partitionsOfFiles } from '../partitions/clear.ts';
import { bindRewrite } from '../query/bind-rewrite.ts';
import type { StatementResult } from '../result.ts';
import { holdRows, type RowsToHold, writeHeldRows } from './held-rows.ts';
import { computedRows, textOfValues, type WrittenRows, widthOf } from './values.ts';

export type InsertStatement = {
  kind: 'insert';
  overwrite: boolean;
  table: TableName;
  /** `*` stands for those that get rows. */
  partitions: PartitionNames | '*' | null;
  label: string | null;
  columns: string[] | null;
} & ({ rows: WrittenRows } | { query: Query });

interface Source {
  rows: RowsToWrite;
  /** What the query reads of the table that it writes. */
  own?: Snapshot;
}

/** The rows of VALUES, if they are all constants. */
interface Constants {
  table: Table;
  columns: ValuesColumns;
  text: ValuesText | undefined;
}

async function constantsOf(statement: InsertStatement, table: Table, context: StatementContext): Promise<Constants> {
  const width = 'rows' in statement && table.columns.some(({ generated }) => generated) ? widthOf(statement.rows) : 0;
  const columns = valuesColumns(table, listedColumns(table, statement.columns, width));
  const text = 'rows' in statement ? await textOfValues(statement.rows, columns, context) : undefined;
  return { table, columns, text };
}

async function sourceOf(statement: InsertStatement, constants: Constants, context: StatementContext): Promise<Source> {
  const { table, text } = constants;
  if (text) return { rows: rowsOfText(text, constants.columns, context.services.heldTexts, context) };
  if ('rows' in statement) return { rows: await computedRows(statement.rows, constants.columns.listed, context) };
  const { query, own } = await bindRewrite(statement.query, table, context);
  const columns = listedColumns(table, statement.columns, query.outputs.length);
  if (query.outputs.length === columns.length) return { rows: rowsOfQuery(query, columns), own };
  const counts = `${columns.length} columns are filled, and the query gives ${query.outputs.length}`;
  throw new BulkheadError('COLUMN_COUNT_MISMATCH', `Column count doesn't match value count: ${counts}`);
}

interface Inserted {
  rowCount: number;
  /** Of those that AUTO_INCREMENT gave. */
  firstId?: string;
}

async function write(
  statement: InsertStatement,
  known: Constants,
  context: StatementContext,
  job?: LoadJob,
): Promise<Inserted> {
  // It may have been altered since an earlier try.
  const table = resolveTable(context, statement.table, 'LOAD');
  const constants = table === known.table ? known : await constantsOf(statement, table, context);
  const { overwrite, partitions: named } = statement;
  if (overwrite) context.access.requireUnbound(table, 'INSERT OVERWRITE');
  const partitions = named === '*' ? null : named;
  const isDynamic = named === '*' || (!named && context.variables.get('dynamic_overwrite'));
  const cleared =
    overwrite && !(isDynamic && table.partitioning) && (await namedPartitions(table, partitions, context));
  const { rows, own } = await sourceOf(statement, constants, context);
  const written = await context.services.writer.writeRows(table, { ...rows, partitions }, context, job?.newPart());
  const change = changeOf(table, overwrite ? 'OVERWRITE' : 'INSERT', written);
  const replacing = overwrite && overwriting(cleared || (await partitionsOfFiles(table, written.files, context)), own);
  const changes = [{ ...change, ...replacing }];
  await context.services.committer.commit(
    changes,
    context,
    job && { alongside: job.finish, abandon: (why) => job.fail(why) },
  );
  return { rowCount: written.loadedRows, firstId: written.firstId };
}

/** A statement is answered with its first id, so rows that leave theirs out are numbered before they are held. */
async function hold(
  transaction: Transaction,
  given: RowsToHold,
  context: StatementContext,
): Promise<Inserted | undefined> {
  const { table, columns, text } = given;
  const { rowCount } = text;
  const column = autoIncrementOf(table);
  if (!column || columns.listed.includes(column)) {
    const mayLackIds = column && text.parts.some((part) => /null/i.test(part.toString()));
    return !mayLackIds && (await holdRows(transaction, given, context)) ? { rowCount } : undefined;
  }
  // The next id must be past those that earlier statements gave themselves.
  if (transaction.held.get(table.id)?.columns.listed.includes(column)) await writeHeldRows(transaction, context);
  const { first } = await context.services.writes.autoIncrements.supply(table, column).reserve(rowCount, -1n);
  let id = first;
  const numbered = {
    table,
    columns: { listed: columns.listed, stamped: [...columns.stamped, column] },
    text: { rowCount, parts: text.parts.map((part) => withMoreCells(part, () => `${id++}`)) },
  };
  return (await holdRows(transaction, numbered, context)) ? { rowCount, firstId: `${first}` } : undefined;
}

/** Adds a few rows to a group commit, or to those that a transaction holds. Undefined if they need a write of their own. */
async function joinOthers(
  { label, overwrite, partitions }: InsertStatement,
  { table, columns, text }: Constants,
  context: StatementContext,
): Promise<Inserted | undefined> {
  const { services, session, variables } = context;
  if (!text || overwrite || partitions || lengthOf(text.parts) > MAX_SMALL_WRITE_BYTES) return undefined;
  const { rowCount } = text;
  if (session.transaction)
    return label === null ? hold(session.transaction, { table, columns, text }, context) : undefined;
  if (!wantsGroupCommit(table, variables)) return undefined;
  const write = valuesWrite(table, columns, text, services.heldTexts);
  if (label !== null) write.job = newJob({ label, type: 'INSERT', tables: [table] }, context, services.frontendAddress);
  const { counts } = await services.groupCommit.write(write, context);
  return { rowCount, firstId: counts.firstId };
}

function answer({ rowCount, firstId }: Inserted, { session }: StatementContext): StatementResult {
  const insertId = firstId ? BigInt(firstId) : undefined;
  if (insertId !== undefined) session.userVariables.set(LAST_INSERT_ID, { type: BIGINT, value: insertId });
  return { kind: 'ok', affectedRows: rowCount, insertId };
}

export async function insert(statement: InsertStatement, context: StatementContext): Promise<StatementResult> {
  const table = resolveTable(context, statement.table, 'LOAD');
  const constants = await constantsOf(statement, table, context);
  const joined = await joinOthers(statement, constants, context);
  if (joined) return answer(joined, context);
  if (context.session.transaction) await writeHeldRows(context.session.transaction, context);
  const { label, overwrite } = statement;
  const job =
    label === null
      ? undefined
      : await LoadJob.begin(context.services, { label, type: 'INSERT', tables: [table] }, context);
  const once = (): Promise<Inserted> => write(statement, constants, context, job);
  const work = overwrite ? () => context.services.writes.retrying(table, context, once) : once;
  return answer(await (job ? job.run(context.session, work) : work()), context);
}
