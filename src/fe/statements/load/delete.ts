/** DELETE replaces the files that hold matching rows. It reads as few as their bounds allow. */
import { slices } from '../../../common/lists.ts';
import { removalOf } from '../../catalog/change.ts';
import type { Table } from '../../catalog/table.ts';
import { splitsOf } from '../../planner/splits.ts';
import { planBoundQuery } from '../../query/plan-bound-query.ts';
import type { Alias, Expression, SelectItem, TableName } from '../../sql/ast.ts';
import type { BindContext } from '../../sql/bind-context.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { itemOf, queryOf, selectOf } from '../../sql/compose.ts';
import type { BoundQuery } from '../../sql/relation.ts';
import type { DataFile, TableSource } from '../../sql/table-source.ts';
import { rowCountOf, rowsOfQuery } from '../../write/write-rows.ts';
import { collect } from '../collect.ts';
import { resolveTable, type StatementContext } from '../context.ts';
import { bindContext } from '../query/plan-query.ts';
import { readRows } from '../query/read-table.ts';
import { selectResult } from '../query/statements.ts';
import type { StatementResult } from '../result.ts';
import { survivorsOf } from './survivors.ts';

export interface DeleteStatement {
  kind: 'delete';
  table: TableName;
  alias: Alias | null;
  where: Expression | null;
}

/** Each is a branch of one query. */
const FILES_PER_COUNT = 32;
/** No database can have this name, and so it stands for some of the table's files. */
const PART = '\0';

const isNotTrue = (operand: Expression): Expression => ({
  kind: 'unary',
  op: 'not',
  operand: { kind: 'is', operand, value: true },
});

/** Queries over parts of one snapshot. Their subqueries see one snapshot of each table too. */
class PartQueries {
  readonly #snapshot: TableSource;
  readonly #alias: Alias;
  readonly #context: StatementContext;
  readonly #names: BindContext;

  constructor(snapshot: TableSource, alias: Alias, context: StatementContext) {
    this.#snapshot = snapshot;
    this.#alias = alias;
    this.#context = context;
    this.#names = bindContext(context);
  }

  /** The union of a SELECT for each part. */
  bind(parts: (readonly DataFile[])[], items: (part: number) => SelectItem[], where: Expression): Promise<BoundQuery> {
    const selects = parts.map((_, part) => {
      const from = { kind: 'table' as const, table: { database: PART, name: `${part}` }, alias: this.#alias };
      return selectOf(items(part), { from, where });
    });
    const table: BindContext['table'] = async (database, name, definerId) =>
      database === PART
        ? { kind: 'stored', source: { ...this.#snapshot, files: parts[Number(name)] ?? [] } }
        : this.#names.table(database, name, definerId);
    const [only] = selects;
    const body =
      only && selects.length === 1 ? only : { kind: 'set' as const, op: 'union' as const, all: true, inputs: selects };
    return bindQuery(queryOf(body), { ...this.#names, table });
  }

  rows(files: readonly DataFile[], where: Expression): Promise<BoundQuery> {
    return this.bind([files], () => [{ kind: 'star', qualifier: [], except: [] }], where);
  }

  /** Those whose bounds do not rule such rows out. */
  async mayHold(files: readonly DataFile[], where: Expression, wanted: 'matches' | 'survivors'): Promise<DataFile[]> {
    const query = await this.rows(files, where);
    const root = wanted === 'matches' ? query.root : survivorsOf(query.root);
    const { sources } = await planBoundQuery({ ...query, root }, this.#context);
    const read = new Set(sources.flatMap((source) => splitsOf(source).splits.map((split) => split.file)));
    return files.filter((file) => read.has(file));
  }

  async count(files: readonly DataFile[], where: Expression): Promise<Map<DataFile, number>> {
    const items = (part: number): SelectItem[] => [
      itemOf({ kind: 'number', text: `${part}` }),
      itemOf({ kind: 'call', name: 'count', args: [] }),
    ];
    const counts = new Map<DataFile, number>();
    for (const batch of slices(files, FILES_PER_COUNT)) {
      const parts = batch.map((file) => [file]);
      const plan = await planBoundQuery(await this.bind(parts, items, where), this.#context);
      const { rows } = await collect(await selectResult(plan, this.#context));
      for (const [part, count] of rows) counts.set(batch[Number(part)] as DataFile, Number(count));
    }
    return counts;
  }
}

async function deleteRows(table: Table, where: Expression, alias: Alias, context: StatementContext): Promise<number> {
  const { committer } = context.services;
  const snapshot = await readRows(table, context);
  const queries = new PartQueries(snapshot, alias, context);
  const candidates = await queries.mayHold(snapshot.files, where, 'matches');
  const matches = await queries.count(await queries.mayHold(candidates, where, 'survivors'), where);
  const replaced = candidates.filter((file) => matches.get(file) !== 0);
  if (replaced.length === 0) return 0;
  const mixed = replaced.filter((file) => (matches.get(file) ?? Number.POSITIVE_INFINITY) < rowCountOf([file]));
  const kept = mixed.length > 0 && rowsOfQuery(await queries.rows(mixed, isNotTrue(where)), table.columns);
  const added = kept ? (await context.services.writer.writeRows(table, kept, context)).files : [];
  context.signal.throwIfAborted();
  await committer.commit(
    [{ table, operation: 'DELETE', readVersion: snapshot.version, added, removed: replaced.map(removalOf) }],
    context,
  );
  return rowCountOf(replaced) - rowCountOf(added);
}

export async function deleteFrom(statement: DeleteStatement, context: StatementContext): Promise<StatementResult> {
  const table = resolveTable(context, statement.table, 'LOAD');
  const where = statement.where ?? { kind: 'boolean', value: true };
  const alias = statement.alias ?? { database: table.database, name: table.name, columns: null };
  const work = (): Promise<number> => deleteRows(resolveTable(context, statement.table, 'LOAD'), where, alias, context);
  return { kind: 'ok', affectedRows: await context.services.writes.retrying(table, context, work) };
}
