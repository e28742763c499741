import { BulkheadError } from '../../common/errors.ts';
import type { Soon } from '../../common/soon.ts';
import type { Table } from '../catalog/table.ts';
import type { TableName } from '../sql/ast.ts';
import { catalogOf, qualified } from '../sql/catalog-names.ts';
import type { Privilege } from '../state/access/directory.ts';
import type { Execution } from '../state/session/execution.ts';
import { isReadOnly } from '../state/session/transaction.ts';
import type { ResultColumn, StatementResult } from './result.ts';
import type { Services } from './services.ts';

/** What a statement's handler is given. Nothing below the statements takes it. */
export interface StatementContext extends Execution {
  readonly services: Services;
}

/** Checks privileges through `context.access`, then acts. */
export type Run<S> = (statement: S, context: StatementContext) => Soon<StatementResult>;

export interface StatementHandler<S> {
  run: Run<S>;
  /** The result's columns, for a client that prepares the statement. */
  describe?(statement: S, context: StatementContext): Promise<readonly ResultColumn[]>;
  /** Set for statements that change rows: they run under insert_timeout, and not in a read-only session. */
  writesRows?: boolean;
  /** These do not run in a read-only session either. */
  changesSchema?: boolean;
  /** It cannot be part of a transaction, so it commits the open one first, as a change of the schema does. */
  standsAlone?: boolean;
  /** The rows that a transaction holds as text are not written before it runs, since it sees to them itself. */
  mindsHeldRows?: boolean;
}

/** A family's handlers, by the `kind` that its grammar gives. One that has only `run` is written as that. */
export type StatementFamily<S extends { kind: string }> = {
  [Kind in S['kind']]: Run<S & { kind: Kind }> | StatementHandler<S & { kind: Kind }>;
};

export function requireWritable({ session, variables }: StatementContext): void {
  if (isReadOnly(session, variables)) {
    throw new BulkheadError('READ_ONLY', 'Cannot execute statement in a READ ONLY transaction');
  }
}

export function requireOwn(database: string | undefined): void {
  const catalog = catalogOf(database);
  if (catalog === undefined) return;
  const problem = `This statement is not supported in the catalog '${catalog}', whose tables can only be read`;
  throw new BulkheadError('NOT_SUPPORTED', `${problem}. For the cluster's own tables, run SWITCH internal`);
}

/** For the statements that can also read an outside catalog. */
export function anyDatabaseOf({ session }: StatementContext, named?: Omit<TableName, 'name'> | null): string {
  const database = qualified(named ?? {}, session.database);
  if (database === undefined) throw new BulkheadError('NO_DATABASE', 'No database selected');
  return database;
}

export function databaseOf({ session }: StatementContext, named?: string): string {
  const database = named ?? session.database;
  if (database === undefined) throw new BulkheadError('NO_DATABASE', 'No database selected');
  requireOwn(database);
  return database;
}

/**
 * The privilege is checked first, so that an error does not reveal which tables exist. Classifiers see the database.
 * Only loads mind the user's policies, so for any other purpose a user whom one binds is refused.
 */
export function findTable(context: StatementContext, table: TableName, privilege: Privilege): Table {
  const database = databaseOf(context, table.database);
  context.access.require(privilege, database, table.name);
  context.activity.databases.add(database);
  const found = context.services.databases.table(database, table.name);
  if (privilege !== 'LOAD') context.access.requireUnbound(found, 'this statement');
  return found;
}

/** For a caller that keeps to the user's policies and column grants. */
export function readableTable(context: StatementContext, table: TableName): Table {
  const database = databaseOf(context, table.database);
  context.access.requireReading(database, table.name);
  context.activity.databases.add(database);
  return context.services.databases.table(database, table.name);
}

/** The same, but a materialized view is refused if the privilege is one to change it. */
export function resolveTable(context: StatementContext, name: TableName, privilege: Privilege): Table {
  const table = findTable(context, name, privilege);
  if (!table.materialized || privilege === 'SELECT') return table;
  const remedy = 'use REFRESH MATERIALIZED VIEW or ALTER MATERIALIZED VIEW';
  throw new BulkheadError('WRONG_OBJECT', `'${table.database}.${table.name}' is a materialized view; ${remedy}`);
}

export const writesRows = <S>(run: Run<S>): StatementHandler<S> => ({ run, writesRows: true });
export const writesAlone = <S>(run: Run<S>): StatementHandler<S> => ({ run, writesRows: true, standsAlone: true });
export const changesSchema = <S>(run: Run<S>): StatementHandler<S> => ({ run, changesSchema: true });
