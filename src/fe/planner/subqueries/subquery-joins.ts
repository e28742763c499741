import { BulkheadError } from '../../../common/errors.ts';
import { MAX_STACKED_SUBQUERIES } from '../../../common/limits.ts';
import { isCorrelated, outerColumns } from '../../sql/outer-columns.ts';
import type { Column, Computed, JoinType, Relation, Scalar } from '../../sql/relation.ts';
import { columnRef, inputsOf, mapArgs, outputColumns } from '../../sql/tree.ts';
import { isNull, operator } from '../../sql/typing/build.ts';
import { BOOLEAN } from '../../sql/typing/kinds.ts';
import { FALSE, TRUE } from '../../sql/typing/literals.ts';
import { writtenOut } from '../../sql/typing/once.ts';
import { memoize } from '../memoize.ts';
import { type ColumnIds, distinctRows, projectColumns, type RelationOf, type Subquery } from '../relations.ts';
import { FREE_EFFORT, totalWeight } from '../rewrites/effort.ts';
import { canInline, inline } from '../rewrites/inline.ts';
import { combine, type Definitions, definitionsOf, hasSubquery, isOperator, isPure } from '../scalars.ts';
import { Domain, sameKeys } from './domain.ts';
import { type Hoisted, hoist, hoistAboveGroups } from './hoist.ts';
import { isNeverNull } from './never-null.ts';
import { totalsPerKey } from './per-key.ts';
import { type Readers, share } from './share.ts';

export interface Unnesting {
  ids: ColumnIds;
  /** Removes the subqueries of a relation that is not correlated. */
  unnest(relation: Relation): Relation;
  /** The query, under new column ids if it has been joined before. */
  unused(query: Relation): Relation;
}

/** Gives the condition under which an expression's value is wanted. */
type Guard = () => Scalar;

const joinDepthOf: (relation: Relation) => number = memoize((relation: Relation): number => {
  const below = relation.kind === 'shared' ? [relation.table.query] : inputsOf(relation);
  return Math.max(0, ...below.map(joinDepthOf)) + (relation.kind === 'join' ? 1 : 0);
});

function isOneTotal(query: Relation): query is RelationOf<'aggregate'> {
  return query.kind === 'aggregate' && query.keys.length === 0 && !query.groupingSets;
}

function hasOneRow(query: Relation): boolean {
  if (query.kind === 'project' || query.kind === 'sort') return hasOneRow(query.input);
  return query.kind === 'values' ? query.rows.length === 1 : isOneTotal(query);
}

function hasAtMostOneRow(query: Relation): boolean {
  if (query.kind === 'limit' && query.count <= 1) return true;
  if (query.kind === 'unnest') return false;
  return hasOneRow(query) || ('input' in query && query.kind !== 'aggregate' && hasAtMostOneRow(query.input));
}

/** Drops the operators that cannot change whether there is a row. */
function forExists(query: Relation): Relation {
  const isIdle =
    query.kind === 'project' ||
    query.kind === 'sort' ||
    query.kind === 'window' ||
    (query.kind === 'limit' && query.offset === 0 && query.count > 0) ||
    (query.kind === 'aggregate' && query.keys.length > 0 && !query.groupingSets);
  return isIdle ? forExists(query.input) : query;
}

/** Whether the argument at `place` of a CASE or COALESCE is reached, given those before it. */
function isReached(op: 'CASE' | 'COALESCE', before: Scalar[], place: number): Scalar {
  if (op === 'COALESCE') return combine('AND', before.map(isNull));
  const tests = before.filter((_, at) => at % 2 === 0);
  const isResult = place % 2 === 1;
  const branches = tests.flatMap((test, at) => [test, isResult && at === tests.length - 1 ? TRUE : FALSE]);
  return operator('CASE', BOOLEAN, ...branches, isResult ? FALSE : TRUE);
}

/** Joins subqueries to the rows of the relation whose columns they read. */
export class SubqueryJoins {
  readonly #base: Relation;
  readonly #unnesting: Unnesting;
  readonly #joins: ((rows: Relation) => Relation)[] = [];
  /** By the id of the subquery's first column. The binder may use one subquery in several places. */
  readonly #known = new Map<number, Scalar>();
  #readers: Readers | undefined;

  /** `base` is not correlated, and has no subqueries. */
  constructor(base: Relation, unnesting: Unnesting) {
    this.#base = base;
    this.#unnesting = unnesting;
  }

  /** The base's columns, and those that the expressions so far need. */
  rows(): Relation {
    if (joinDepthOf(this.#base) + this.#joins.length > MAX_STACKED_SUBQUERIES) {
      const limit = `At most ${MAX_STACKED_SUBQUERIES} subqueries and joins can apply to the same rows`;
      throw new BulkheadError('LIMIT_EXCEEDED', limit);
    }
    return this.#joins.reduce((rows, join) => join(rows), this.#readers?.same ?? this.#base);
  }

  /** The expression over `rows`. */
  expression(scalar: Scalar, guard?: Guard): Scalar {
    if (!hasSubquery(scalar)) return scalar;
    if (scalar.kind === 'subquery') return this.#subquery(scalar, guard);
    if (!isOperator(scalar, 'CASE') && !isOperator(scalar, 'COALESCE')) {
      return writtenOut(mapArgs(scalar, (arg) => this.expression(arg, guard)));
    }
    const args: Scalar[] = [];
    for (const [place, arg] of scalar.args.entries()) {
      const own: Guard = () => {
        const reached = isReached(scalar.op, args.slice(0, place), place);
        return guard ? operator('CASE', BOOLEAN, guard(), reached, FALSE) : reached;
      };
      args.push(this.expression(arg, place === 0 ? guard : own));
    }
    return { ...scalar, args };
  }

  /** If the conjunct is EXISTS or IN, or the negation of one, keeps just the rows that meet it, and returns true. */
  keepWhere(conjunct: Scalar, isNegated = false): boolean {
    if (isOperator(conjunct, 'NOT')) return this.keepWhere(conjunct.args[0] as Scalar, !isNegated);
    if (conjunct.kind !== 'subquery' || conjunct.test === 'scalar' || !conjunct.args.every(isPure)) return false;
    // One NULL makes NOT IN unknown, where an anti join would keep the row.
    const isDefinite = (value: Scalar, at: number): boolean =>
      isNeverNull(value, this.#base) &&
      isNeverNull(columnRef(outputColumns(conjunct.query)[at] as Column), conjunct.query);
    if (isNegated && !conjunct.args.every(isDefinite)) return false;
    const { input, conditions, pairs } = this.#test(conjunct);
    const equalities = pairs.map((pair) => operator('EQUAL', BOOLEAN, ...pair));
    this.#join(isNegated ? 'anti' : 'semi', { input, conditions: [...equalities, ...conditions] });
    return true;
  }

  /** The distinct values that these have in the base, under new ids. */
  distinctValues(wanted: { has(id: number): boolean }): [columns: Column[], values: Relation] {
    const { ids } = this.#unnesting;
    this.#readers ??= share(this.#base, 'outer rows', ids);
    const [own, rows] = [outputColumns(this.#base), this.#readers.another()];
    const pick = (columns: Column[]): Column[] => columns.filter((_, at) => wanted.has((own[at] as Column).id));
    return [pick(own), distinctRows(projectColumns(rows, pick(outputColumns(rows))), ids)];
  }

  #join(type: JoinType, { input, conditions }: Hoisted, more?: Pick<RelationOf<'join'>, 'mark' | 'in'>): void {
    const right = this.#unnesting.unnest(input);
    this.#joins.push((left) => ({ kind: 'join', type, left, right, condition: combine('AND', conditions), ...more }));
  }

  #domainOf(query: Relation): [outer: Column[], Domain] {
    const { ids } = this.#unnesting;
    const [outer, values] = this.distinctValues(outerColumns(query));
    return [outer, new Domain(outer, share(values, 'outer values', ids).another, ids)];
  }

  #decorrelated(query: Relation): Hoisted {
    const hoisted = hoist(query, this.#unnesting.ids);
    if (hoisted) return hoisted;
    const [outer, domain] = this.#domainOf(query);
    const { rows, keys } = domain.spread(query);
    return { input: rows, conditions: sameKeys(outer, keys) };
  }

  #decorrelatedGroups(
    query: RelationOf<'aggregate'>,
  ): [RelationOf<'aggregate'>, keys: Computed[], conditions: Scalar[]] {
    const hoisted = hoistAboveGroups(query, this.#unnesting.ids);
    if (hoisted) return [{ ...query, input: hoisted.input }, hoisted.keys, hoisted.conditions];
    const [outer, domain] = this.#domainOf(query);
    const [aggregate, keys] = domain.beneath(query);
    const grouped = keys.map(({ column }) => column);
    return [aggregate, keys, sameKeys(outer, grouped)];
  }

  #subquery(subquery: Subquery, guard?: Guard): Scalar {
    const { id } = outputColumns(subquery.query)[0] as Column;
    const known = this.#known.get(id);
    if (known) return known;
    const mayFail = subquery.test === 'scalar' && !hasAtMostOneRow(subquery.query);
    const value = subquery.test === 'scalar' ? this.#scalar(subquery, mayFail, guard) : this.#mark(subquery, guard);
    if (!guard || (!mayFail && subquery.args.every(isPure))) this.#known.set(id, value);
    return value;
  }

  #test({ test, args, query: written }: Subquery, guard?: Guard): Hoisted & { pairs: [Scalar, Scalar][] } {
    const query = this.#unnesting.unused(written);
    const listed = outputColumns(query).map(columnRef);
    const pairs = args.map((arg, at): [Scalar, Scalar] => [this.expression(arg, guard), listed[at] as Scalar]);
    if (test === 'in') return { ...this.#decorrelated(query), pairs };
    const input = forExists(query);
    return {
      ...this.#decorrelated(isCorrelated(input) ? input : { kind: 'limit', input, offset: 0, count: 1 }),
      pairs,
    };
  }

  #mark(subquery: Subquery, guard?: Guard): Scalar {
    const { pairs, ...right } = this.#test(subquery, guard);
    const mark = this.#unnesting.ids.column(subquery.test, BOOLEAN);
    this.#join('mark', right, pairs.length > 0 ? { mark, in: pairs } : { mark });
    return columnRef(mark);
  }

  #scalar(subquery: Subquery, mayFail: boolean, guard?: Guard): Scalar {
    const query = this.#unnesting.unused(subquery.query);
    const column = outputColumns(query)[0] as Column;
    const row = this.#onlyRow(query);
    if (row) {
      row.join?.();
      return row.values.get(column.id) as Scalar;
    }
    if (!mayFail) {
      this.#join('left', this.#decorrelated(query));
      return columnRef(column);
    }
    const right = this.#decorrelated(
      isCorrelated(query) ? query : { kind: 'limit', input: query, offset: 0, count: 2 },
    );
    const wanted = (guard ? [guard()] : []).filter((test) => isPure(test) && totalWeight([test]) <= 4 * FREE_EFFORT);
    this.#join('single', { ...right, conditions: [...right.conditions, ...wanted] });
    return columnRef(column);
  }

  /** For a query of exactly one row, its values once `join` has been called. They may read outer columns freely. */
  #onlyRow(query: Relation): { values: Definitions; join?: () => void } | undefined {
    if (query.kind === 'values' && query.columns.length === 0 && query.rows.length === 1) return { values: new Map() };
    if (query.kind === 'project' && (isCorrelated(query) || query.input.kind === 'values')) {
      const below = this.#onlyRow(query.input);
      const isSimple = ({ value }: Computed): boolean => !!below && isPure(value) && canInline(value, below.values);
      if (below && query.items.every(isSimple)) {
        const items = query.items.map(({ column, value }) => ({ column, value: inline(value, below.values) }));
        return { ...below, values: definitionsOf(items) };
      }
    }
    if (!hasOneRow(query)) return undefined;
    if (!isCorrelated(query)) {
      const values = new Map(outputColumns(query).map((column) => [column.id, columnRef(column)]));
      return { values, join: () => this.#join('inner', { input: query, conditions: [] }) };
    }
    if (!isOneTotal(query)) return undefined;
    const [aggregate, keys, conditions] = this.#decorrelatedGroups(query);
    const totals = totalsPerKey(aggregate, keys, this.#unnesting.ids, this.#unnesting.unnest);
    const join = () => this.#joins.push((rows) => totals.join(rows, combine('AND', conditions)));
    return { values: definitionsOf(totals.outputs), join };
  }
}
