import type { Counter, Registry } from 'prom-client';
import type { Payer } from '../../../common/carriers/contract.ts';
import type { ComputeGroup } from '../../../common/cluster-view.ts';
import { BulkheadError, type ErrorCode, invalid } from '../../../common/errors.ts';
import { counter, exportReading, QuickCounter, type Series } from '../../../common/metrics.ts';
import { after, type Soon } from '../../../common/soon.ts';
import { loop } from '../../../common/workload/fair-loop.ts';
import { Party } from '../../../common/workload/fair-queue.ts';
import { BACKGROUND_GROUP } from '../../../common/workload/model.ts';
import type { Mirror } from '../../catalog/catalog.ts';
import { memoize } from '../../planner/memoize.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Execution } from '../session/execution.ts';
import type { Session } from '../session/session.ts';
import type { Placer } from '../workload/choose.ts';
import type { Placement, WorkloadGroup, WorkloadGroups } from '../workload/groups.ts';
import { Parties } from './parties.ts';
import { Queue, type Release } from './queue.ts';
import type { Patience } from './reader-watch.ts';
import { RecentStatements, type Throughput } from './recent-statements.ts';
import { TermBudget } from './term-budget.ts';

export const GROUP_LABELS = ['compute_group', 'workload_group'] as const;

type Labels = Record<(typeof GROUP_LABELS)[number], string>;

const LIMITS: Partial<Record<ErrorCode, string>> = { QUEUE_FULL: 'queue_size', QUEUE_TIMEOUT: 'queue_timeout' };

/** A tenant's group has the same id in every compute group. */
const keysOf = memoize((computeGroup: ComputeGroup) =>
  memoize((group: WorkloadGroup) => `${computeGroup.id}/${group.id}`),
);
const keyOf = (computeGroup: ComputeGroup, group: WorkloadGroup): string => keysOf(computeGroup)(group);

export const labelsOf = ({ computeGroup, group }: Placement): Labels => ({
  compute_group: computeGroup.name,
  workload_group: group.name,
});

export interface Slot {
  workloadGroup: string;
  release: Release;
}

interface GroupState {
  placement: Placement;
  queue: Queue;
  recent: RecentStatements;
  party: Party;
}

/** This FE's queues, one for each workload group. */
export class Admission {
  readonly terms = new TermBudget();
  readonly #parties: Parties;
  readonly #placer: Pick<Placer, 'place'>;
  readonly #groups: Mirror<WorkloadGroups>;
  readonly #queues = new Map<string, GroupState>();
  readonly #admitted: QuickCounter<GroupState>;
  readonly #waitSeconds: Counter<keyof Labels>;
  readonly #limitHits: Counter<keyof Labels | 'limit'>;

  constructor(
    groups: Mirror<WorkloadGroups>,
    cluster: Pick<Cluster, 'groups'>,
    placer: Pick<Placer, 'place' | 'guess'>,
    registry: Registry,
  ) {
    this.#placer = placer;
    this.#groups = groups;
    this.#parties = new Parties(groups, placer, (placement) => this.#stateOf(placement).party);
    groups.onChange(() => this.#followChanges());
    const count = (name: string, help: string, ...labels: string[]): Counter =>
      counter(registry, `bulkhead_fe_workload_${name}_total`, help, [...GROUP_LABELS, ...labels]);
    const admitted = ['bulkhead_fe_workload_admitted_total', 'Statements that got a slot'] as const;
    this.#admitted = new QuickCounter(registry, ...admitted, GROUP_LABELS, ({ placement }) => labelsOf(placement));
    this.#waitSeconds = count('queue_wait_seconds', 'Time that statements waited for a slot');
    const turnedAway = 'Statements that the queue turned away, by queue_size or queue_timeout';
    this.#limitHits = count('limit_hits', turnedAway, 'limit');
    const report = (name: string, help: string, read: (state: GroupState) => number): void =>
      exportReading(registry, `bulkhead_fe_workload_${name}`, help, GROUP_LABELS, () =>
        [...this.#queues.values()].flatMap((state): Series[] => {
          // It may have been renamed or dropped since the queue was made.
          const computeGroup = cluster.groups.find(({ id }) => id === state.placement.computeGroup.id);
          return computeGroup ? [[labelsOf({ ...state.placement, computeGroup }), read(state)]] : [];
        }),
      );
    for (const state of ['running', 'waiting'] as const) {
      report(`${state}_queries`, `Statements that are ${state}`, ({ queue }) => queue[state]);
    }
    report('loop_seconds_total', "Time of the group's turns on the event loop", ({ party }) => party.loopMs / 1000);
    const threads = "Time of the group's jobs on the threads that parse long statements and answer queries with no BE";
    report('thread_seconds_total', threads, ({ party }) => party.threadMs / 1000);
  }

  countsOf(computeGroup: ComputeGroup, group: WorkloadGroup): Pick<Queue, 'running' | 'waiting'> {
    return this.#queues.get(keyOf(computeGroup, group))?.queue ?? { running: 0, waiting: 0 };
  }

  /** Undefined if no statement of the group has ended lately. */
  throughputOf(computeGroup: ComputeGroup, group: WorkloadGroup): Throughput | undefined {
    return this.#queues.get(keyOf(computeGroup, group))?.recent.summary(performance.now());
  }

  noteEnd({ computeGroup, group }: Placement, durationMs: number, hasFailed: boolean): void {
    this.#queues.get(keyOf(computeGroup, group))?.recent.add(performance.now(), durationMs, hasFailed);
  }

  /** Before a step of a session's work on the event loop. Undefined means that the step may run at once. */
  turnOf(session: Session): Promise<void> | undefined {
    return loop.turn(this.#parties.of(session));
  }

  /** The same, between two steps of a statement's bulk work. */
  async giveWay(execution: Execution): Promise<void> {
    await this.turnOf(execution.session);
  }

  payerOf({ session, activity }: Execution): Payer {
    return { group: activity.placement?.group.name ?? BACKGROUND_GROUP, standing: this.#parties.of(session).standing };
  }

  /** Waits for the statement's slot, unless it has one. It is freed, at the latest, when the statement's work has stopped. */
  takeSlot(execution: Execution): Soon<Slot> {
    const { activity } = execution;
    if (activity.isPlacedEarly) return this.#placeAgain(execution).then(() => this.takeSlot(execution));
    const placement = this.#placementOf(execution);
    activity.slot ??= this.#admit(placement, execution);
    return after(activity.slot, (release) => ({ workloadGroup: placement.group.name, release }));
  }

  /** For work that precedes binding, which may yet find tables that a classifier places elsewhere. */
  async takeSlotEarly(execution: Execution): Promise<Slot> {
    const { activity } = execution;
    const isEarly = activity.isPlacedEarly || !activity.placement;
    const slot = await this.takeSlot(execution);
    activity.isPlacedEarly = isEarly;
    return slot;
  }

  /** For a query that holds `slot` while it gives rows to a client. */
  patienceFor(execution: Execution, slot: Slot): Patience {
    const { activity, variables, signal } = execution;
    const giveUp = (): void => {
      if (!signal.aborted) slot.release();
    };
    const takeBack = async (): Promise<void> => {
      const { computeGroup, group } = this.#placementOf(execution);
      // The queries of a dropped group finish without one.
      const queue = this.#queues.get(keyOf(computeGroup, group))?.queue;
      const release = await queue?.reenter(signal).catch(() => signal.throwIfAborted());
      if (!release) return;
      slot.release = release;
      activity.slot = release;
      if (signal.aborted) release();
      signal.addEventListener('abort', () => activity.afterWork(release));
    };
    return { patienceMs: variables.get('stalled_client_slot_ms'), giveUp, takeBack };
  }

  async #placeAgain(execution: Execution): Promise<void> {
    const { activity } = execution;
    const earlier = activity.placement;
    activity.isPlacedEarly = false;
    activity.placement = this.#placer.place(execution);
    if (activity.placement.group.id === earlier?.group.id) return;
    (await activity.slot)?.();
    activity.slot = undefined;
  }

  #placementOf(execution: Execution): Placement {
    execution.activity.placement ??= this.#placer.place(execution);
    return execution.activity.placement;
  }

  #admit(placement: Placement, execution: Execution): Soon<Release> {
    const { session, activity, signal } = execution;
    const state = this.#stateOf(placement);
    this.#parties.notePlaced(session, state.party);
    signal.throwIfAborted();
    return after(state.queue.enterAtOnce() ?? this.#waitIn(state.queue, placement, execution), (release) => {
      if (signal.aborted) release();
      signal.addEventListener('abort', () => activity.afterWork(release));
      this.#admitted.add(state, 1);
      activity.endPassage?.();
      activity.endPassage = loop.begin(state.party);
      return release;
    });
  }

  async #waitIn(queue: Queue, placement: Placement, { activity, signal }: Execution): Promise<Release> {
    const labels = labelsOf(placement);
    try {
      return await queue.enter(signal, () => {
        activity.queuedAtMs = Date.now();
        activity.dequeuedAtMs = undefined;
      });
    } catch (error) {
      const limit = error instanceof BulkheadError && LIMITS[error.code];
      if (limit) this.#limitHits.inc({ ...labels, limit });
      throw error;
    } finally {
      if (activity.isWaiting) {
        activity.dequeuedAtMs = Date.now();
        this.#waitSeconds.inc(labels, Math.max(0, activity.queueMs) / 1000);
      }
    }
  }

  #stateOf(placement: Placement): GroupState {
    const { computeGroup, group } = placement;
    const key = keyOf(computeGroup, group);
    const known = this.#queues.get(key);
    // Its compute group may have been renamed.
    if (known) return Object.assign(known, { placement });
    const { limits } = this.#groups.current.require(computeGroup, group.name);
    const queue = new Queue(group.name, limits);
    const state = { placement, queue, recent: new RecentStatements(), party: new Party(limits) };
    this.#queues.set(key, state);
    return state;
  }

  #followChanges(): void {
    for (const [key, { placement, queue, party }] of this.#queues) {
      const { id, name } = placement.group;
      const group = this.#groups.current.find(placement.computeGroup, name);
      if (group?.id === id) {
        queue.configure(group.limits);
        party.standing = group.limits;
        continue;
      }
      queue.refuseWaiters(invalid(`Workload group '${name}' was dropped while the query waited`));
      this.#queues.delete(key);
    }
  }
}
