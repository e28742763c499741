/** Small questions about relations, and ways to build them, that several rewrites share. */
import { simpleType, type Type } from '../../common/types.ts';
import type { AggregateCall, Column, Computed, Relation, Scalar, SharedTable } from '../sql/relation.ts';
import type { SourceColumn } from '../sql/table-source.ts';
import {
  columnRef,
  inputsOf,
  mapArgs,
  mapInputs,
  mapScalars,
  outputColumns,
  passThrough,
  scalarsOf,
} from '../sql/tree.ts';
import { BIGINT, isFloating } from '../sql/typing/kinds.ts';
import { literal } from '../sql/typing/literals.ts';
import { combine, everyPart, hasSubquery, isVolatile } from './scalars.ts';

export type RelationOf<Kind extends Relation['kind']> = Extract<Relation, { kind: Kind }>;

/** Hands out the column ids that a statement has not used. */
export class ColumnIds {
  #next: number;

  constructor(next: number) {
    this.#next = next;
  }

  get next(): number {
    return this.#next;
  }

  column(name: string, type: Type): Column {
    return { id: this.#next++, name, type };
  }

  compute(name: string, value: Scalar): Computed {
    return { column: this.column(name, value.type), value };
  }
}

export function outputIds(relation: Relation): Set<number> {
  return new Set(outputColumns(relation).map((column) => column.id));
}

export function filterBy(input: Relation, conjuncts: Scalar[]): Relation {
  return conjuncts.length === 0 ? input : { kind: 'filter', input, predicate: combine('AND', conjuncts) };
}

export function projectColumns(input: Relation, columns: Column[]): Relation {
  return { kind: 'project', input, items: columns.map(passThrough) };
}

export function unionAll(columns: Column[], inputs: Relation[]): Relation {
  return { kind: 'set', op: 'union', all: true, inputs, columns };
}

/** Its columns are new ones. */
export function distinctRows(input: Relation, ids: ColumnIds): RelationOf<'aggregate'> {
  const keys = outputColumns(input).map((column) => ids.compute(column.name, columnRef(column)));
  return { kind: 'aggregate', input, keys, calls: [] };
}

export function countOfRows(ids: ColumnIds): AggregateCall {
  return { column: ids.column('count', BIGINT), name: 'count', args: [], distinct: false, orderBy: [] };
}

/** Rows that leave an engine need a column, even when only their number matters. */
export function withSomeColumn(input: Relation, ids: ColumnIds): Relation {
  if (outputColumns(input).length > 0) return input;
  return { kind: 'project', input, items: [ids.compute('row', literal(simpleType('TINYINT'), 0n))] };
}

/** Rewrites the inputs, then the node. Does not enter subqueries. */
export function bottomUp(relation: Relation, rewrite: (relation: Relation) => Relation): Relation {
  return rewrite(mapInputs(relation, (input) => bottomUp(input, rewrite)));
}

export type Subquery = Extract<Scalar, { kind: 'subquery' }>;

/** Maps the subqueries that this one node holds. */
export function mapSubqueries(relation: Relation, map: (subquery: Subquery) => Relation): Relation {
  if (!scalarsOf(relation).some(hasSubquery)) return relation;
  const visit = (scalar: Scalar): Scalar => {
    const rebuilt = mapArgs(scalar, visit);
    return rebuilt.kind === 'subquery' ? { ...rebuilt, query: map(rebuilt) } : rebuilt;
  };
  return mapScalars(relation, visit);
}

export function subqueriesOf(relation: Relation): Relation[] {
  const found: Relation[] = [];
  mapSubqueries(relation, ({ query }) => {
    found.push(query);
    return query;
  });
  return found;
}

/** Every node, those of subqueries included, but not those that define shared tables. */
export function nodesOf(relation: Relation, found: Relation[] = []): Relation[] {
  found.push(relation);
  for (const child of [...inputsOf(relation), ...subqueriesOf(relation)]) nodesOf(child, found);
  return found;
}

export function partsOf({ query, recursion }: SharedTable): Relation[] {
  return recursion ? [query, recursion.step] : [query];
}

/** Those that it reads, directly or not. Each comes after the ones that it reads itself. */
export function sharedTablesOf(relation: Relation): SharedTable[] {
  const found = new Set<SharedTable>();
  const visit = (part: Relation): void => {
    for (const node of nodesOf(part)) {
      if (node.kind !== 'shared' || found.has(node.table)) continue;
      partsOf(node.table).forEach(visit);
      found.add(node.table);
    }
  };
  visit(relation);
  return [...found];
}

/** Every node that has a share in its rows. */
export function allNodesOf(relation: Relation): Relation[] {
  const nodes = nodesOf(relation);
  if (!nodes.some((node) => node.kind === 'shared')) return nodes;
  for (const part of sharedTablesOf(relation).flatMap(partsOf)) nodesOf(part, nodes);
  return nodes;
}

export function scansOf(relation: Relation): RelationOf<'scan'>[] {
  return allNodesOf(relation).filter((node) => node.kind === 'scan');
}

export function storedColumn(scan: RelationOf<'scan'>, id: number): SourceColumn | undefined {
  return scan.source.columns[scan.positions[scan.columns.findIndex((column) => column.id === id)] ?? -1];
}

const IGNORE_ORDER =
  /^(count|min|max|bit_.*|bitmap_.*|hll_union|window_funnel|sequence_count|conditions_met|topn.*|histogram|percentile|approx_count_distinct|grouping)$/;

/** Whether two runs give the same rows, whatever order their input arrives in. */
export function isDeterministic(relation: Relation): boolean {
  return allNodesOf(relation).every((node) => {
    if (node.kind === 'limit' || node.kind === 'window') return false;
    const dependsOnOrder =
      node.kind === 'aggregate' &&
      node.calls.some((call) => (call.name === 'sum' ? isFloating(call.column.type) : !IGNORE_ORDER.test(call.name)));
    return !dependsOnOrder && scalarsOf(node).every((scalar) => everyPart(scalar, (part) => !isVolatile(part)));
  });
}
