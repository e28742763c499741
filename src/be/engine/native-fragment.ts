import { addon, type Handle } from '../../common/addon.ts';
import type { BulkheadError } from '../../common/errors.ts';
import { IdMap } from '../../common/id-map.ts';
import { onceIfKept } from '../../common/rpc/kept-parts.ts';
import type { Fragment, OperatorStats, Rows } from '../../generated/fragment.ts';
import type { Literal } from '../../generated/plan.ts';
import type { TableColumn, TableInput } from '../../generated/table.ts';
import { type QueryLimits, type Scheduler, sameLimits } from './scheduler.ts';

export type FragmentHandle = Handle<'fragment'> & number;
export type FragmentLoan = Handle<'fragment loan'>;

export interface FragmentUsage {
  cpuMicros: number;
  peakMemoryBytes: number;
  scannedRows: number;
  spilledBytes: number;
  /** The limit that has ended it, such as `group_memory`. Empty for none. */
  limitHit: string;
  operators?: OperatorStats[];
}

export interface FragmentEnd extends FragmentUsage {
  error?: BulkheadError;
  /** These follow all the rows that came as events, and need no acknowledgement. */
  lastRows: Rows[];
}

export type FragmentEvent =
  | { kind: 'rows'; rows: Rows }
  | { kind: 'parcel' }
  | { kind: 'drained' }
  | { kind: 'room'; exchange: number }
  | ({ kind: 'done' } & FragmentEnd);

type Plan = Pick<Fragment, 'nodes' | 'resultTypes'>;

export interface FragmentResources {
  scheduler: Scheduler;
  limits: QueryLimits;
  load: Handle<'load'> | undefined;
  scans: Handle<string>;
}

/** What the runs of a kept plan have in common. native/binding/running_fragment.cc reads it. */
interface Setup extends Pick<Fragment, 'workloadGroup' | 'exchanges' | 'output' | 'profile' | 'offersParcel'> {
  listener: Handle<'fragment listener'>;
  limits: QueryLimits;
  plan: Plan | Handle<'plan'>;
  columns: TableColumn[][];
}

interface KeptPlan {
  handle: Handle<'plan'>;
  /** That of its last run, which the engine keeps once it has come twice. */
  setup?: Setup;
  keptSetup?: Handle<'setup'>;
}

export interface FragmentFunctions {
  createFragmentListener(listen: typeof dispatch): Handle<'fragment listener'>;
  /** These two read a part once for many fragments. */
  keepPlan(plan: Plan): Handle<'plan'>;
  keepSetup(setup: Setup): Handle<'setup'>;
  startFragment(
    setup: Setup | Handle<'setup'>,
    scheduler: Scheduler,
    scans: FragmentResources['scans'],
    load: FragmentResources['load'],
    sharedWith: QueryLimits['sharedWith'],
    firstSequenceId: number,
    parameters: Literal[],
    tableRows: number[],
  ): FragmentHandle;
  /** A carrier borrows it once, and closes the handle that it gets. */
  lendFragment(fragment: FragmentHandle): FragmentLoan;
  borrowFragment(loan: FragmentLoan): FragmentHandle;
  tapRows(fragment: FragmentHandle, listener: Handle<'fragment listener'>): void;
  /** Once for each `rows` event, when those rows have left the process. The fragment pauses without it. */
  acknowledgeRows(fragment: FragmentHandle): void;
  /** False asks for no more until a `room` event. */
  pushRows(fragment: FragmentHandle, exchange: number, rows: Rows): boolean;
  isExchangeFull(fragment: FragmentHandle, exchange: number): boolean;
  endExchange(fragment: FragmentHandle, exchange: number): void;
  cancelFragment(fragment: FragmentHandle, reason: BulkheadError): void;
  fragmentUsage(fragment: FragmentHandle): FragmentUsage;
  /** From now on, the process gets SIGUSR2 when a query's thread crashes, and lives for one more second. */
  reportCrashes(): void;
  fragmentCrashed(fragment: FragmentHandle): boolean;
  /** Frees what it still holds. Call it after `done`. */
  closeFragment(fragment: FragmentHandle): void;
}

export const fragmentFunctions = (): FragmentFunctions => addon();

export function countRows({ objects }: TableInput): number {
  let rows = 0;
  for (const { rowCounts } of objects) rows = rowCounts.reduce((sum, count) => sum + count, rows);
  return rows;
}

const keptPlan = onceIfKept(
  (_: Plan['nodes'], plan: Plan): KeptPlan => ({ handle: fragmentFunctions().keepPlan(plan) }),
);

/** All fragments share one way to the event loop, so those that end together wake it once. */
let listener: Handle<'fragment listener'> | undefined;
const listeners = new IdMap<(event: FragmentEvent) => void>();

/** A fragment's end comes mostly as arguments: its usage, and then the three fields of each of its last `Rows`. */
function dispatch(
  id: number,
  event: FragmentEvent | Partial<FragmentEnd> | undefined,
  cpuMicros = 0,
  peakMemoryBytes = 0,
  scannedRows = 0,
  spilledBytes = 0,
  ...fields: (Buffer | string | number)[]
): void {
  const listen = listeners.get(id);
  if (event && 'kind' in event) {
    listen?.(event);
    return;
  }
  listeners.delete(id);
  const lastRows: Rows[] = [];
  for (let at = 0; at < fields.length; at += 3) {
    const bytes = fields[at] as Buffer | string;
    const data = typeof bytes === 'string' ? Buffer.from(bytes, 'latin1') : bytes;
    lastRows.push({ data, rowCount: fields[at + 1] as number, nextSequenceId: fields[at + 2] as number });
  }
  const { error, operators, limitHit = '' } = event ?? {};
  listen?.({
    kind: 'done',
    cpuMicros,
    peakMemoryBytes,
    scannedRows,
    spilledBytes,
    limitHit,
    error,
    operators,
    lastRows,
  });
}

const ownListener = (): Handle<'fragment listener'> =>
  (listener ??= fragmentFunctions().createFragmentListener(dispatch));

function fits(setup: Setup, fragment: Fragment, limits: QueryLimits): boolean {
  const { workloadGroup, output, profile, exchanges, tables } = fragment;
  return (
    setup.workloadGroup === workloadGroup &&
    setup.output === output &&
    setup.profile === profile &&
    setup.offersParcel === fragment.offersParcel &&
    exchanges.length === 0 &&
    sameLimits(setup.limits, limits) &&
    setup.columns.length === tables.length &&
    tables.every(({ columns }, at) => columns === setup.columns[at])
  );
}

function setupOf(fragment: Fragment, limits: QueryLimits): Setup | Handle<'setup'> {
  const kept = keptPlan(fragment.nodes, fragment);
  if (kept?.setup && fits(kept.setup, fragment, limits)) {
    kept.keptSetup ??= fragmentFunctions().keepSetup(kept.setup);
    return kept.keptSetup;
  }
  const { workloadGroup, exchanges, output, profile, offersParcel } = fragment;
  const columns = fragment.tables.map((table) => table.columns);
  const setup = {
    listener: ownListener(),
    workloadGroup,
    limits,
    plan: kept?.handle ?? fragment,
    columns,
    exchanges,
    output,
    profile,
    offersParcel,
  };
  if (kept && exchanges.length === 0) [kept.setup, kept.keptSetup] = [setup, undefined];
  return setup;
}

/** `listen` hears nothing after `done`. */
export function startFragment(
  fragment: Fragment,
  { scheduler, limits, load, scans }: FragmentResources,
  listen: (event: FragmentEvent) => void,
): FragmentHandle {
  const handle = fragmentFunctions().startFragment(
    setupOf(fragment, limits),
    scheduler,
    scans,
    load,
    limits.sharedWith,
    fragment.firstSequenceId,
    fragment.parameters,
    fragment.tables.map(countRows),
  );
  listeners.add(handle, listen);
  return handle;
}

/** On a carrier: `listen` hears of the rows that follow a `parcel` event, and then `drained`, unless the fragment fails. */
export function tapRows(fragment: FragmentHandle, listen: (event: FragmentEvent) => void): void {
  listeners.add(fragment, listen);
  fragmentFunctions().tapRows(fragment, ownListener());
}

export function stopListening(fragment: FragmentHandle): void {
  listeners.delete(fragment);
}
