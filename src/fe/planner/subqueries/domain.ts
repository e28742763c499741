/**
 * The general way to decorrelate, after Neumann and Kemper's "Unnesting Arbitrary Queries". The domain is the distinct
 * values of the outer columns. It is joined in where they are read, and every operator above works for each of its rows.
 */
import { isCorrelated } from '../../sql/outer-columns.ts';
import type { Column, Computed, Relation, Scalar } from '../../sql/relation.ts';
import { columnRef, mapScalars, outputColumns, passThrough, replaceScalar } from '../../sql/tree.ts';
import { operator } from '../../sql/typing/build.ts';
import { type ColumnIds, projectColumns, type RelationOf, unionAll } from '../relations.ts';
import { combine, nullSafeEqualities } from '../scalars.ts';
import { aggregatePerKey, asSort, hasGrandTotal, limitPerKey, totalsPerKey, windowPerKey } from './per-key.ts';

/** A relation's rows for every row of the domain, whose values are in `keys`. It is no longer correlated. */
export interface Spread {
  rows: Relation;
  keys: Column[];
}

export const sameKeys = (left: Column[], right: Column[]): Scalar[] =>
  nullSafeEqualities(left.map(columnRef), right.map(columnRef));

export class Domain {
  readonly #outer: Column[];
  readonly #read: () => Relation;
  readonly #ids: ColumnIds;

  /** `read` gives the distinct values of `outer`, under new ids each time. */
  constructor(outer: Column[], read: () => Relation, ids: ColumnIds) {
    this.#outer = outer;
    this.#read = read;
    this.#ids = ids;
  }

  spread(query: Relation): Spread {
    if (!isCorrelated(query)) {
      const { rows, keys } = this.#alone();
      const isUnit = query.kind === 'values' && query.columns.length === 0 && query.rows.length === 1;
      return { rows: isUnit ? rows : { kind: 'join', type: 'inner', left: query, right: rows }, keys };
    }
    switch (query.kind) {
      case 'filter':
      case 'unnest':
      case 'barrier': {
        const [rows, keys] = this.#over(query);
        return { rows, keys };
      }
      case 'sort':
        return this.spread(query.input);
      case 'project': {
        const [project, keys] = this.#over(query);
        return { rows: { ...project, items: [...project.items, ...keys.map(passThrough)] }, keys };
      }
      case 'window': {
        const [window, keys] = this.#over(query);
        return { rows: windowPerKey(window, keys.map(columnRef)), keys };
      }
      case 'limit': {
        const [sort, keys] = this.#over(asSort(query.input, this.#ids));
        return { rows: limitPerKey(query, sort, keys.map(columnRef), this.#ids), keys };
      }
      case 'aggregate':
        return this.#aggregate(query);
      case 'join':
        return this.#join(query);
      case 'values':
        return this.spread(asUnion(query, this.#ids));
      case 'set': {
        const inputs = query.inputs.map((input) => {
          const { rows, keys } = this.spread(input);
          return projectColumns(rows, [...outputColumns(input), ...keys]);
        });
        const keys = this.#outer.map(({ name, type }) => this.#ids.column(name, type));
        return { rows: { ...query, inputs, columns: [...query.columns, ...keys] }, keys };
      }
      default:
        throw new Error(`A ${query.kind} cannot be correlated`);
    }
  }

  /** The aggregate over its spread input, and the keys that it has yet to be grouped by. */
  beneath(query: RelationOf<'aggregate'>): [RelationOf<'aggregate'>, keys: Computed[]] {
    const [aggregate, keys] = this.#over(query);
    return [aggregate, keys.map((key) => this.#ids.compute(key.name, columnRef(key)))];
  }

  #alone(): Spread {
    const rows = this.#read();
    return { rows, keys: outputColumns(rows) };
  }

  /** The node with `keys` in place of the outer columns. */
  #reading<Node extends Relation>(node: Node, keys: Column[]): Node {
    const own = new Map(this.#outer.map(({ id }, at) => [id, (keys[at] as Column).id]));
    const rename = (part: Scalar): Scalar | undefined =>
      part.kind === 'column' ? { ...part, id: own.get(part.id) ?? part.id } : undefined;
    return mapScalars(node, (scalar) => replaceScalar(scalar, rename)) as Node;
  }

  #over<Node extends Relation & { input: Relation }>(node: Node): [Node, keys: Column[]] {
    const { rows, keys } = this.spread(node.input);
    return [this.#reading({ ...node, input: rows }, keys), keys];
  }

  #aggregate(query: RelationOf<'aggregate'>): Spread {
    const [aggregate, added] = this.beneath(query);
    const grouped = added.map(({ column }) => column);
    if (!hasGrandTotal(query)) return { rows: aggregatePerKey(aggregate, added), keys: grouped };
    const { rows, keys } = this.#alone();
    const totals = totalsPerKey(aggregate, added, this.#ids);
    const input = totals.join(rows, combine('AND', sameKeys(keys, grouped)));
    return { rows: { kind: 'project', input, items: [...totals.outputs, ...keys.map(passThrough)] }, keys };
  }

  #join(join: RelationOf<'join'>): Spread {
    const { type } = join;
    const needsRight = isCorrelated(join.right) || type === 'right' || type === 'full';
    const needsLeft = isCorrelated(join.left) || (type === 'inner' ? !needsRight : type !== 'right');
    const left = needsLeft ? this.spread(join.left) : undefined;
    const right = needsRight ? this.spread(join.right) : undefined;
    const { keys } = (type === 'right' ? right : (left ?? right)) as Spread;
    const joined = this.#reading({ ...join, left: left?.rows ?? join.left, right: right?.rows ?? join.right }, keys);
    if (!left || !right) return { rows: joined, keys };
    const condition = combine('AND', [
      ...sameKeys(left.keys, right.keys),
      ...(joined.condition ? [joined.condition] : []),
    ]);
    const input = { ...joined, condition };
    if (type !== 'full') return { rows: input, keys };
    const either = keys.map((key, at) =>
      this.#ids.compute(key.name, operator('COALESCE', key.type, columnRef(key), columnRef(right.keys[at] as Column))),
    );
    const items = [...outputColumns(join).map(passThrough), ...either];
    return { rows: { kind: 'project', input, items }, keys: either.map(({ column }) => column) };
  }
}

/** VALUES as projections, which can read other columns. Runs of rows that are `plain` stay as they are. */
export function asUnion(
  { columns, rows }: RelationOf<'values'>,
  ids: ColumnIds,
  isPlain = (row: Scalar[]): boolean => !isCorrelated({ kind: 'values', columns, rows: [row] }),
): Relation {
  const inputs: Relation[] = [];
  for (const row of rows) {
    const last = inputs.at(-1);
    const items = (): Computed[] => row.map((value, at) => ids.compute(columns[at]?.name ?? '', value));
    if (!isPlain(row))
      inputs.push({ kind: 'project', input: { kind: 'values', columns: [], rows: [[]] }, items: items() });
    else if (last?.kind === 'values') last.rows.push(row);
    else inputs.push({ kind: 'values', columns: items().map(({ column }) => column), rows: [row] });
  }
  return unionAll(columns, inputs);
}
