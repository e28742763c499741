import { isDeepStrictEqual } from 'node:util';
import { after, findInOrder, type Soon } from '../../common/soon.ts';
import type { QueryPlan } from '../planner/plan.ts';
import { ReusablePlan } from '../planner/reuse.ts';
import type { Query } from '../sql/ast.ts';
import type { BindContext, Constant, ResolvedTable } from '../sql/bind-context.ts';
import { OpenValues } from '../sql/open-values.ts';
import type { TableSource } from '../sql/table-source.ts';

/** For the databases, settings, types and sizes that one shape is run with. */
const PLANS_PER_QUERY = 8;
/** Views and folded constants can make a short text's plan any size. A tree takes some 30 times its encoded bytes. */
const MAX_PLAN_BYTES = 64 * 1024;
const MAX_TOTAL_BYTES = 4 * 1024 * 1024;
/** A plan holds the values that it was made with, and may copy them. */
const MAX_VALUE_LENGTH = 1024;

/** The fields of a context that have no say in what a statement means. */
const MEANINGLESS: ReadonlySet<string> = new Set(['holdTerms', 'packList']);

/** Everything that binding has read of its context. */
interface Readings {
  fields: [name: keyof BindContext, value: unknown][];
  tables: { request: Parameters<BindContext['table']>; found: ResolvedTable }[];
  /** False if that included anything that cannot be compared, or that is never the same twice. */
  areRepeatable: boolean;
}

interface KeptPlan extends Readings {
  options: readonly unknown[];
  open: OpenValues;
  plan: ReusablePlan;
  bytes: number;
  /** For each of the plan's snapshots, its place in `tables`. */
  snapshotPlaces: number[];
}

const isShort = ({ value }: Constant): boolean =>
  !(typeof value === 'string' || Buffer.isBuffer(value)) || value.length <= MAX_VALUE_LENGTH;

/** A table's rows may have changed, but nothing else that was found with them. */
function isAlike(before: ResolvedTable, now: ResolvedTable): boolean {
  if (before.kind !== 'stored' || now.kind !== 'stored') return isDeepStrictEqual(before, now);
  if (before.source.columns !== now.source.columns || before.source.name !== now.source.name) return false;
  const arePlain = Object.keys(before).length + Object.keys(now).length === 4;
  return arePlain || isDeepStrictEqual({ ...before, source: undefined }, { ...now, source: undefined });
}

/** A field that is added to the context is compared if it is a plain value, and otherwise keeps plans from being kept. */
function watch(context: BindContext, open: OpenValues, readings: Readings): BindContext {
  const table: BindContext['table'] = async (...request) => {
    const found = await context.table(...request);
    readings.areRepeatable &&= found.kind !== 'listing';
    readings.tables.push({ request, found });
    return found;
  };
  const own = { table, openValues: open, parameters: open.parameters };
  const get = (_: BindContext, name: keyof BindContext): unknown => {
    if (Object.hasOwn(own, name)) return own[name as keyof typeof own];
    const value = context[name];
    if (MEANINGLESS.has(name)) return value;
    readings.areRepeatable &&= name !== 'nowMs' && Object(value) !== value;
    if (!readings.fields.some(([known]) => known === name)) readings.fields.push([name, value]);
    return value;
  };
  return new Proxy(context, { get });
}

function reuse(kept: KeptPlan, context: BindContext, options: readonly unknown[]): Soon<QueryPlan | undefined> {
  if (!kept.options.every((option, at) => option === options[at])) return undefined;
  if (!kept.fields.every(([name, value]) => context[name] === value)) return undefined;
  const values = kept.open.valuesFor(context.parameters);
  if (!values) return undefined;
  const sources: (TableSource | undefined)[] = [];
  // They are looked up as binding would, so privileges are checked for each execution.
  const changed = findInOrder(kept.tables, ({ request, found }) =>
    after(context.table(...request), (now) => {
      sources.push(now.kind === 'stored' ? now.source : undefined);
      return isAlike(found, now) ? undefined : now;
    }),
  );
  const snapshotAt = (at: number): TableSource => sources[at] as TableSource;
  return after(changed, (table) => (table ? undefined : kept.plan.for(values, kept.snapshotPlaces.map(snapshotAt))));
}

/** The plans of queries whose shape recurs. Each gives just the rows that a fresh one would. */
export class KeptPlans {
  readonly #plans = new WeakMap<Query, KeptPlan[]>();
  /** Those of users with policies, by account, so that many tenants do not push each other's out. */
  readonly #ownPlans = new WeakMap<Query, Map<string, KeptPlan[]>>();
  readonly #dropQueries: () => void;
  /** With those of queries that have gone since it last forgot. */
  #bytes = 0;

  /** `dropQueries` lets go of all that it has welcomed. */
  constructor(dropQueries: () => void) {
    this.#dropQueries = dropQueries;
  }

  forget(): void {
    this.#bytes = 0;
    this.#dropQueries();
  }

  /** If it is a query, its plans are kept for as long as it is. */
  welcome(statement: { kind: string; query?: Query }): void {
    if (statement.kind === 'select' && statement.query) this.#plans.set(statement.query, []);
  }

  /** `options` are the plain values that `makePlan` depends on, besides the context that it is given. */
  plan(
    query: Query,
    context: BindContext,
    options: readonly unknown[],
    makePlan: (context: BindContext) => Promise<QueryPlan>,
  ): Soon<QueryPlan> {
    const plans = this.#ownPlans.get(query)?.get(context.currentUser) ?? this.#plans.get(query);
    if (!plans || !context.parameters.every(isShort)) return makePlan(context);
    return after(
      findInOrder(plans, (kept) => reuse(kept, context, options)),
      (reused) => reused ?? this.#planAndKeep(query, context, options, makePlan),
    );
  }

  async #planAndKeep(
    query: Query,
    context: BindContext,
    options: readonly unknown[],
    makePlan: (context: BindContext) => Promise<QueryPlan>,
  ): Promise<QueryPlan> {
    const open = new OpenValues(context.parameters);
    const readings: Readings = { fields: [], tables: [], areRepeatable: true };
    const plan = new ReusablePlan(await makePlan(watch(context, open, readings)));
    const snapshotPlaces = plan.snapshots.map((snapshot) =>
      readings.tables.findIndex(({ found }) => found.kind === 'stored' && found.source === snapshot),
    );
    const bytes = readings.areRepeatable && !snapshotPlaces.includes(-1) ? plan.measure() : Number.POSITIVE_INFINITY;
    const byAccount = this.#ownPlans.get(query);
    const own = byAccount?.get(context.currentUser);
    const isOwn = own !== undefined || readings.tables.some(({ found }) => 'guard' in found);
    const others = (isOwn ? own : this.#plans.get(query)) ?? [];
    if (bytes <= MAX_PLAN_BYTES) {
      const kept = { ...readings, options, open, plan, bytes, snapshotPlaces };
      const plans = [kept, ...others].slice(0, PLANS_PER_QUERY);
      if (isOwn) this.#ownPlans.set(query, (byAccount ?? new Map()).set(context.currentUser, plans));
      else this.#plans.set(query, plans);
      this.#bytes += bytes - (others[PLANS_PER_QUERY - 1]?.bytes ?? 0);
      if (this.#bytes > MAX_TOTAL_BYTES) this.forget();
    } else if (others.length === 0 && !isOwn) {
      this.#plans.delete(query);
    }
    return plan.first(open.samples);
  }
}
