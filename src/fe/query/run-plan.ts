import { setTimeout as sleep } from 'node:timers/promises';
import type { MethodDefinition } from '@grpc/grpc-js';
import type { Payer } from '../../common/carriers/contract.ts';
import type { LiveBackend } from '../../common/cluster-view.ts';
import { BulkheadError } from '../../common/errors.ts';
import { counter } from '../../common/metrics.ts';
import type { FragmentCall } from '../../common/rpc/fragment-stream.ts';
import { PeerUnavailableError } from '../../common/rpc/wire.ts';
import type { Soon } from '../../common/soon.ts';
import { Stop } from '../../common/stop.ts';
import { BACKGROUND_GROUP } from '../../common/workload/model.ts';
import { BackendService } from '../../generated/backend.ts';
import type { Fragment, FragmentReply } from '../../generated/fragment.ts';
import { ExternalFilesService, type InspectReply } from '../../generated/load.ts';
import type { ExternalStore, Parcel } from '../../generated/table.ts';
import { type FragmentHeader, rootFragment } from '../planner/fragments.ts';
import { type PlacedQuery, pinnedAddress, place, soleBackend } from '../planner/placement/place.ts';
import type { QueryPlan } from '../planner/plan.ts';
import { ReusedPlan } from '../planner/reuse.ts';
import type { Admission, Slot } from '../state/admission/admission.ts';
import { type Patience, ReaderWatch } from '../state/admission/reader-watch.ts';
import { callSignal } from '../state/cluster/call-signal.ts';
import type { Execution } from '../state/session/execution.ts';
import type { Shared } from '../state/shared.ts';
import { Failover, type FailoverUses } from './failover.ts';
import { sessionMemoryLimit, spillMode } from './memory-options.ts';

/** What the root fragment does with its rows: encodes them for a client, or writes them to a table or to files. */
export type Delivery = Partial<
  Pick<Fragment, 'output' | 'firstSequenceId' | 'sink' | 'fileSink' | 'workloadGroup' | 'profile'>
>;

/** Has a carrier pass the rest of a result to the client. It settles soon after the signal is aborted. */
export type Relay = (rest: { parcel: Parcel; payer: Payer; patience: Patience; signal: AbortSignal }) => Promise<void>;

export interface RunOptions {
  /** Sees each placement. */
  onPlaced?: (placed: PlacedQuery) => void;
  /** Without it, all rows come as replies. */
  relay?: Relay;
}

interface Relaying {
  ended: Promise<void>;
  /** Resolves once no more rows will be written. */
  stop(): Promise<void>;
}

const NO_OPTIONS: RunOptions = {};
const FAILED = new BulkheadError('CANCELLED', 'The query has failed');
const AWAIT_STOP_MS = 200;
/** Of auto_profile_threshold_ms. */
const QUICK_SHARE = 0.05;

/** The root's fragment, and the BEs that take part, the root's first. */
function assign(
  plan: QueryPlan,
  live: readonly LiveBackend[],
  header: FragmentHeader,
  { fileSink }: Delivery,
  onPlaced?: (placed: PlacedQuery) => void,
): { fragment: Fragment; backends: [LiveBackend, ...LiveBackend[]]; placed?: PlacedQuery } {
  if (plan instanceof ReusedPlan && !onPlaced) {
    const backend = soleBackend(plan, live);
    if (backend) return { fragment: plan.wholeFragment(header, backend), backends: [backend] };
  }
  const placed = place(plan, live);
  onPlaced?.(placed);
  const others = placed.others.map((share) => share.backend);
  return { fragment: rootFragment(placed, header, fileSink), backends: [placed.own.backend, ...others], placed };
}

/** Nobody knows that a query is slow until it is. Only one that was far from it the last time goes unmeasured. */
function profileFor(plan: QueryPlan, { variables }: Execution, delivery: Delivery): Fragment['profile'] {
  if (delivery.profile) return delivery.profile;
  const thresholdMs = variables.get('auto_profile_threshold_ms');
  if (thresholdMs < 0 || delivery.workloadGroup === BACKGROUND_GROUP) return 'UNMEASURED';
  const isQuick = plan instanceof ReusedPlan && plan.likelyCpuMicros < 1000 * thresholdMs * QUICK_SHARE;
  return isQuick ? 'UNMEASURED' : 'SAMPLED';
}

function headerOf(
  execution: Execution,
  frontendAddress: string,
  workloadGroup: string,
  profile: Fragment['profile'],
): FragmentHeader {
  const isBackground = workloadGroup === BACKGROUND_GROUP;
  return {
    queryId: execution.queryId,
    workloadGroup,
    frontendAddress,
    disableFileCache: execution.variables.get('disable_file_cache'),
    memoryLimitBytes: isBackground ? 0 : sessionMemoryLimit(execution),
    spill: isBackground ? 'AS_NEEDED' : spillMode(execution),
    profile,
  };
}

/** Files outside the cluster, or the body of a Stream Load at the BE that holds it. */
export interface ExternalFiles {
  name: string;
  store: ExternalStore;
  patterns: string[];
  holder?: LiveBackend;
}

type Charged = { workloadGroup: string; memoryLimitBytes: number };

type Uses = Pick<Shared, 'rpc' | 'cluster' | 'log' | 'registry' | 'frontendAddress'> & {
  admission: Admission;
};

/** Sends a statement's work to the BEs. */
export class Dispatcher {
  readonly #uses: Uses;
  readonly #failing: FailoverUses;

  constructor(uses: Uses) {
    this.#uses = uses;
    const help = 'Statements that were started again because a BE was lost or stopping';
    const retries = counter(uses.registry, 'bulkhead_fe_statement_retries_total', help);
    this.#failing = { cluster: uses.cluster, log: uses.log, quarantine: new Map(), retries };
  }

  /**
   * Runs a plan in the session's compute group once its workload group has a slot for it, and gives the root fragment's
   * replies to `take`, at its pace. It is placed again if a BE is lost before any reply has been given, or at any time
   * in an export, whose drafts can be thrown away.
   */
  async runPlan(
    plan: QueryPlan,
    execution: Execution,
    delivery: Delivery,
    take: (reply: FragmentReply) => Soon<void>,
    { onPlaced, relay }: RunOptions = NO_OPTIONS,
  ): Promise<void> {
    const { rpc, admission } = this.#uses;
    const { activity, signal } = execution;
    const failover = new Failover(this.#failing, execution);
    const admitted = delivery.workloadGroup ? undefined : admission.takeSlot(execution);
    const slot = admitted instanceof Promise ? await admitted : admitted;
    const header = headerOf(
      execution,
      this.#uses.frontendAddress,
      slot?.workloadGroup ?? (delivery.workloadGroup as string),
      profileFor(plan, execution, delivery),
    );
    for (;;) {
      const { fragment, backends, placed } = assign(
        plan,
        failover.backends(pinnedAddress(plan)),
        header,
        delivery,
        onPlaced,
      );
      Object.assign(fragment, delivery);
      fragment.offersParcel = relay !== undefined && slot !== undefined;
      if (header.profile !== 'UNMEASURED') {
        activity.profiled ??= [];
        activity.profiled.push({
          run: fragment,
          roots: () => (placed ? [placed.root, ...placed.senders] : [plan.root]),
        });
      }
      for (const { address } of backends) activity.backends.add(address);
      let stopped: Promise<unknown> | undefined;
      activity.stopWork = () => (stopped ??= this.#stop(execution.queryId, backends));
      // The first batch waits for the next reply, so a result of one batch is either whole or can be retried.
      let held: FragmentReply | undefined;
      let hasReplied = false;
      let loss: PeerUnavailableError | undefined;
      let reader: ReaderWatch | undefined;
      let call: FragmentCall | undefined;
      let relaying: Relaying | undefined;
      try {
        // It also ends when any BE that takes part stops answering heartbeats.
        const ends = [signal, ...backends.map(({ lost }) => lost)];
        call = rpc.runFragment(backends[0].address, fragment, ends);
        for (let step = await call.next(); !step.done; step = await call.next()) {
          const reply = step.value;
          const usage = reply.stats ?? reply.spent;
          if (usage) activity.runs.set(fragment, usage);
          if (reply.spent) continue;
          if (usage && plan instanceof ReusedPlan) plan.noteUsage(usage);
          if (reply.rows && !reply.stats && !held && !hasReplied) {
            held = reply;
            continue;
          }
          if (reply.ticket) {
            const parcel = { address: backends[0].address, ticket: reply.ticket };
            relaying = this.#relay(relay as Relay, parcel, execution, slot as Slot, call);
            continue;
          }
          if (relaying) await relaying.ended;
          // A load may have more plans to run, so it keeps its slot to its end. A query's does not wait for its reader.
          if (reply.stats && slot && activity.queryType === 'select') {
            activity.slot = undefined;
            slot.release();
          }
          const isMidway = slot && reply.rows && !reply.stats;
          if (isMidway) {
            reader ??= new ReaderWatch(admission.patienceFor(execution, slot));
            reader.wait();
          }
          if (held && !hasReplied) await take(held);
          hasReplied = true;
          const taking = take(reply);
          if (taking) await taking;
          if (reply.stats) break;
          if (isMidway) await reader?.resume().then(() => admission.giveWay(execution));
        }
      } catch (error) {
        if (error instanceof BulkheadError && error.code === 'CRASHED') failover.quarantine('it crashed a backend');
        if (!(error instanceof PeerUnavailableError)) throw error;
        loss = error;
      } finally {
        call?.cancel();
        activity.stopWork = undefined;
        reader?.stop();
        if (relaying) await relaying.stop();
        // So that the client's next statement finds the slot free.
        if (stopped) await Promise.race([stopped, sleep(AWAIT_STOP_MS)]);
      }
      if (!loss) return;
      await failover.recover(loss, backends, hasReplied && !delivery.fileSink);
    }
  }

  inspect({ store, patterns, holder }: ExternalFiles, execution: Execution): Promise<InspectReply> {
    return this.ask(ExternalFilesService.inspect, { store, patterns }, execution, holder);
  }

  /** Gives the workload group of work that planning needs, once the statement has a slot in it. */
  async admitEarly(execution: Execution): Promise<string> {
    return (await this.#uses.admission.takeSlotEarly(execution)).workloadGroup;
  }

  /** Between two steps of such work on the FE. */
  async giveWay(execution: Execution): Promise<void> {
    await this.#uses.admission.giveWay(execution);
    execution.signal.throwIfAborted();
  }

  /** Has a BE find something out for planning, since the FE itself never contacts a user's endpoint. */
  async ask<Request extends Charged, Reply>(
    method: MethodDefinition<Request, Reply>,
    question: NoInfer<Omit<Request, keyof Charged>>,
    execution: Execution,
    holder?: LiveBackend,
  ): Promise<Reply> {
    const workloadGroup = await this.admitEarly(execution);
    const request = { ...question, workloadGroup, memoryLimitBytes: sessionMemoryLimit(execution) } as Request;
    const reply = await this.callBackend(method, request, execution, { holder });
    await this.giveWay(execution);
    return reply;
  }

  /** Calls `holder`, or else any BE of the session's compute group, and another if that is lost. */
  async callBackend<Request, Reply>(
    method: MethodDefinition<Request, Reply>,
    request: Request,
    execution: Execution,
    { holder, signal = execution.signal }: { holder?: LiveBackend; signal?: AbortSignal },
  ): Promise<Reply> {
    const failover = new Failover(this.#failing, execution);
    for (;;) {
      const backends = failover.backends(holder?.address);
      const backend = holder ?? (backends[Math.floor(Math.random() * backends.length)] as LiveBackend);
      const call = callSignal(backend, signal);
      try {
        return await this.#uses.rpc.call(backend.address, method, request, call);
      } catch (error) {
        if (holder || !(error instanceof PeerUnavailableError)) throw error;
        await failover.recover(error, [backend], false);
      } finally {
        call.release();
      }
    }
  }

  /** It runs beside the call, whose news of what the query has used keeps coming. A failure of either ends both. */
  #relay(relay: Relay, parcel: Parcel, execution: Execution, slot: Slot, call: FragmentCall): Relaying {
    const { admission } = this.#uses;
    const { signal, abort } = new Stop();
    execution.signal.addEventListener('abort', () => abort(execution.signal.reason));
    const patience = admission.patienceFor(execution, slot);
    const ended = relay({ parcel, payer: admission.payerOf(execution), patience, signal });
    const settled = ended.catch((error: unknown) => call.cancel(error));
    const stop = (): Promise<void> => {
      abort(FAILED);
      return settled;
    };
    return { ended, stop };
  }

  /** Settles once each BE has no fragment of the query left, or is lost. */
  #stop(queryId: string, backends: LiveBackend[]): Promise<unknown> {
    return Promise.allSettled(
      backends.map(({ address, lost }) =>
        this.#uses.rpc.call(address, BackendService.cancelFragments, { queryId, reason: '' }, { signal: lost }),
      ),
    );
  }
}
