import { MAX_LISTED_VERSIONS } from '../../../common/limits.ts';
import type { AsOf, Expression, TableName } from '../../sql/ast.ts';
import { isOutside } from '../../sql/catalog-names.ts';
import { anyDatabaseOf, readableTable, resolveTable, type StatementFamily, writesAlone } from '../context.ts';
import { rowsWhere } from '../evaluate.ts';
import { outsideHistory } from '../lake/show.ts';
import { pastSnapshot } from '../query/read-past.ts';
import { type Cell, listing } from '../result.ts';
import { HISTORY_COLUMNS, historyOf } from './history.ts';
import { restore } from './restore.ts';

type HistoryStatement =
  | { kind: 'show history'; table: TableName; where: Expression | null; limit: number | null }
  | { kind: 'restore table'; table: TableName; asOf: AsOf };

export const historyStatements: StatementFamily<HistoryStatement> = {
  async 'show history'({ table, where, limit }, context) {
    const names = HISTORY_COLUMNS.map(({ name }) => name);
    const most = Math.min(limit ?? MAX_LISTED_VERSIONS, MAX_LISTED_VERSIONS);
    const rows: Cell[][] = [];
    const database = anyDatabaseOf(context, table);
    const history = isOutside(database)
      ? [await outsideHistory(context, database, table.name)]
      : historyOf(readableTable(context, table), context);
    for await (const some of history) {
      context.signal.throwIfAborted();
      if (rows.push(...(where ? await rowsWhere(context, names, some, where) : some)) >= most) break;
    }
    return listing(HISTORY_COLUMNS, rows.slice(0, most));
  },

  'restore table': writesAlone(async ({ table: name, asOf }, context) => {
    const table = resolveTable(context, name, 'ALTER');
    context.access.require('LOAD', table.database, table.name);
    const past = await pastSnapshot(table, asOf, context);
    const version = await restore(table, past, context);
    return { kind: 'ok', info: `Version ${version} has the rows of version ${past.version}` };
  }),
};
