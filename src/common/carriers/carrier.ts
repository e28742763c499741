/** A carrier's own side. It serves and collects parcels by gRPC, on connections that no event loop sees. */
import { Socket } from 'node:net';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { LRUCache } from 'lru-cache';
import { Fragment, type FragmentReply, FragmentStats } from '../../generated/fragment.ts';
import { IdMap } from '../id-map.ts';
import { createLogger } from '../log.ts';
import { RpcClient } from '../rpc/client.ts';
import { serveFragments } from '../rpc/fragment-service.ts';
import { type ReplyStream, RpcServer } from '../rpc/server.ts';
import { Stop, unlessAborted } from '../stop.ts';
import { received, ThreadCalls } from '../thread-calls.ts';
import { becomeTransferThread } from '../transfer-thread.ts';
import { loop } from '../workload/fair-loop.ts';
import { Party } from '../workload/fair-queue.ts';
import type { CarrierMethods, CarrierSettings, LoopMethods, Payer, Task, Trip, TripStart } from './contract.ts';

/** The group whose piece passes next is charged for this long, which comes out fair. */
const CHARGE_EVERY_MS = 25;
const REMEMBERED_GROUPS = 4096;

type AnyTask = Task<never, never, never, unknown>;

class Carrier {
  readonly #tasks: Map<string, AnyTask>;
  readonly #owner: ThreadCalls<LoopMethods>;
  readonly #rpc: RpcClient;
  readonly #trips = new IdMap<Stop>();
  readonly #collectors = new IdMap<ReplyStream<FragmentReply>>();
  readonly #parties = new LRUCache<string, Party>({ max: REMEMBERED_GROUPS });
  /** Any lower, and Linux leaves two carriers on one core while another idles. */
  readonly #takeCpuMicros = becomeTransferThread('computing');
  #lastCollector = 0;
  #nextChargeMs: number;

  constructor(tasks: readonly AnyTask[], { clusterToken, tls: cloned, logName, logLevel, isCharged }: CarrierSettings) {
    this.#nextChargeMs = isCharged ? 0 : Number.POSITIVE_INFINITY;
    const log = createLogger(logName, logLevel);
    const tls = cloned && {
      cert: Buffer.from(cloned.cert),
      key: Buffer.from(cloned.key),
      ca: cloned.ca && Buffer.from(cloned.ca),
    };
    process.on('unhandledRejection', (err) => log.error({ err }, 'unhandled rejection'));
    this.#tasks = new Map(tasks.map((task) => [task.name, task]));
    this.#rpc = new RpcClient(clusterToken, tls, 'carriers');
    const server = new RpcServer(clusterToken, log);
    serveFragments(server, ({ ticket }, replies) => this.#serve(ticket, replies));
    const takeTunnel = server.tunnelEnd(tls);
    this.#owner = new ThreadCalls(parentPort as MessagePort, {
      accept: (fd) => takeTunnel(new Socket({ fd })),
      run: (start, order) => this.#run(start, order),
      cancel: (id, reason) => this.#trips.get(id)?.abort(received(reason)),
      close: () => server.close(),
    } satisfies CarrierMethods);
  }

  async #serve(ticket: string, replies: ReplyStream<FragmentReply>): Promise<void> {
    const collector = ++this.#lastCollector;
    this.#collectors.add(collector, replies);
    try {
      await this.#owner.call('claim', ticket, collector);
      await replies.send({ stats: FragmentStats.create() });
    } finally {
      this.#collectors.delete(collector);
    }
  }

  async #run(start: TripStart, order: unknown): Promise<unknown> {
    const { id, task, collector = 0, group } = start;
    const stop = new Stop();
    const { signal } = stop;
    const replies = this.#collectors.get(collector);
    const followCollector = (): void => stop.abort(replies?.signal.reason);
    if (replies?.signal.aborted) followCollector();
    replies?.signal.addEventListener('abort', followCollector);
    const trip: Trip<never, never> = {
      signal,
      abort: stop.abort,
      ask: (question) => this.#owner.call('answer', id, question) as Promise<never>,
      collect: async ({ address, ticket }, take) => {
        const call = this.#rpc.runFragment(address, Fragment.create({ workloadGroup: group, ticket }), [signal]);
        const read = async (): Promise<void> => {
          for await (const { rows } of call) {
            await this.#turn(start);
            if (rows && !signal.aborted) await take(rows);
          }
        };
        await unlessAborted(read(), signal);
        signal.throwIfAborted();
      },
      send: async (rows) => {
        await unlessAborted((replies as ReplyStream<FragmentReply>).send({ rows }), signal);
        await this.#turn(start);
        signal.throwIfAborted();
      },
    };
    this.#trips.add(id, stop);
    try {
      return await (this.#tasks.get(task) as AnyTask)(order as never, trip);
    } finally {
      this.#trips.delete(id);
    }
  }

  #turn({ group, standing }: Payer): Promise<void> | undefined {
    if (performance.now() >= this.#nextChargeMs) {
      this.#nextChargeMs = performance.now() + CHARGE_EVERY_MS;
      void this.#owner.call('chargeCpu', group, this.#takeCpuMicros());
    }
    const party = this.#parties.get(group) ?? new Party(standing);
    party.standing = standing;
    this.#parties.set(group, party);
    return loop.turn(party);
  }
}

/** For the thread that `Carriers` starts. */
export function becomeCarrier(tasks: readonly AnyTask[]): void {
  new Carrier(tasks, workerData);
}
