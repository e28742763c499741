/** StarRocks's `partition_retention_condition`: a partition goes once the condition is false of every key that it can hold. */
import { invalid } from '../../common/errors.ts';
import { slices } from '../../common/lists.ts';
import type { Value } from '../../common/types.ts';
import { fromMicros } from '../catalog/partitions/cuts.ts';
import { CONDITION } from '../catalog/partitions/expiry.ts';
import { periodsOf } from '../catalog/partitions/extents.ts';
import type { Partition } from '../catalog/partitions/layout.ts';
import { isSameRange, type KeyRange, pointAt } from '../catalog/partitions/ranges.ts';
import type { Scheme } from '../catalog/partitions/scheme.ts';
import type { TableColumn } from '../catalog/table.ts';
import { plan } from '../planner/plan.ts';
import { isPure } from '../planner/scalars.ts';
import { splitsOf } from '../planner/splits.ts';
import { learnZones } from '../planner/zones.ts';
import type { Expression } from '../sql/ast.ts';
import type { ExpressionContext } from '../sql/bind-context.ts';
import { bindPredicate } from '../sql/binder/bind.ts';
import { parseExpressions } from '../sql/parse.ts';
import type { Column, Relation, Scalar } from '../sql/relation.ts';
import type { ColumnStats, DataFile } from '../sql/table-source.ts';
import { columnsRead } from '../sql/tree.ts';
import { FIRST_MICROS, LAST_MICROS } from '../sql/typing/calendar.ts';
import { BOOLEAN, exactRange, hasDate, isExact, isFloating } from '../sql/typing/kinds.ts';
import { literal } from '../sql/typing/literals.ts';
import { evaluateConstants } from './constants.ts';
import { runLocally } from './local-engine.ts';

/** For each partition column. The counts of NULLs are of two rows. */
type Bounds = ColumnStats[];

const KEYS_PER_QUERY = 1000;
const UNKNOWN: ColumnStats = { min: null, max: null, nullCount: 1 };

const exactly = (value: Value): ColumnStats => ({ min: value, max: value, nullCount: value === null ? 2 : 0 });
const isOneValue = ({ min, max, nullCount }: ColumnStats): boolean =>
  nullCount === 2 || (nullCount === 0 && min === max);

function extremesOf({ type }: TableColumn): [Value, Value] {
  if (hasDate(type)) return [fromMicros(FIRST_MICROS, type), fromMicros(LAST_MICROS, type)];
  if (isExact(type)) return [...exactRange(type)];
  return isFloating(type) ? [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY] : ['', '\u{10ffff}'];
}

function leadingBounds({ from, to }: KeyRange, column: TableColumn): ColumnStats {
  const [least, greatest] = extremesOf(column);
  const [start = null] = from.values;
  const [end = typeof greatest === 'bigint' ? greatest : undefined] = to.values;
  if (end === undefined || end === null) return UNKNOWN;
  const isExcluded = typeof end === 'bigint' && to.values.length === 1 && !to.after;
  return { min: start ?? least, max: isExcluded ? end - 1n : end, nullCount: Number(start === null) };
}

function boundsOf(scheme: Scheme, range: KeyRange): Bounds {
  const { values } = range.from;
  if (values.length < scheme.columns.length || !isSameRange(range, pointAt(values))) {
    return scheme.columns.map((column, place) => (place === 0 ? leadingBounds(range, column) : UNKNOWN));
  }
  const periods = scheme.truncates ? periodsOf(scheme, range) : [];
  return scheme.columns.map((column, place) => {
    const period = periods[place];
    return period ? leadingBounds(period, column) : exactly(values[place] ?? null);
  });
}

function contextAt(nowMs: number, timeZone: string): ExpressionContext {
  const variable = (): never => {
    throw invalid(`'${CONDITION}' cannot read a variable`);
  };
  return { database: undefined, user: '', currentUser: '', connectionId: 0, nowMs, timeZone, parameters: [], variable };
}

export class RetentionCondition {
  readonly #scheme: Scheme;
  readonly #columns: Column[];
  readonly #test: Scalar;
  readonly #signal: AbortSignal;

  constructor(text: string, scheme: Scheme, nowMs: number, timeZone: string, signal: AbortSignal) {
    this.#scheme = scheme;
    this.#signal = signal;
    this.#columns = scheme.columns.map(({ name, type }, id) => ({ id, name, type }));
    const [expression, another] = parseExpressions(text);
    this.#test = bindPredicate(expression as Expression, contextAt(nowMs, timeZone), this.#columns);
    if (another || !isPure(this.#test) || columnsRead(this.#test).size === 0) {
      throw invalid(`'${CONDITION}' must be one condition on the partition columns, with nothing random in it`);
    }
  }

  /** Throws if it could never rule out a partition that holds a range of values. */
  async check(): Promise<void> {
    const { method, automatic, columns } = this.#scheme;
    await this.#requireValue();
    const isDaily = columns.every(
      ({ cut, type }) => !cut || (type.kind === 'DATE' && !cut.inMonths && cut.length === 1n),
    );
    if (isDaily && (method === 'LIST' || automatic)) return;
    if ((await this.#pruned(this.#extremes)).size > 0) return;
    throw invalid(`For partitions that are ranges, '${CONDITION}' must compare a partition column with a value`);
  }

  async expired(partitions: readonly Partition[]): Promise<Partition[]> {
    await this.#requireValue();
    const bounds = partitions.map(({ ranges }) => ranges.map((range) => boundsOf(this.#scheme, range)));
    const all = bounds.flat();
    const pruned = await this.#pruned(all.filter((one) => !one.every(isOneValue)));
    const keys = all.filter((one) => one.every(isOneValue));
    const results = await this.#resultsAt(keys);
    const failed = new Set(keys.filter((_, place) => results[place] === 0n));
    return partitions.filter((_, place) => bounds[place]?.every((one) => pruned.has(one) || failed.has(one)));
  }

  get #extremes(): Bounds[] {
    return [0, 1].map((end) => this.#scheme.columns.map((column) => exactly(extremesOf(column)[end] ?? null)));
  }

  /** A comparison with NULL, as with a date that does not exist, is a slip and not a wish to drop everything. */
  async #requireValue(): Promise<void> {
    const middle = this.#scheme.columns.map((column, place) =>
      hasDate(column.type) ? exactly(0n) : (this.#extremes[0]?.[place] as ColumnStats),
    );
    const results = await this.#resultsAt([middle]).catch(() => [true]);
    if (results[0] === null) throw invalid(`'${CONDITION}' must be true or false, and is NULL`);
  }

  async #resultsAt(keys: Bounds[]): Promise<Value[]> {
    const columns = this.#columns;
    const items = [{ column: { id: columns.length, name: '', type: BOOLEAN }, value: this.#test }];
    const all: Value[] = [];
    for (const some of slices(keys, KEYS_PER_QUERY)) {
      const rows = some.map((key) => columns.map(({ type }, place) => literal(type, key[place]?.min ?? null)));
      const root: Relation = { kind: 'project', input: { kind: 'values', columns, rows }, items };
      await learnZones(root);
      const results = await runLocally(root, this.#signal);
      if (!results) throw invalid(`'${CONDITION}' takes too long to compute`);
      all.push(...results.map(([result = null]) => result));
    }
    return all;
  }

  /** Each stands as a file, for the planner to rule out. */
  async #pruned(all: Bounds[]): Promise<Set<Bounds>> {
    if (all.length === 0) return new Set();
    const [stored, columns] = [this.#scheme.columns, this.#columns];
    const files = all.map((bounds, place): DataFile => {
      const stats = Object.fromEntries(stored.map(({ fieldId }, at) => [fieldId, bounds[at] as ColumnStats]));
      return { key: `${place}`, sizeBytes: 0, version: '', rowGroups: [{ rowCount: 2, stats }] };
    });
    const source = { name: 'partitions', columns: stored, files };
    const input: Relation = { kind: 'scan', source, columns, positions: columns.map(({ id }) => id) };
    const root: Relation = { kind: 'filter', input, predicate: this.#test };
    const { sources } = await plan(
      { root, outputs: columns, nextColumnId: columns.length },
      { minDividedRows: 0 },
      (constants) => evaluateConstants(constants, this.#signal),
    );
    const kept = new Set(sources.flatMap((one) => splitsOf(one).splits.map(({ file }) => file)));
    return new Set(all.filter((_, place) => !kept.has(files[place] as DataFile)));
  }
}
