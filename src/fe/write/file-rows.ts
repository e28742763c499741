/** How the fields of loaded files become a table's columns: `columns` and `where`, for Stream Load and Broker Load. */

import { BulkheadError, invalid } from '../../common/errors.ts';
import { nearNames } from '../../common/near-names.ts';
import { ORIGIN_FIELD_ID } from '../../common/row-origin.ts';
import { findColumn, type Table, type TableColumn } from '../catalog/table.ts';
import { sequenceOf, visibleColumns } from '../catalog/table-key.ts';
import { scanAll } from '../query/external/text-source.ts';
import type { Expression } from '../sql/ast.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import { bindPredicate, bindScalar } from '../sql/binder/bind.ts';
import { quoteName } from '../sql/names.ts';
import type { PartitionNames } from '../sql/partition-names.ts';
import type { Column, Relation, Scalar } from '../sql/relation.ts';
import type { TableSource } from '../sql/table-source.ts';
import { columnRef, replaceScalar } from '../sql/tree.ts';
import { isNull, not, or } from '../sql/typing/build.ts';
import { BIGINT } from '../sql/typing/kinds.ts';
import { TRUE } from '../sql/typing/literals.ts';
import { findDefault, writableColumn } from './assignment.ts';
import { MARKER } from './keys/hidden-columns.ts';
import { checkMergeOptions, type MergeOptions } from './keys/load-options.ts';
import { DELETE_SIGN, findWritable, OPERATION } from './keys/markers.ts';
import { conditionColumn, extraFields, takeAbsence } from './keys/merge-fields.ts';
import { firstOf, lostValueDefect } from './lost-values.ts';
import { storedValue } from './stored-value.ts';
import type { RowsToWrite } from './write-rows.ts';

export interface ColumnMapping {
  /** The file's fields. With none, they are the table's columns. */
  fields: string[];
  derived: { name: string; value: Expression }[];
  precedingFilter: Expression | null;
  where: Expression | null;
  /** Rows of other partitions are bad. */
  partitions?: PartitionNames | null;
  merge?: MergeOptions;
}

/** The names that a mapping's expressions can use, and what each stands for. */
class Scope {
  readonly #context: ExpressionContext;
  readonly #values = new Map<string, Scalar>();
  /** The names, in lower case, that expressions have used. */
  readonly used = new Set<string>();

  constructor(context: ExpressionContext) {
    this.#context = context;
  }

  get(name: string): Scalar | undefined {
    return this.#values.get(name.toLowerCase());
  }

  require(name: string): Scalar {
    this.used.add(name.toLowerCase());
    const value = this.get(name);
    if (value) return value;
    throw new BulkheadError('UNKNOWN_COLUMN', `The load has no field '${name}'`);
  }

  set(name: string, value: Scalar): void {
    this.#values.set(name.toLowerCase(), value);
  }

  bind(expression: Expression, bind: typeof bindPredicate = bindScalar): Scalar {
    const entries = [...this.#values];
    // Negative ids belong to no relation.
    const columns = entries.map(([name, { type }], index): Column => ({ id: -1 - index, name, type }));
    const bound = bind(expression, this.#context, columns);
    return replaceScalar(bound, (scalar) => {
      const entry = scalar.kind === 'column' ? entries[-1 - scalar.id] : undefined;
      if (entry) this.used.add(entry[0]);
      return entry?.[1];
    });
  }
}

/** A field of exactly that name comes before one in another case. */
function scopeOfFields(fields: Column[], names: string[], context: ExpressionContext): Scope {
  const scope = new Scope(context);
  for (const name of names) {
    const field = fields.find((one) => one.name === name) ?? onlyInAnyCase(fields, name);
    scope.set(name, columnRef(field));
  }
  return scope;
}

function onlyInAnyCase(fields: Column[], name: string): Column {
  const [field, other] = fields.filter((one) => one.name.toLowerCase() === name.toLowerCase());
  if (!field) throw new BulkheadError('UNKNOWN_COLUMN', `The file has no column '${name}'`);
  if (!other) return field;
  throw new BulkheadError(
    'DUPLICATE_COLUMN',
    `The file has both '${field.name}' and '${other.name}'; name one in columns`,
  );
}

/** Adds a last column that grows with the order of the rows. The rows of JSON can share a line, and so an origin. */
function withOrder(source: TableSource): TableSource {
  const text = source.external?.text;
  if (text && !text.json) return source;
  const fieldId = text ? source.columns.length + 1 : ORIGIN_FIELD_ID;
  return { ...source, columns: [...source.columns, { name: '#order', type: BIGINT, fieldId, nullable: false }] };
}

/** What comes before a row's number in a message, for each file that the fragment reads. It skips empty ones. */
function originNamesOf({ files, external }: TableSource): string[] {
  const unit = external?.text ? 'line' : 'row';
  return files
    .filter(({ sizeBytes, rowGroups }) => sizeBytes > 0 && rowGroups.length > 0)
    .map(({ key }) => (external?.s3 || external?.hdfs ? `${key} ${unit}` : unit));
}

function valuesOf(table: Table, derived: ReadonlyMap<TableColumn, Scalar>, scope: Scope): Map<TableColumn, Scalar> {
  const values = new Map<TableColumn, Scalar>();
  for (const column of table.columns) {
    const value = derived.get(column) ?? scope.get(column.name);
    if (value) values.set(column, value);
  }
  if (values.size > 0) return values;
  throw invalid(`No column of the file has the name of a column of '${table.name}'; map them with columns`);
}

function markerOf(table: Table, derived: ReadonlyMap<TableColumn, Scalar>, scope: Scope): Scalar | undefined {
  const fields = [DELETE_SIGN, OPERATION].filter((name) => findWritable(table, name) === MARKER);
  return derived.get(MARKER) ?? firstOf(fields.map((name) => scope.get(name)));
}

/** A field that is no column is left out without a word, so a slip in its name would leave the column empty. */
function refuseMisspelt(table: Table, values: ReadonlyMap<TableColumn, Scalar>, unusedNames: string[]): void {
  const findColumnNear = nearNames(
    table.columns.filter((column) => !values.has(column) && !column.generated).map(({ name }) => name),
  );
  for (const field of unusedNames.filter((name) => !findColumn(table.columns, name))) {
    const column = findColumnNear(field)[0];
    if (!column) continue;
    const remedy = `Correct the name, or say what the column gets, as in ${quoteName(column)} = ${quoteName(field)}`;
    throw invalid(`Column '${column}' gets no value while the field '${field}' goes unused. ${remedy}`);
  }
}

/** `source` is Parquet, or text with an origin and a defect. `constants` are further fields, the same in every row. */
export function rowsOfFiles(
  table: Table,
  source: TableSource,
  mapping: ColumnMapping,
  constants: ReadonlyMap<string, Scalar>,
  context: ExpressionContext,
): RowsToWrite {
  const merge = mapping.merge ?? {};
  checkMergeOptions(table, merge);
  const isText = source.external?.text !== undefined;
  if (merge.partial === 'flexible' && !isText) throw invalid('A flexible partial update takes JSON');
  const scan = scanAll(withOrder(source));
  const fields = scan.columns.slice(0, source.columns.length - (isText ? 2 : 0));
  const [origin, malformed, order] = scan.columns.slice(fields.length).map(columnRef);
  const names =
    mapping.fields.length > 0 && !isText
      ? [...mapping.fields, ...extraFields(table, merge, mapping.fields, false)]
      : fields.map(({ name }) => findColumn(table.columns, name)?.name ?? name);
  const scope = scopeOfFields(fields, names, context);
  for (const [name, value] of constants) scope.set(name, value);

  let root: Relation = scan;
  let unreadable = malformed;
  if (mapping.precedingFilter) {
    const passes = scope.bind(mapping.precedingFilter, bindPredicate);
    unreadable = firstOf([malformed, lostValueDefect('PRECEDING FILTER', passes)]);
    root = { kind: 'filter', input: scan, predicate: unreadable ? or(passes, not(isNull(unreadable))) : passes };
  }
  const derived = new Map(mapping.derived.map(({ name, value }) => [writableColumn(table, name), scope.bind(value)]));
  if (derived.size < mapping.derived.length) throw new BulkheadError('DUPLICATE_COLUMN', 'A column is computed twice');
  const values = valuesOf(table, derived, scope);
  const losses = [...derived].map(([{ name }, value]) => lostValueDefect(`column '${name}': its expression`, value));
  const sequence = sequenceOf(table);
  if (sequence?.hidden && merge.sequenceField) {
    const column = findColumn(table.columns, merge.sequenceField);
    values.set(sequence, (column && values.get(column)) ?? scope.require(merge.sequenceField));
  }
  const present = merge.partial === 'flexible' ? takeAbsence(table, values) : undefined;
  const marked = markerOf(table, derived, scope);

  for (const column of mapping.where || merge.deletes ? table.columns : []) {
    const value = values.get(column) ?? (merge.partial || column.generated ? undefined : findDefault(column, context));
    if (value) scope.set(column.name, storedValue(value, column.type, context));
  }
  if (marked && merge.deletes) throw invalid('Rows that carry a delete marker take no merge type');
  const deletes = merge.deletes === 'all' ? TRUE : merge.deletes && scope.bind(merge.deletes, bindPredicate);
  const marker = marked ?? deletes;
  if (marker) values.set(MARKER, marker);
  losses.push(deletes && lostValueDefect('the delete condition', deletes));
  const selected = mapping.where ? scope.bind(mapping.where, bindPredicate) : undefined;
  refuseMisspelt(
    table,
    values,
    [...names, ...constants.keys()].filter((name) => !scope.used.has(name.toLowerCase())),
  );
  const defect = firstOf([unreadable, ...losses, selected && lostValueDefect('the where condition', selected)]);
  const originNames = originNamesOf(source);
  const { partial, refusesNewKeys } = merge;
  const merging = {
    isPartial: Boolean(partial),
    present,
    refusesNewKeys,
    condition: conditionColumn(table, merge),
    order,
  };
  const { partitions } = mapping;
  return {
    root,
    nextColumnId: scan.columns.length,
    values,
    selected,
    origin,
    defect,
    originNames,
    merging,
    partitions,
  };
}

/** The fields of a text file, in order. */
export function textFieldNames(table: Table, mapping: ColumnMapping, constants: readonly string[]): string[] {
  if (new Set(mapping.fields.map((name) => name.toLowerCase())).size < mapping.fields.length) {
    throw new BulkheadError('DUPLICATE_COLUMN', "Two of the file's fields are given the same name");
  }
  if (mapping.fields.length > 0) return mapping.fields;
  const fromPath = constants.map((name) => findColumn(table.columns, name));
  return visibleColumns(table)
    .filter((column) => !fromPath.includes(column) && !column.generated)
    .map(({ name }) => name);
}
