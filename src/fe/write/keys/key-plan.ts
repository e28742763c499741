/** The steps from which the plans that merge by key are put together. */
import { type Deletion, stillLive } from '../../catalog/change.ts';
import type { Table, TableColumn } from '../../catalog/table.ts';
import { keyColumnsOf } from '../../catalog/table-key.ts';
import { memoize } from '../../planner/memoize.ts';
import { ColumnIds, unionAll } from '../../planner/relations.ts';
import { type SplitSet, splitsOf, tableReference } from '../../planner/splits.ts';
import type { Frame, Relation, Scalar, SortKey } from '../../sql/relation.ts';
import { RowIds, withRowIds } from '../../sql/row-ids.ts';
import type { DataFile } from '../../sql/table-source.ts';
import { columnRef } from '../../sql/tree.ts';
import { and, operator } from '../../sql/typing/build.ts';
import { BIGINT, BOOLEAN } from '../../sql/typing/kinds.ts';
import { literal } from '../../sql/typing/literals.ts';
import { hasNulls } from './candidates.ts';

/** What a step calls a value. Columns of a table, and hidden ones, are such. */
export type Field = Pick<TableColumn, 'fieldId' | 'type'>;

export const ROW: Field = { fieldId: -1, type: BIGINT };
/** The ORDER of a row that the table has already. */
export const BEFORE_THE_LOAD = literal(BIGINT, -1n);

/** A relation, and the values of its fields. Any other field is NULL. */
export class Rows {
  readonly root: Relation;
  readonly #values: ReadonlyMap<number, Scalar>;

  constructor(root: Relation, values: ReadonlyMap<number, Scalar>) {
    this.root = root;
    this.#values = values;
  }

  get({ fieldId, type }: Field): Scalar {
    return this.#values.get(fieldId) ?? literal(type, null);
  }

  with(...values: [Field, Scalar][]): Rows {
    return new Rows(
      this.root,
      new Map([...this.#values, ...values.map(([{ fieldId }, value]) => [fieldId, value] as const)]),
    );
  }

  /** `root` passes on the columns of this one's. */
  over(root: Relation): Rows {
    return new Rows(root, this.#values);
  }

  where(predicate: Scalar): Rows {
    return this.over({ kind: 'filter', input: this.root, predicate });
  }
}

/** A scan sees the rows of this, even if they are tombstones. */
export const asRows = memoize(
  (file: DataFile): DataFile => (file.holdsTombstones ? { ...file, holdsTombstones: false } : file),
);

export function splitsIn(files: readonly DataFile[]): SplitSet {
  return splitsOf({ name: '', columns: [], files: files.map(asRows) });
}

export const ascending = (value: Scalar): SortKey => ({ value, descending: false, nullsFirst: true });
export const descending = (value: Scalar): SortKey => ({ value, descending: true, nullsFirst: false });

const SO_FAR: Frame = { unit: 'rows', start: { side: 'preceding' }, end: { side: 'current' } };
const WHOLE: Frame = { unit: 'rows', start: { side: 'preceding' }, end: { side: 'following' } };

/** One plan, about the keys of one load. */
export class KeyPlan {
  readonly table: Table;
  readonly keys: TableColumn[];
  readonly ids = new ColumnIds(0);
  readonly rowIds = new RowIds();
  readonly #nullable: boolean[];
  /** By key: the files whose deleted rows it reads too. */
  readonly #unmasked = new Map<string, DataFile>();

  constructor(table: Table, staged: readonly DataFile[]) {
    this.table = table;
    this.keys = keyColumnsOf(table);
    this.#nullable = this.keys.map((key) => hasNulls(staged, key));
  }

  /** Gives the key, these columns and the ROW. What is found with `keepsDeleted` must go through `onlyLive`. */
  scan(splits: SplitSet, others: readonly TableColumn[] = [], keepsDeleted = false): Rows {
    const fields = [...this.keys, ...others];
    const name = `${this.table.database}.${this.table.name}`;
    const files = [...new Set(splits.splits.map(({ file }) => file))];
    if (keepsDeleted) for (const file of files) this.#unmasked.set(file.key, file);
    const source = tableReference(
      withRowIds({ name, columns: fields, files, keepsDeleted }, this.rowIds),
      () => splits,
    );
    const columns = source.columns.map((column) => this.ids.column(column.name, column.type));
    const root: Relation = { kind: 'scan', source, columns, positions: columns.map((_, index) => index) };
    return new Rows(root, new Map(columns.map((column, at) => [(fields[at] ?? ROW).fieldId, columnRef(column)])));
  }

  onlyLive(deletions: readonly Deletion[]): Deletion[] {
    return deletions.flatMap((deletion) => {
      const file = this.#unmasked.get(deletion.key);
      return file ? stillLive(deletion, file) : deletion;
    });
  }

  /** The rows whose key `others` have, or with `anti` lack. One of the two must have only keys of the load. */
  matching(rows: Rows, others: Rows, type: 'semi' | 'anti' = 'semi'): Rows {
    const tests = this.keys.map((key, index) =>
      operator(this.#nullable[index] ? 'NULL_SAFE_EQUAL' : 'EQUAL', BOOLEAN, rows.get(key), others.get(key)),
    );
    return rows.over({ kind: 'join', type, left: rows.root, right: others.root, condition: and(...tests) });
  }

  union(fields: readonly Field[], parts: readonly Rows[]): Rows {
    const [only] = parts;
    if (only && parts.length === 1) return only;
    const inputs = parts.map(
      (part): Relation => ({
        kind: 'project',
        input: part.root,
        items: fields.map((field) => this.ids.compute('', part.get(field))),
      }),
    );
    const columns = fields.map(({ type }) => this.ids.column('', type));
    const values = columns.map((column, at) => [(fields[at] as Field).fieldId, columnRef(column)] as const);
    return new Rows(unionAll(columns, inputs), new Map(values));
  }

  /** A window function over the rows of each key: in an order, over those so far, and otherwise over all. */
  window(rows: Rows, name: string, args: Scalar[], orderBy: SortKey[] = []): [rows: Rows, result: Scalar] {
    const type = args[0]?.type ?? BIGINT;
    const column = this.ids.column(name, type);
    const partitionBy = this.keys.map((key) => rows.get(key));
    const frame = orderBy.length > 0 ? SO_FAR : WHOLE;
    const call = { column, name, args, distinct: false, ignoresNulls: false, partitionBy, orderBy, frame };
    return [rows.over({ kind: 'window', input: rows.root, calls: [call] }), columnRef(column)];
  }
}
