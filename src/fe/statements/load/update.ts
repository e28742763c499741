/** UPDATE is one plan that deletes the rows that it matches and writes their new versions. */
import { BulkheadError, invalid, messageOf } from '../../../common/errors.ts';
import { findColumn, type TableColumn } from '../../catalog/table.ts';
import { expressionContext } from '../../query/expression-context.ts';
import type { Expression } from '../../sql/ast.ts';
import { ambiguous, unknownColumn } from '../../sql/binder/scope.ts';
import type { Relation, Scalar } from '../../sql/relation.ts';
import { outputColumns, passThrough } from '../../sql/tree.ts';
import { or } from '../../sql/typing/build.ts';
import { FALSE, TRUE } from '../../sql/typing/literals.ts';
import { changeOf } from '../../write/commit.ts';
import type { Written } from '../../write/write-rows.ts';
import { databaseOf, resolveTable, type StatementContext } from '../context.ts';
import type { StatementResult } from '../result.ts';
import { type Assignment, assignedValues, differs, keyDefect, ValueList } from './new-values.ts';
import { isNamedBy, type RowChoice, type StoredReference, storedReferences, Target } from './target.ts';

export interface UpdateStatement extends Omit<RowChoice, 'from'> {
  kind: 'update';
  /** The target, or in MySQL's form a join that holds it. */
  tables: RowChoice['from'];
  assignments: Assignment[];
  others: RowChoice['from'] | null;
}

const AMBIGUOUS = 'The join gives one row different new values; make it match each row at most once';

/** Of a join, the table that has the first column to be set. */
function targetOf({ tables, assignments, with: common }: UpdateStatement, context: StatementContext): StoredReference {
  if (tables.kind === 'table') return tables;
  if (tables.kind !== 'join') throw invalid('UPDATE can change only a table');
  const { qualifier, name } = assignments[0] as Assignment;
  const isStored = ({ table }: StoredReference): boolean =>
    table.database !== undefined || !common.some(({ alias }) => alias.name.toLowerCase() === table.name.toLowerCase());
  const hasColumn = ({ table }: StoredReference): boolean => {
    const database = databaseOf(context, table.database);
    context.access.requireReading(database, table.name);
    return findColumn(context.services.databases.tableOrView(database, table.name).columns, name) !== undefined;
  };
  const [target, another] = storedReferences(tables).filter(
    (each) => isStored(each) && isNamedBy(each, qualifier, context.session.database) && hasColumn(each),
  );
  if (target && !another) return target;
  throw (target ? ambiguous : unknownColumn)([...qualifier, name].join('.'), 'field list');
}

/** One row for each id and set of new values. The `old` values follow from the id, and keep their column ids. */
function withoutRepeats(input: Relation, old: Scalar[], nextColumnId: number): Relation {
  const oldIds = new Set(old.map((value) => value.kind === 'column' && value.id));
  const columns = outputColumns(input);
  const keys = columns.filter(({ id }) => !oldIds.has(id)).map(passThrough);
  const kept = columns.filter(({ id }) => oldIds.has(id)).map(passThrough);
  const calls = kept.map(({ column, value }, at) => ({
    column: { ...column, id: nextColumnId + at },
    name: 'min',
    args: [value],
    distinct: false,
    orderBy: [],
  }));
  const items = kept.map(({ column }, at) => ({
    column,
    value: { kind: 'column' as const, type: column.type, id: nextColumnId + at },
  }));
  return { kind: 'project', input: { kind: 'aggregate', input, keys, calls }, items: [...keys, ...items] };
}

async function updateRows(statement: UpdateStatement, reference: StoredReference, context: StatementContext) {
  const { writer, committer } = context.services;
  const target = await Target.open(reference, context, true);
  target.requireAssignable(statement.assignments);
  const { table, snapshot, rowIds } = target;
  const expressions = expressionContext(context);
  const list = new ValueList(expressions);
  for (const { name } of table.columns) list.add(target.column(name));
  const isTarget = (qualifier: string[]): boolean => isNamedBy(reference, qualifier, table.database);
  const assigned = [...assignedValues(table, statement.assignments, isTarget)].map(
    ([column, value]) => [column, list.addFor(column, value)] as const,
  );

  const { tables, others } = statement;
  const from = others ? { kind: 'join' as const, type: 'inner' as const, left: tables, right: others } : tables;
  const conditions = [statement.where ?? [], tables === reference ? [] : target.isPresent].flat();
  const where: Expression | null =
    conditions.length > 1 ? { kind: 'logical', op: 'and', operands: conditions } : (conditions[0] ?? null);
  const chosen = await target.choose({ ...statement, from, where }, list.expressions);
  const old = chosen.values.slice(0, table.columns.length);
  const values = new Map(table.columns.map((column, at) => [column, old[at] as Scalar]));
  const changes = new Map<TableColumn, Scalar>();
  for (const [column, find] of assigned) {
    changes.set(column, differs(column, values.get(column) as Scalar, find(chosen.values), expressions));
    values.set(column, find(chosen.values));
  }

  const deletes = { rowIds, rowId: chosen.rowId, tallied: or(FALSE, ...changes.values()), repeatMessage: AMBIGUOUS };
  const rows = {
    values,
    deletes,
    partitions: reference.partitions,
    isMerged: table.key !== undefined,
    regenerates: true,
    defect: keyDefect(table, changes, TRUE),
    nextColumnId: chosen.nextColumnId + old.length,
  };
  const write = (root: Relation): Promise<Written> => writer.writeRows(table, { ...rows, root }, context);
  // A join seldom matches a row twice, so grouping is left until it does.
  const written = await write(chosen.root).catch((error: unknown) => {
    if (!(error instanceof BulkheadError && messageOf(error).includes(AMBIGUOUS))) throw error;
    return write(withoutRepeats(chosen.root, old, chosen.nextColumnId));
  });
  if (written.deletedRows > 0) await committer.commit([changeOf(table, 'UPDATE', written, snapshot.version)], context);
  return { matched: written.deletedRows, changed: written.talliedRows };
}

export async function update(statement: UpdateStatement, context: StatementContext): Promise<StatementResult> {
  const reference = targetOf(statement, context);
  const table = resolveTable(context, reference.table, 'LOAD');
  const work = () => updateRows(statement, reference, context);
  const { matched, changed } = await context.services.writes.retrying(table, context, work);
  const info = `Rows matched: ${matched}  Changed: ${changed}  Warnings: 0`;
  return { kind: 'ok', affectedRows: context.session.countsMatchedRows ? matched : changed, info };
}
