/** What a client is told of a result's columns, besides their names and types. */
import type { QueryBody, TableReference } from '../ast.ts';
import { bareDatabase, shownDatabase } from '../catalog-names.ts';
import type { Column, Origin, Output, Relation, Scalar } from '../relation.ts';
import { inputsOf, outputColumns } from '../tree.ts';
import { exactValue, textValue } from '../typing/literals.ts';
import type { TableMap } from './resolve-tables.ts';
import type { Field } from './scope.ts';

type Tables = Map<string, Omit<Origin, 'column'>>;

/** By the qualifier that their fields have. */
function addTables(node: TableReference, found: TableMap | undefined, tables: Tables): Tables {
  if (node.kind === 'join') return addTables(node.right, found, addTables(node.left, found, tables));
  const database = node.kind === 'table' ? found?.get(node)?.database : undefined;
  const name = node.kind === 'table' ? node.table.name : '';
  const alias = node.alias?.name ?? name;
  const qualifier = node.alias || database === undefined ? alias : `${shownDatabase(database)}.${name}`;
  return tables.set(qualifier.toLowerCase(), {
    database: bareDatabase(database) ?? '',
    table: database ? name : '',
    alias,
  });
}

type Lengths = Map<number, number | undefined>;

function lengthOf(value: Scalar | undefined, lengths: Lengths): number | undefined {
  if (value?.type.kind !== 'STRING') return undefined;
  if (value.kind === 'column') return lengths.get(value.id);
  if (value.kind === 'literal') return textValue(value)?.length ?? 0;
  if (value.kind !== 'operator' || value.op !== 'SUBSTRING') return undefined;
  const [text, , count] = value.args;
  const cut = count && exactValue(count);
  return cut === undefined ? lengthOf(text, lengths) : Math.max(0, Number(cut));
}

function addLengths(relation: Relation, lengths: Lengths): Lengths {
  for (const input of inputsOf(relation)) addLengths(input, lengths);
  if (relation.kind === 'scan') {
    const { columns, positions, source } = relation;
    for (const [i, { id }] of columns.entries()) lengths.set(id, source.columns[positions[i] as number]?.maxBytes);
  } else if (relation.kind === 'shared' && !relation.table.recursion) {
    const { columns, positions, table } = relation;
    const given = outputColumns(table.query).map(({ id }) => id);
    if (!lengths.has(given[0] as number)) addLengths(table.query, lengths.set(given[0] as number, undefined));
    for (const [i, { id }] of columns.entries()) lengths.set(id, lengths.get(given[positions[i] as number] as number));
  } else if (relation.kind === 'project') {
    for (const { column, value } of relation.items) lengths.set(column.id, lengthOf(value, lengths));
  } else if (relation.kind === 'aggregate') {
    for (const { column, value } of relation.keys) lengths.set(column.id, lengthOf(value, lengths));
    for (const { column, name, args } of relation.calls) {
      if (name === 'min' || name === 'max') lengths.set(column.id, lengthOf(args[0], lengths));
    }
  } else if (relation.kind === 'set') {
    const inputs = relation.inputs.map(outputColumns);
    for (const [i, { id }] of relation.columns.entries()) {
      const longest = Math.max(...inputs.map((columns) => lengths.get(columns[i]?.id ?? -1) ?? Infinity));
      if (Number.isFinite(longest)) lengths.set(id, longest);
    }
  }
  return lengths;
}

export function describeOutputs(
  body: QueryBody,
  found: TableMap | undefined,
  { relation, columns, fields }: { relation: Relation; columns: Column[]; fields?: (Field | undefined)[] },
): Output[] {
  const tables = body.kind === 'select' && body.from ? addTables(body.from, found, new Map()) : undefined;
  const lengths = columns.some(({ type }) => type.kind === 'STRING') ? addLengths(relation, new Map()) : undefined;
  return columns.map(({ id, name, type }, i) => {
    const field = fields?.[i];
    const table = field && tables?.get(field.qualifier.join('.'));
    return { name, type, origin: table && { ...table, column: field.name }, maxLength: lengths?.get(id) };
  });
}
