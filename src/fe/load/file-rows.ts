/** How the fields of loaded files become a table's columns: `columns` and `where`, for Stream Load and Broker Load. */
import { BulkheadError } from '../../common/errors.ts';
import { findColumn, type Table, type TableColumn } from '../catalog/table.ts';
import type { Expression } from '../sql/ast.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import { bindPredicate, bindScalar } from '../sql/binder/bind.ts';
import type { Column, Relation, Scalar } from '../sql/relation.ts';
import type { TableSource } from '../sql/table-source.ts';
import { columnRef, replaceScalar } from '../sql/tree.ts';
import { isNull, not, operator, or } from '../sql/typing/build.ts';
import { castTo } from '../sql/typing/cast.ts';
import { STRING } from '../sql/typing/kinds.ts';
import { defaultOf, requireColumn } from './assignment.ts';
import { scanAll } from './external/text-source.ts';
import { lostValueTest } from './lost-values.ts';
import type { RowsToWrite } from './write-rows.ts';

export interface ColumnMapping {
  /** The file's fields. With none, they are the table's columns. */
  fields: string[];
  derived: { name: string; value: Expression }[];
  precedingFilter: Expression | null;
  where: Expression | null;
}

/** The names that a mapping's expressions can use, and what each stands for. */
class Scope {
  readonly #context: ExpressionContext;
  readonly #values = new Map<string, Scalar>();

  constructor(context: ExpressionContext) {
    this.#context = context;
  }

  get(name: string): Scalar | undefined {
    return this.#values.get(name.toLowerCase());
  }

  set(name: string, value: Scalar): void {
    this.#values.set(name.toLowerCase(), value);
  }

  bind(expression: Expression, bind: typeof bindPredicate = bindScalar): Scalar {
    const entries = [...this.#values];
    // Negative ids belong to no relation.
    const columns = entries.map(([name, { type }], index): Column => ({ id: -1 - index, name, type }));
    const bound = bind(expression, this.#context, columns);
    return replaceScalar(bound, (scalar) => (scalar.kind === 'column' ? entries[-1 - scalar.id]?.[1] : undefined));
  }
}

function scopeOfFields(fields: Column[], mapping: ColumnMapping, context: ExpressionContext): Scope {
  const scope = new Scope(context);
  for (const name of mapping.fields.length > 0 ? mapping.fields : fields.map((field) => field.name)) {
    const field =
      fields.find((one) => one.name === name) ?? fields.find((one) => one.name.toLowerCase() === name.toLowerCase());
    if (!field) throw new BulkheadError('UNKNOWN_COLUMN', `The file has no column '${name}'`);
    scope.set(name, columnRef(field));
  }
  return scope;
}

/** `source` is Parquet, or text with an origin and a defect. `constants` are further fields, the same in every row. */
export function rowsOfFiles(
  table: Table,
  source: TableSource,
  mapping: ColumnMapping,
  constants: ReadonlyMap<string, Scalar>,
  context: ExpressionContext,
): RowsToWrite {
  const scan = scanAll(source);
  const fields = source.external?.text ? scan.columns.slice(0, -2) : scan.columns;
  const [origin, malformed] = scan.columns.slice(fields.length).map(columnRef);
  const scope = scopeOfFields(fields, mapping, context);
  for (const [name, value] of constants) scope.set(name, value);

  let root: Relation = scan;
  if (mapping.precedingFilter) {
    const passes = scope.bind(mapping.precedingFilter, bindPredicate);
    root = { kind: 'filter', input: scan, predicate: malformed ? or(passes, not(isNull(malformed))) : passes };
  }
  const derived = new Map(mapping.derived.map(({ name, value }) => [requireColumn(table, name), scope.bind(value)]));
  if (derived.size < mapping.derived.length) throw new BulkheadError('DUPLICATE_COLUMN', 'A column is computed twice');
  const values = new Map<TableColumn, Scalar>();
  for (const column of table.columns) {
    const value = derived.get(column) ?? scope.get(column.name);
    if (value) values.set(column, value);
  }
  if (values.size === 0) {
    throw new BulkheadError(
      'INVALID',
      `No column of the file has the name of a column of '${table.name}'; map them with columns`,
    );
  }
  const losses = mapping.derived.flatMap(({ name, value }) => lostValueTest(name, value) ?? []);
  const defects = [malformed ?? [], losses.map((test) => scope.bind(test))].flat();
  const defect = defects.length > 1 ? operator('COALESCE', STRING, ...defects) : defects[0];

  // `where` sees the values as they will be stored.
  for (const column of mapping.where ? table.columns : []) {
    scope.set(column.name, castTo(values.get(column) ?? defaultOf(column, context), column.type));
  }
  const selected = mapping.where ? scope.bind(mapping.where, bindPredicate) : undefined;
  // An empty file is left out of the fragment.
  const originNames = source.files
    .filter(({ sizeBytes }) => sizeBytes > 0)
    .map(({ key }) => (source.external?.s3 ? `${key} line` : 'line'));
  return { root, nextColumnId: scan.columns.length, values, selected, origin, defect, originNames };
}

/** The fields of a text file, in order. */
export function textFieldNames(table: Table, mapping: ColumnMapping, constants: readonly string[]): string[] {
  if (new Set(mapping.fields.map((name) => name.toLowerCase())).size < mapping.fields.length) {
    throw new BulkheadError('DUPLICATE_COLUMN', "Two of the file's fields are given the same name");
  }
  if (mapping.fields.length > 0) return mapping.fields;
  const fromPath = constants.map((name) => findColumn(table.columns, name));
  return table.columns.filter((column) => !fromPath.includes(column)).map(({ name }) => name);
}
