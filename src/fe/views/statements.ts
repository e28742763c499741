import { BulkheadError } from '../../common/errors.ts';
import { MAX_VIEW_LENGTH } from '../../common/limits.ts';
import type { TableDefinition } from '../catalog/table.ts';
import { visibleTable } from '../information-schema/visible.ts';
import type { Query, TableName } from '../sql/ast.ts';
import { bindQuery } from '../sql/binder/bind.ts';
import { databaseOf, type StatementContext, type StatementFamily } from '../statements/context.ts';
import { expressionContext } from '../statements/expression-context.ts';
import { checkName } from '../statements/names.ts';
import { OK } from '../statements/result.ts';
import { defineTable, resultColumn } from '../statements/table-definition.ts';
import { tableReader } from './read-table.ts';
import { showCreateView } from './show-create-view.ts';

interface WrittenView {
  view: TableName;
  columns: { name: string; comment: string }[] | null;
  comment: string;
  query: Query;
  sql: string;
}

type ViewStatement =
  | ({ kind: 'create view'; replace: boolean; ifNotExists: boolean } & WrittenView)
  | ({ kind: 'alter view' } & WrittenView)
  | { kind: 'drop view'; views: TableName[]; ifExists: boolean }
  | { kind: 'show create view'; view: TableName };

function refuse(what: string): never {
  throw new BulkheadError('INVALID', `A view cannot ${what}`);
}

/** Binding the query as the user checks it, and that they may read its tables. */
async function defineView(written: WrittenView, database: string, context: StatementContext): Promise<TableDefinition> {
  const { view, query, sql } = written;
  if (sql.length > MAX_VIEW_LENGTH) refuse(`have more than ${MAX_VIEW_LENGTH} characters`);
  if (context.parameters.length > 0) refuse('have parameters');
  const expressions = expressionContext(context);
  const readTable = tableReader(context);
  const { outputs } = await bindQuery(query, {
    ...expressions,
    variable: (scope, name) => (scope === 'user' ? refuse('read a user variable') : expressions.variable(scope, name)),
    table: (...named) =>
      named[0] === database && named[1] === view.name ? refuse('read itself') : readTable(...named),
    // Its keys would be kept in the catalog and lent to every reader.
    tableFunction: (name) => refuse(`read ${name.toUpperCase()}()`),
  });
  if (written.columns && written.columns.length !== outputs.length) {
    refuse(`name ${written.columns.length} columns when its query gives ${outputs.length}`);
  }
  const columns = outputs.map(({ type, name }, i) => {
    const given = written.columns?.[i];
    return { ...resultColumn(type, given?.name ?? name, i), comment: given?.comment ?? '' };
  });
  const queryColumns = outputs.map(({ name }) => name);
  return {
    ...defineTable(columns, { properties: [], comment: written.comment }),
    view: { sql, database: context.session.database, definerId: context.access.account.id, queryColumns },
  };
}

export const viewStatements: StatementFamily<ViewStatement> = {
  'create view': {
    changesSchema: true,
    async run(statement, context) {
      const { databases } = context.services;
      const { name } = statement.view;
      const database = databaseOf(context, statement.view.database);
      context.access.require('CREATE', database, name);
      checkName('view', name);
      const definition = await defineView(statement, database, context);
      const created = await databases.createTable(
        database,
        name,
        definition,
        statement.replace || statement.ifNotExists,
      );
      if (!created && statement.replace) {
        context.access.require('ALTER', database, name);
        await databases.replaceView({ database, name }, definition);
      }
      return OK;
    },
  },

  'alter view': {
    changesSchema: true,
    async run(statement, context) {
      const { name } = statement.view;
      const database = databaseOf(context, statement.view.database);
      context.access.require('ALTER', database, name);
      await context.services.databases.replaceView({ database, name }, await defineView(statement, database, context));
      return OK;
    },
  },

  'drop view': {
    changesSchema: true,
    async run({ views, ifExists }, context) {
      const qualified = views.map(({ database, name }) => ({ database: databaseOf(context, database), name }));
      for (const { database, name } of qualified) context.access.require('DROP', database, name);
      await context.services.databases.dropViews(qualified, ifExists);
      return OK;
    },
  },

  'show create view': { run: ({ view }, context) => showCreateView(context, visibleTable(context, view)) },
};
