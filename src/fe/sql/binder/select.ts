import { BulkheadError } from '../../../common/errors.ts';
import { MAX_SELECT_COLUMNS } from '../../../common/limits.ts';
import type { Expression, OrderItem, Select } from '../ast.ts';
import type { AggregateCall, Computed, Relation, Scalar, SortKey, WindowCall } from '../relation.ts';
import { ScalarMap } from '../scalar-map.ts';
import { columnRef, columnsRead, outputColumns, passThrough, replaceScalar } from '../tree.ts';
import { asBoolean } from '../typing/conditional.ts';
import { sortKey } from '../typing/sort-key.ts';
import { CallList } from './call-list.ts';
import type { BoundRelation, Environment, Statement, Surroundings } from './environment.ts';
import { bindExpression } from './expression.ts';
import { type BoundFrom, bindFrom } from './from.ts';
import { bindGrouping, type Grouping, overKeys, withKeyPositions } from './grouping.ts';
import { narrowListings } from './listing.ts';
import { type Field, Scope } from './scope.ts';
import { byPosition, SelectList } from './select-list.ts';
import { windowStep } from './window-step.ts';

/** A SELECT whose expressions still read the columns of FROM and of its aggregate and window calls. */
interface Clauses {
  input: Relation;
  list: SelectList;
  aggregates: CallList<AggregateCall>;
  windows: CallList<WindowCall>;
  grouping: Grouping | undefined;
  having: Scalar | undefined;
  qualify: Scalar | undefined;
  order: SortKey[];
}

export interface BoundSelect extends BoundRelation {
  /** For each column that is just one of FROM, that one. */
  fields?: (Field | undefined)[];
}

type Rewrite = (scalar: Scalar) => Scalar;

export function bindSelect(
  select: Select,
  orderBy: OrderItem[],
  limited: (relation: Relation) => Relation,
  around: Surroundings,
): BoundSelect {
  const { statement } = around;
  const clauses = bindClauses(select, orderBy, around);
  const [input, rewrite] = beforeProjection(clauses, statement);
  const written = clauses.list.items.map(({ name, value }) => ({ column: statement.column(name, value.type), value }));
  const items = written.map(({ column, value }) => ({ column, value: rewrite(value) }));
  const columns = items.map((item) => item.column);
  const fields = clauses.list.items.map((item) => item.field);
  const sorted = (relation: Relation, keys: SortKey[]): Relation =>
    limited(keys.length > 0 ? { kind: 'sort', input: relation, keys } : relation);
  const order = clauses.order.filter((key) => key.value.kind !== 'literal');

  if (select.distinct) {
    const below = [
      ...outputColumns(clauses.input),
      ...outputColumns(input),
      ...clauses.aggregates.calls.map((call) => call.column),
    ];
    const toItems = overKeys(
      written,
      below,
      ({ name }) =>
        new BulkheadError('INVALID', `With DISTINCT, ORDER BY can use only selected values, and '${name}' is not one`),
    );
    const keys = order.map((key) => ({ ...key, value: replaceScalar(key.value, toItems) }));
    return { relation: sorted({ kind: 'aggregate', input, keys: items, calls: [] }, keys), columns, fields };
  }
  const hidden: Computed[] = [];
  const selected = ScalarMap.of(order.length > 0 ? written : [], (item) => item.value);
  const keys = order.map((key) => {
    const item = selected.get([key.value]);
    const column = item?.column ?? statement.column('sort key', key.value.type);
    if (!item) hidden.push({ column, value: rewrite(key.value) });
    return { ...key, value: columnRef(column) };
  });
  const relation = sorted({ kind: 'project', input, items: [...items, ...hidden] }, keys);
  return {
    relation: hidden.length > 0 ? { kind: 'project', input: relation, items: columns.map(passThrough) } : relation,
    columns,
    fields,
  };
}

function filtered(input: Relation, predicate: Scalar | undefined): Relation {
  return predicate ? { kind: 'filter', input, predicate } : input;
}

function bindClauses(select: Select, orderBy: OrderItem[], around: Surroundings): Clauses {
  const { statement, commonTables, outer } = around;
  const from: BoundFrom = select.from
    ? bindFrom(select.from, around)
    : { relation: { kind: 'values', columns: [], rows: [[]] }, fields: [] };
  const plain: Environment = { statement, commonTables, scope: new Scope(from.fields, outer), clause: 'where clause' };
  const condition = (node: Expression | null, environment: Environment): Scalar | undefined =>
    node ? asBoolean(bindExpression(node, environment)) : undefined;
  const where = condition(select.where, plain);
  if (where) narrowListings(from.relation, where, statement.listings);
  const input = filtered(from.relation, where);

  const aggregates = new CallList<AggregateCall>();
  const windows = new CallList<WindowCall>();
  const full: Environment = {
    ...plain,
    clause: 'field list',
    aggregates,
    windows: { calls: windows, named: select.windows },
  };
  const list = new SelectList(select.items, full);
  const isPlainDistinct = select.distinct && aggregates.calls.length + windows.calls.length === 0;
  let grouping = select.groupBy.length > 0 ? bindGroupBy(select, list, plain, [aggregates, windows]) : undefined;

  // Once rows are grouped, a column that is no key has no single value, so its name can only mean the alias.
  const isGrouped = (): boolean => grouping !== undefined || aggregates.calls.length > 0;
  const notKey = (column: Scalar): boolean => grouping?.positions.get([column]) === undefined;
  const having = condition(select.having, list.environment({ ...plain, clause: 'having clause', aggregates }, notKey));
  if (having && reads(having, windows))
    throw new BulkheadError('INVALID', 'HAVING cannot use a window function; use QUALIFY');
  if (isPlainDistinct && !grouping && aggregates.calls.length > 0) grouping = distinctAsGrouping(list, input);
  const late = (clause: string): Environment =>
    list.environment({ ...full, clause }, (column) => isGrouped() && notKey(column));
  const qualify = select.qualify ? condition(select.qualify, late('qualify clause')) : undefined;
  const order = orderBy.length > 0 ? bindOrder(orderBy, list, late('order clause')) : [];
  return {
    input,
    list,
    aggregates,
    windows,
    having,
    qualify,
    order,
    grouping: isGrouped() ? (grouping ?? { keys: [], positions: new ScalarMap(), sets: undefined }) : undefined,
  };
}

function reads(scalar: Scalar, list: CallList<AggregateCall> | CallList<WindowCall>): boolean {
  return list.calls.length > 0 && [...columnsRead(scalar)].some((id) => list.columnIds.has(id));
}

/** As in Doris, an aggregate in the HAVING of such a SELECT DISTINCT is over the rows that select the same values. */
function distinctAsGrouping(list: SelectList, input: Relation): Grouping {
  const ids = new Set(outputColumns(input).map(({ id }) => id));
  const [keys, positions] = [[] as Scalar[], new ScalarMap<number>()];
  for (const { value } of list.items) {
    if ([...columnsRead(value)].some((id) => ids.has(id))) positions.obtain([value], () => keys.push(value) - 1);
  }
  return { keys, positions, sets: undefined };
}

function bindGroupBy(
  select: Select,
  list: SelectList,
  plain: Environment,
  calls: (CallList<AggregateCall> | CallList<WindowCall>)[],
): Grouping {
  const environment = list.environment({ ...plain, clause: 'group statement' }, () => false, false);
  return bindGrouping(select.groupBy, (node) => {
    const key = byPosition(node, list.items, environment.clause)?.value ?? bindExpression(node, environment);
    if (calls.some((made) => reads(key, made))) {
      throw new BulkheadError('INVALID_GROUPING', "Can't group on an aggregate or window function");
    }
    return key;
  });
}

function bindOrder(orderBy: OrderItem[], list: SelectList, environment: Environment): SortKey[] {
  if (orderBy.length > MAX_SELECT_COLUMNS) {
    throw new BulkheadError('LIMIT_EXCEEDED', `ORDER BY can have at most ${MAX_SELECT_COLUMNS} keys`);
  }
  return orderBy.map((item) => {
    const node = item.value;
    const selected =
      node.kind === 'name' && node.qualifier.length === 0
        ? list.named(node.name, environment.clause)
        : byPosition(node, list.items, environment.clause)?.value;
    return { ...item, value: sortKey(selected ?? bindExpression(node, environment)) };
  });
}

/** Groups, filters and computes windows. The function restates a clause's expression over the result. */
function beforeProjection(clauses: Clauses, statement: Statement): [Relation, Rewrite] {
  const { grouping, aggregates, windows, list, having, qualify } = clauses;
  let relation = clauses.input;
  let toKeys: (scalar: Scalar) => Scalar | undefined = () => undefined;
  let constantKeys = new Map<Scalar, Computed>();
  if (grouping) {
    const inputs = outputColumns(relation);
    const inputsById = new Map(inputs.map((column) => [column.id, column]));
    const itemsByValue = new Map(list.items.map((item) => [item.value, item]));
    const nameOf = (key: Scalar): string =>
      ((key.kind === 'column' ? inputsById.get(key.id) : undefined) ?? itemsByValue.get(key))?.name ?? 'key';
    const keys = grouping.keys.map((value) => ({ column: statement.column(nameOf(value), value.type), value }));
    const calls = aggregates.calls.map((call) => withKeyPositions(call, grouping));
    const needsSets = calls.some((call) => call.name === 'grouping');
    const groupingSets = grouping.sets ?? (needsSets ? [keys.map((_, i) => i)] : undefined);
    constantKeys = new Map(keys.filter((key) => key.value.kind === 'literal').map((key) => [key.value, key]));
    relation = { kind: 'aggregate', input: relation, keys, calls, ...(groupingSets && { groupingSets }) };
    toKeys = overKeys(
      keys,
      inputs,
      ({ name }) => new BulkheadError('INVALID_GROUPING', `'${name}' isn't in GROUP BY or in an aggregate function`),
    );
  }
  const shared = new Map<Scalar, Computed>();
  for (const value of list.shared) {
    if (!reads(value, windows))
      shared.set(value, { column: statement.column('shared', value.type), value: replaceScalar(value, toKeys) });
  }
  if (shared.size > 0)
    relation = {
      kind: 'project',
      input: relation,
      items: [...outputColumns(relation).map(passThrough), ...shared.values()],
    };
  const replace = (scalar: Scalar): Scalar | undefined => {
    const computed = shared.get(scalar);
    return computed ? columnRef(computed.column) : toKeys(scalar);
  };
  const rewrite: Rewrite = (scalar) => {
    // A selected constant that is a key becomes NULL in the grouping sets that leave it out.
    const key = constantKeys.get(scalar);
    if (key) return columnRef(key.column);
    return grouping || shared.size > 0 ? replaceScalar(scalar, replace) : scalar;
  };
  relation = filtered(relation, having && rewrite(having));
  if (windows.calls.length > 0) relation = windowStep(relation, windows.calls, rewrite, statement);
  return [filtered(relation, qualify && rewrite(qualify)), rewrite];
}
