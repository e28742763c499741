import { resolveFiles } from '../../query/external/files-function.ts';
import type { StoreKind } from '../../query/external/location.ts';
import type { TableName } from '../../sql/ast.ts';
import type { PartitionNames } from '../../sql/partition-names.ts';
import { resolveTable, type StatementFamily, writesAlone, writesRows } from '../context.ts';
import { namedPartitions } from '../partitions/clear.ts';
import { listing, OK } from '../result.ts';
import { declaredTypeOf } from '../tables/table-definition.ts';
import { type BrokerLoadStatement, submitBrokerLoad } from './broker-load.ts';
import { type DeleteStatement, deleteFrom } from './delete.ts';
import { type InsertStatement, insert } from './insert.ts';
import { type LoadDataStatement, loadData } from './load-data.ts';
import { type MergeStatement, merge } from './merge.ts';
import { type CancelLoadStatement, cancelLoad, type ShowLoadStatement, showLoad } from './show-load.ts';
import { type ShowTransactionStatement, showTransaction } from './show-transaction.ts';
import { type UpdateStatement, update } from './update.ts';

type WriteStatement =
  | InsertStatement
  | DeleteStatement
  | UpdateStatement
  | MergeStatement
  | LoadDataStatement
  | { kind: 'truncate'; table: TableName; partitions: PartitionNames | null }
  | BrokerLoadStatement
  | { kind: 'describe files'; store: StoreKind | 'files'; properties: [string, string][] }
  | ShowLoadStatement
  | ShowTransactionStatement
  | CancelLoadStatement;

export const writeStatements: StatementFamily<WriteStatement> = {
  insert: { run: insert, writesRows: true, mindsHeldRows: true },
  delete: writesRows(deleteFrom),
  update: writesRows(update),
  merge: writesRows(merge),
  'load data': writesRows(loadData),
  truncate: writesRows(async (statement, context) => {
    const find = () => resolveTable(context, statement.table, 'LOAD');
    await context.services.writes.retrying(find(), context, async () => {
      const table = find();
      context.access.requireUnbound(table, 'TRUNCATE');
      const clears = await namedPartitions(table, statement.partitions, context);
      await context.services.committer.commit([{ table, operation: 'TRUNCATE', clears }], context);
    });
    return OK;
  }),
  'broker load': writesAlone(submitBrokerLoad),
  async 'describe files'({ store, properties }, context) {
    const { columns } = await resolveFiles(context.services.dispatcher, store, properties, context);
    const rows = columns.map(({ name, type, unreadable = '' }) => [
      name,
      unreadable ? null : declaredTypeOf(type),
      'Yes',
      'false',
      null,
      unreadable,
    ]);
    return listing(['Field', 'Type', 'Null', 'Key', 'Default', 'Extra'], rows);
  },
  'show load': showLoad,
  'show transaction': showTransaction,
  'cancel load': cancelLoad,
};
