import type { TableName } from '../sql/ast.ts';
import { resolveTable, type StatementFamily } from '../statements/context.ts';
import { OK } from '../statements/result.ts';
import { type BrokerLoadStatement, submitBrokerLoad } from './broker-load.ts';
import { type DeleteStatement, deleteFrom } from './delete.ts';
import { type InsertStatement, insert } from './insert.ts';
import { type CancelLoadStatement, cancelLoad, type ShowLoadStatement, showLoad } from './show-load.ts';

type WriteStatement =
  | InsertStatement
  | DeleteStatement
  | { kind: 'truncate'; table: TableName }
  | BrokerLoadStatement
  | ShowLoadStatement
  | CancelLoadStatement;

export const writeStatements: StatementFamily<WriteStatement> = {
  insert: { run: insert, writesRows: true },
  delete: { run: deleteFrom, writesRows: true },
  truncate: {
    async run(statement, context) {
      const table = resolveTable(context, statement.table, 'LOAD');
      await context.services.tableFiles.commit(table, { added: [], replaced: 'all' });
      return OK;
    },
    writesRows: true,
  },
  'broker load': { run: submitBrokerLoad, writesRows: true },
  'show load': { run: showLoad },
  'cancel load': { run: cancelLoad },
};
