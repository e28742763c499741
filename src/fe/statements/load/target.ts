/** The table whose rows an UPDATE, a DELETE or a MERGE changes, and queries that give those rows with their ids. */
import { randomUUID } from 'node:crypto';
import { BulkheadError, invalid } from '../../../common/errors.ts';
import type { Snapshot } from '../../catalog/snapshots.ts';
import { findColumn, type Table } from '../../catalog/table.ts';
import type { Expression, Query, Select, TableReference } from '../../sql/ast.ts';
import type { BindContext } from '../../sql/bind-context.ts';
import { bindQuery } from '../../sql/binder/bind.ts';
import { selectOf } from '../../sql/compose.ts';
import type { Guard } from '../../sql/guard.ts';
import type { BoundQuery, Scalar } from '../../sql/relation.ts';
import { ROW_ID, RowIds, withRowIds } from '../../sql/row-ids.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { columnRef, outputColumns } from '../../sql/tree.ts';
import { resolveTable, type StatementContext } from '../context.ts';
import { guardOf, lockedFields } from '../query/guard.ts';
import { bindContext } from '../query/plan-query.ts';
import { snapshotReader, tableReader, withGuard } from '../query/read-table.ts';

export type StoredReference = Extract<TableReference, { kind: 'table' }>;

/** The clauses that choose rows. `from` holds the target. */
export interface RowChoice extends Pick<Query, 'with' | 'orderBy' | 'limit'>, Pick<Select, 'where'> {
  from: TableReference;
}

/** A row's id, and the values that were asked for. */
export interface ChosenRows extends BoundQuery {
  rowId: Scalar;
  values: Scalar[];
}

/** A database that no statement can name, whose one table is the target with its row ids. */
const OWN = randomUUID();

export function storedReferences(from: TableReference): StoredReference[] {
  const found: StoredReference[] = [];
  for (let pending = [from], node = pending.pop(); node; node = pending.pop()) {
    if (node.kind === 'join') pending.push(node.right, node.left);
    else if (node.kind === 'table') found.push(node);
  }
  return found;
}

/** Whether the last parts of a column's name, or the name of a target, stand for it. */
export function isNamedBy({ table, alias }: StoredReference, qualifier: readonly string[], database?: string): boolean {
  const own = alias ? [alias.name] : [table.database ?? database, table.name];
  const skipped = own.length - qualifier.length;
  return qualifier.every((part, at) => own[skipped + at]?.toLowerCase() === part.toLowerCase());
}

/** A chain of joins leans left, and has not been checked for its length yet. */
function replaced(from: TableReference, old: TableReference, next: TableReference): TableReference {
  const joins: Extract<TableReference, { kind: 'join' }>[] = [];
  let first = from;
  for (; first.kind === 'join'; first = first.left) joins.push(first);
  return joins.reduceRight<TableReference>(
    (left, join) => ({ ...join, left, right: replaced(join.right, old, next) }),
    first === old ? next : first,
  );
}

export class Target {
  readonly table: Table;
  readonly snapshot: Snapshot;
  readonly rowIds = new RowIds();
  /** Present if the user sees only part of the table. */
  readonly guard: Guard | undefined;
  readonly #reference: StoredReference;
  readonly #context: StatementContext;
  readonly #names: BindContext;

  private constructor(
    table: Table,
    snapshot: Snapshot,
    reference: StoredReference,
    names: BindContext,
    context: StatementContext,
  ) {
    const guard = guardOf(table, context.access);
    this.guard = guard && { ...guard, storedPrefix: randomUUID() };
    this.#context = context;
    this.table = table;
    this.snapshot = snapshot;
    this.#reference = reference;
    this.#names = names;
  }

  /** What a statement `reveals` of the rows, through its counts and errors, needs SELECT_PRIV too. */
  static async open(reference: StoredReference, context: StatementContext, reveals: boolean): Promise<Target> {
    if (reference.asOf) throw invalid('An older version of a table cannot be changed');
    if (reference.alias?.columns) throw invalid('The columns of a table that is being changed cannot be renamed');
    const table = resolveTable(context, reference.table, 'LOAD');
    if (reveals) context.access.requireReading(table.database, table.name);
    const snapshotOf = snapshotReader(context);
    const names = { ...bindContext(context), table: tableReader(context, { snapshotOf }) };
    return new Target(table, await snapshotOf(table), reference, names, context);
  }

  requireAssignable(assignments: readonly { name: string }[]): void {
    const { table, guard } = this;
    const locked = guard && lockedFields(table, guard);
    const refused = assignments.find(({ name }) => locked?.has(findColumn(table.columns, name)?.fieldId ?? 0));
    if (!refused) return;
    const problem = `Column '${refused.name}' is hidden from you, or decides one that is`;
    throw new BulkheadError('COLUMN_DENIED', `${problem}, so you cannot change it`);
  }

  /** Its stored value, whatever masks it has. */
  column(stored: string): Expression {
    const name = (this.guard?.storedPrefix ?? '') + stored;
    const { alias } = this.#reference;
    return { kind: 'name', qualifier: alias ? [alias.name] : [this.table.database, this.table.name], name };
  }

  /** False for a row that an outer join has made up. */
  get isPresent(): Expression {
    return { kind: 'unary', op: 'not', operand: { kind: 'is', operand: this.column(ROW_ID.name), value: null } };
  }

  /** With `files`, it chooses among only those. Any other mention of the table reads the same snapshot, whole. */
  async choose(choice: RowChoice, values: Expression[], files?: readonly DataFile[]): Promise<ChosenRows> {
    const { table, snapshot, guard } = this;
    if (guard && choice.orderBy.some(({ value }) => value.kind === 'number')) {
      throw invalid('ORDER BY takes columns here, and not their positions');
    }
    const alias = this.#reference.alias ?? { database: table.database, name: table.name, columns: null };
    const own = { ...this.#reference, table: { database: OWN, name: table.name }, alias };
    // ORDER BY could otherwise take an item for the column of that name, or reach a stored value.
    const items = [this.column(ROW_ID.name), ...values].map((value, at) => ({
      kind: 'expression' as const,
      value,
      alias: `#${guard?.storedPrefix ?? ''}${at}`,
      text: '',
    }));
    const body = selectOf(items, { from: replaced(choice.from, this.#reference, own), where: choice.where });
    const lookUp: BindContext['table'] = async (database, name, ...rest) => {
      if (database === OWN) {
        const source = withRowIds(files ? { ...snapshot, files } : snapshot, this.rowIds);
        return withGuard({ kind: 'stored', source }, guard, this.#context);
      }
      const found = await this.#names.table(database, name, ...rest);
      const isTarget = found.kind === 'stored' && database === table.database && name === table.name;
      return isTarget ? { ...found, source: snapshot } : found;
    };
    const query = { kind: 'query' as const, with: choice.with, body, orderBy: choice.orderBy, limit: choice.limit };
    const bound = await bindQuery(query, { ...this.#names, table: lookUp }).catch((error: unknown) => {
      // The row id is the first thing that an aggregate would leave without a value.
      if (!(error instanceof BulkheadError && error.message.includes(ROW_ID.name))) throw error;
      throw new BulkheadError('MISPLACED_AGGREGATE', 'An aggregate function can be used here only within a subquery');
    });
    const [rowId, ...given] = outputColumns(bound.root).map(columnRef);
    return { ...bound, rowId: rowId as Scalar, values: given };
  }
}
