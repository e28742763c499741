import { BulkheadError, invalid } from '../../../common/errors.ts';
import { MAX_VIEW_LENGTH } from '../../../common/limits.ts';
import type { TableDefinition } from '../../catalog/table.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { Query, TableName } from '../../sql/ast.ts';
import { type BindContext, type TableColumnNames, tableKey, VIEW_EDITION } from '../../sql/bind-context.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { checkName } from '../../sql/names.ts';
import { parseQuery } from '../../sql/parse.ts';
import { quoteAccount } from '../../state/access/directory.ts';
import { requireUnboundIn } from '../access/authority.ts';
import { changesSchema, databaseOf, type StatementContext, type StatementFamily } from '../context.ts';
import { readPartitions } from '../partitions/read.ts';
import { tableReader } from '../query/read-table.ts';
import { OK } from '../result.ts';
import { visibleTable } from '../show/visible.ts';
import { defineTable, resultColumn } from '../tables/table-definition.ts';
import { showCreateView } from './show-create-view.ts';

export interface WrittenView {
  view: TableName;
  columns: { name: string; comment: string }[] | null;
  comment: string;
  definer: { name: string; host: string } | null;
  query: Query;
  /** The query as the default `sql_mode` spells it. */
  sql: string;
  isRespelled: boolean;
}

type ViewStatement =
  | ({ kind: 'create view'; replace: boolean; ifNotExists: boolean } & WrittenView)
  | ({ kind: 'alter view' } & WrittenView)
  | { kind: 'drop view'; views: TableName[]; ifExists: boolean }
  | { kind: 'show create view'; view: TableName };

function refuse(what: string): never {
  throw invalid(`A view cannot ${what}`);
}

/** A dump names the definer. Its host is often one of the server that it came from, so the user's own name is enough. */
function definerIdOf({ definer }: WrittenView, { access, services }: StatementContext): number {
  if (!definer) return access.account.id;
  const accounts = [...services.directory.current.accounts.values()];
  const named = accounts.find(({ name, host }) => name === definer.name && host === definer.host);
  if (definer.name === access.account.name && !(named && access.isAdmin)) return access.account.id;
  access.require('ADMIN');
  if (named) return named.id;
  throw new BulkheadError(
    'BAD_ACCOUNT',
    `The definer ${quoteAccount(definer)} does not exist; create it, or leave DEFINER out`,
  );
}

/** Binding the query as the user checks it, and that they may read its tables. */
export async function defineView(
  written: WrittenView,
  database: string,
  context: StatementContext,
): Promise<TableDefinition> {
  const { view, query, sql } = written;
  if (sql.length > MAX_VIEW_LENGTH) refuse(`have more than ${MAX_VIEW_LENGTH} characters`);
  if (context.parameters.length > 0) refuse('have parameters');
  const expressions = expressionContext(context);
  const readTable = tableReader(context);
  const definerId = definerIdOf(written, context);
  const tableColumns: TableColumnNames = {};
  const names: BindContext = {
    ...expressions,
    variable: (scope, name) => (scope === 'user' ? refuse('read a user variable') : expressions.variable(scope, name)),
    async table(within, name, nestedDefinerId, ...rest) {
      if (within === database && name === view.name) refuse('read itself');
      const table = await readTable(within, name, nestedDefinerId, ...rest);
      if (nestedDefinerId === undefined && table.kind !== 'listing') {
        const { columns } = table.kind === 'stored' ? table.source : table;
        tableColumns[tableKey(within, name)] = columns.map((column) => column.name);
      }
      return table;
    },
    readPartitions,
    // Its keys would be kept in the catalog and lent to every reader.
    tableFunction: (name) => refuse(`read ${name.toUpperCase()}()`),
  };
  const { outputs } = await bindQuery(query, names);
  if (written.columns && written.columns.length !== outputs.length) {
    refuse(`name ${written.columns.length} columns when its query gives ${outputs.length}`);
  }
  const columns = outputs.map(({ type, name }, i) => {
    const given = written.columns?.[i];
    return { ...resultColumn(type, given?.name ?? name, i), comment: given?.comment ?? '' };
  });
  // A column with no alias is named by its text, which respelling may have changed.
  const stored = written.isRespelled ? (await bindQuery(parseQuery(sql), names)).outputs : outputs;
  const queryColumns = stored.map(({ name }) => name);
  return {
    ...defineTable(columns, { properties: [], comment: written.comment }),
    view: { sql, database: context.session.database, definerId, queryColumns, edition: VIEW_EDITION, tableColumns },
  };
}

export const viewStatements: StatementFamily<ViewStatement> = {
  'create view': changesSchema(async (statement, context) => {
    const { databases } = context.services;
    const { name } = statement.view;
    const database = databaseOf(context, statement.view.database);
    context.access.require('CREATE', database, name);
    checkName('view', name);
    const definition = await defineView(statement, database, context);
    const created = await databases.createTable(database, name, definition, statement.replace || statement.ifNotExists);
    if (!created && statement.replace) {
      context.access.require('ALTER', database, name);
      requireUnboundIn(context, 'CREATE OR REPLACE', database, name);
      await databases.replaceView({ database, name }, definition);
    }
    return OK;
  }),

  'alter view': changesSchema(async (statement, context) => {
    const { name } = statement.view;
    const database = databaseOf(context, statement.view.database);
    context.access.require('ALTER', database, name);
    requireUnboundIn(context, 'ALTER VIEW', database, name);
    await context.services.databases.replaceView({ database, name }, await defineView(statement, database, context));
    return OK;
  }),

  'drop view': changesSchema(async ({ views, ifExists }, context) => {
    const qualified = views.map(({ database, name }) => ({ database: databaseOf(context, database), name }));
    for (const { database, name } of qualified) {
      context.access.require('DROP', database, name);
      requireUnboundIn(context, 'DROP VIEW', database, name);
    }
    await context.services.databases.dropViews(qualified, ifExists);
    return OK;
  }),

  'show create view': ({ view }, context) => showCreateView(context, visibleTable(context, view)),
};
