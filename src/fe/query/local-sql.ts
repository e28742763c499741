/** The FE's DuckDB cannot meter its strings. But all its data is in the query, so their size is known beforehand. */
import { MAX_STRING_GROWTH_BYTES } from '../../common/limits.ts';
import { subqueriesOf } from '../planner/relations.ts';
import { toDuckdbSql } from '../sql/duckdb/generate.ts';
import { LIST_COPIES, makesText, SPLITTING } from '../sql/duckdb/metering.ts';
import { isBounded } from '../sql/functions/bounded.ts';
import type { Computed, Relation, Scalar } from '../sql/relation.ts';
import { argsOf, inputsOf, outputColumns, scalarsOf } from '../sql/tree.ts';
import { isText } from '../sql/typing/kinds.ts';

const MAX_BATCH_BYTES = 256 * 1024 * 1024;
const BATCH_ROWS = 2048;
/** Room for a number or a date as text. */
const SHORT_BYTES = 64;

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const most = (numbers: number[]): number => numbers.reduce((largest, number) => Math.max(largest, number), 0);

/** A bound, given those of the relation's inputs. */
function rowsOf(relation: Relation, counts: number[]): number {
  const [first = 0, second = 0] = counts;
  if (relation.kind === 'values') return relation.rows.length;
  if (relation.kind === 'set') return sum(counts);
  if (relation.kind === 'join') return (first + 1) * (second + 1);
  return relation.kind === 'aggregate' ? (first + 1) * (relation.groupingSets?.length ?? 1) : first;
}

/** Estimates from above the strings that a query's expressions hold at once. */
class StringEstimate {
  bytes = 0;
  readonly #lengths = new Map<number, number>();

  /** Gives a bound on the relation's rows. */
  add(relation: Relation, outerRows = 1): number {
    const rows = rowsOf(
      relation,
      inputsOf(relation).map((input) => this.add(input, outerRows)),
    );
    // A correlated subquery is run for many outer rows at once.
    for (const subquery of subqueriesOf(relation)) this.add(subquery, outerRows * rows);
    const longest = most(scalarsOf(relation).map((scalar) => this.#lengthOf(scalar, outerRows * rows)));
    for (const [id, length] of this.#newColumns(relation, longest, rows)) this.#lengths.set(id, length);
    return rows;
  }

  addResult(relation: Relation): void {
    const rows = Math.min(this.add(relation), BATCH_ROWS);
    this.bytes += rows * sum(this.#outputLengths(relation));
  }

  #outputLengths(relation: Relation): number[] {
    return outputColumns(relation).map(({ id }) => this.#lengths.get(id) ?? 0);
  }

  #newColumns(relation: Relation, longest: number, rows: number): [id: number, length: number][] {
    const lengthOf = (scalar: Scalar): number => this.#lengthOf(scalar, 0);
    const computed = (items: Computed[]): [number, number][] =>
      items.map(({ column, value }) => [column.id, lengthOf(value)]);
    switch (relation.kind) {
      case 'values':
        return relation.columns.map(({ id }, i) => [id, most(relation.rows.map((row) => lengthOf(row[i] as Scalar)))]);
      case 'set': {
        const inputs = relation.inputs.map((input) => this.#outputLengths(input));
        return relation.columns.map(({ id }, i) => [id, most(inputs.map((lengths) => lengths[i] ?? 0))]);
      }
      case 'project':
        return computed(relation.items);
      case 'aggregate':
      case 'window':
        return [
          ...computed(relation.kind === 'aggregate' ? relation.keys : []),
          ...relation.calls.map(({ column, template }): [number, number] => [
            column.id,
            template?.startsWith('string_agg') ? rows * (longest + template.length) : longest,
          ]),
        ];
      default:
        return [];
    }
  }

  #lengthOf(scalar: Scalar, rows: number): number {
    if (scalar.kind === 'column') return this.#lengths.get(scalar.id) ?? 0;
    if (scalar.kind === 'literal') return isText(scalar.type) ? ((scalar.value as string | null)?.length ?? 0) : 0;
    const args = argsOf(scalar).map((arg) => this.#lengthOf(arg, rows));
    let length = scalar.kind === 'subquery' ? most(this.#outputLengths(scalar.query)) : most(args);
    if (scalar.kind === 'function') {
      const grows = scalar.name !== 'concat' && isBounded(scalar.template);
      length = sum(args) + (grows ? MAX_STRING_GROWTH_BYTES : SHORT_BYTES);
      if (scalar.template.match(SPLITTING)) this.bytes += Math.min(rows, BATCH_ROWS) * sum(args) * LIST_COPIES;
    }
    if (scalar.kind === 'function' || makesText(scalar)) this.bytes += Math.min(rows, BATCH_ROWS) * length;
    return isText(scalar.type) ? length : 0;
  }
}

/** The SQL of a query that reads no stored table, or undefined if its strings could be too much for the FE. */
export function localSql(relation: Relation): string | undefined {
  const estimate = new StringEstimate();
  estimate.addResult(relation);
  return estimate.bytes > MAX_BATCH_BYTES ? undefined : toDuckdbSql(relation, { source: () => '' });
}
