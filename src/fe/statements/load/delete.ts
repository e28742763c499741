/** DELETE marks rows in their files' delete vectors. A file whose bounds show that all its rows match leaves unread. */
import { invalid } from '../../../common/errors.ts';
import { removalOf } from '../../catalog/change.ts';
import { splitsOf } from '../../planner/splits.ts';
import { planBoundQuery } from '../../query/plan-bound-query.ts';
import { liveRowsOf } from '../../sql/deletes.ts';
import type { BoundQuery } from '../../sql/relation.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { changeOf } from '../../write/commit.ts';
import { nothingWritten } from '../../write/write-rows.ts';
import { resolveTable, type StatementContext } from '../context.ts';
import type { StatementResult } from '../result.ts';
import { survivorsOf } from './survivors.ts';
import { isNamedBy, type RowChoice, type StoredReference, storedReferences, Target } from './target.ts';

export interface DeleteStatement extends Omit<RowChoice, 'from'> {
  kind: 'delete';
  target: StoredReference;
  using: RowChoice['from'] | null;
  /** As in MySQL's `DELETE t FROM t JOIN ...`. */
  isAmongUsing: boolean;
}

/** Doris's USING lists the other tables, and MySQL's lists the target too. */
function tablesOf(statement: DeleteStatement, database?: string): [target: StoredReference, from: RowChoice['from']] {
  const { target, using } = statement;
  if (!using) return [target, target];
  const name = [target.table.database ?? [], target.table.name].flat();
  const listed = target.alias ? undefined : storedReferences(using).find((each) => isNamedBy(each, name, database));
  if (listed) return [listed, using];
  if (statement.isAmongUsing) throw invalid(`'${name.join('.')}' is not one of the tables after FROM`);
  return [target, { kind: 'join', type: 'inner', left: target, right: using }];
}

/** The target's files whose bounds do not rule the query's rows out. */
async function filesRead(query: BoundQuery, context: StatementContext): Promise<Set<DataFile>> {
  const { sources } = await planBoundQuery(query, context);
  const splits = sources.flatMap((source) => (source.rowIds ? splitsOf(source).splits : []));
  return new Set(splits.map((split) => split.file));
}

async function sortFiles(target: Target, choice: RowChoice, context: StatementContext) {
  const where = choice.where ?? { kind: 'boolean', value: true };
  const candidates = [...(await filesRead(await target.choose({ ...choice, where }, []), context))];
  const matches = await target.choose({ ...choice, where }, [], candidates);
  const mixed = await filesRead({ ...matches, root: survivorsOf(matches.root) }, context);
  // A file that spans partitions may have rows outside those that are named, which its bounds say nothing of.
  const { layout } = target.snapshot.shelves;
  const isNamed = choice.from.kind === 'table' && choice.from.partitions !== undefined;
  for (const file of candidates) if (isNamed && !layout.withId(file.partitionId)) mixed.add(file);
  return { whole: candidates.filter((file) => !mixed.has(file)), mixed: [...mixed] };
}

async function deleteRows(reference: StoredReference, choice: RowChoice, context: StatementContext): Promise<number> {
  const { writer, committer } = context.services;
  const isJoined = choice.from !== reference;
  const target = await Target.open(reference, context, isJoined);
  const { table, snapshot, rowIds } = target;
  const isPlain = !isJoined && !target.guard && !choice.limit && choice.orderBy.length === 0;
  const { whole, mixed } = isPlain ? await sortFiles(target, choice, context) : { whole: [], mixed: undefined };
  let written = nothingWritten();
  if (mixed?.length !== 0) {
    const { root, nextColumnId, rowId } = await target.choose(choice, [], mixed);
    written = await writer.deleteRows(table, { root, nextColumnId, deletes: { rowIds, rowId } }, context);
  }
  const count = written.deletedRows + liveRowsOf(whole);
  const change = { ...changeOf(table, 'DELETE', written, snapshot.version), removed: whole.map(removalOf) };
  if (count > 0) await committer.commit([change], context);
  return count;
}

export async function deleteFrom(statement: DeleteStatement, context: StatementContext): Promise<StatementResult> {
  const [reference, from] = tablesOf(statement, context.session.database);
  const table = resolveTable(context, reference.table, 'LOAD');
  const work = (): Promise<number> => deleteRows(reference, { ...statement, from }, context);
  return { kind: 'ok', affectedRows: await context.services.writes.retrying(table, context, work) };
}
