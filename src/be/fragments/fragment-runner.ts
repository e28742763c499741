import { EventEmitter, once } from 'node:events';
import type { Registry } from 'prom-client';
import type { Carriers } from '../../common/carriers/carriers.ts';
import { BulkheadError, toBulkheadError } from '../../common/errors.ts';
import { IdMap } from '../../common/id-map.ts';
import type { Logger } from '../../common/log.ts';
import type { RpcClient } from '../../common/rpc/client.ts';
import type { ReplyStream } from '../../common/rpc/server.ts';
import type { Exchange_Sender, Fragment, FragmentReply, FragmentStats } from '../../generated/fragment.ts';
import type { BlockCache } from '../cache/block-cache.ts';
import type { FragmentScans } from '../cache/fragment-scans.ts';
import type { ScanStats } from '../cache/scan-counters.ts';
import { type FragmentEnd, fragmentFunctions } from '../engine/native-fragment.ts';
import type { Loads } from '../load/loads.ts';
import type { LoadHandle } from '../load/native-load.ts';
import type { Workload } from '../workload/workload.ts';
import { checkSenders } from './check.ts';
import { FragmentRun } from './fragment-run.ts';
import { createFragmentMetrics, type FragmentMetrics } from './metrics.ts';
import type { RunSender } from './senders.ts';

export interface RunnerServices {
  workload: Workload;
  cache: BlockCache;
  loads: Loads;
  rpc: RpcClient;
  carriers: Carriers;
  metrics: Registry;
  log: Logger;
}

interface Running {
  run: FragmentRun;
  scans: FragmentScans;
  queryId: string;
  /** Fails its call at once, or that of the fragment here that it sends to. */
  fail(error: BulkheadError): void;
}

const SHUTTING_DOWN = new BulkheadError('UNAVAILABLE', 'The backend is shutting down');

const REPORT_USAGE_MS = 1000;

function statsOf(scans: ScanStats, end: FragmentEnd): FragmentStats {
  return {
    cpuMicros: end.cpuMicros,
    peakMemoryBytes: end.peakMemoryBytes,
    scannedRows: end.scannedRows,
    cacheBytes: scans.cacheBytes,
    storeBytes: scans.storeBytes,
    storeRequests: scans.storeRequests,
    spilledBytes: end.spilledBytes,
    peerBytes: scans.peerBytes,
    cacheHits: scans.cacheHits,
    cacheMisses: scans.cacheMisses,
    cacheEvictions: scans.cacheEvictions,
    cacheCorruptions: scans.cacheCorruptions,
    operators: end.operators ?? [],
  };
}

/** All the fragments that run on this BE. */
export class FragmentRunner {
  /** How others reach this BE, for the errors of its limits. */
  address = '';
  readonly #services: RunnerServices;
  readonly #metrics: FragmentMetrics;
  readonly #running = new IdMap<Running>();
  #lastId = 0;
  readonly #events = new EventEmitter();
  #draining = false;

  constructor(services: RunnerServices) {
    this.#services = services;
    this.#metrics = createFragmentMetrics(services.metrics, () => this.#running.size);
    setInterval(() => {
      for (const { run, scans } of this.#running.values()) run.reportUsage(scans);
    }, REPORT_USAGE_MS).unref();
    process.on('SIGUSR2', () => this.#reportCrash());
    fragmentFunctions().reportCrashes();
  }

  get runningCount(): number {
    return this.#running.size;
  }

  get draining(): boolean {
    return this.#draining;
  }

  /** Settles once the fragment has stopped working and its memory is free. */
  run(fragment: Fragment, replies: ReplyStream<FragmentReply>): Promise<void> {
    return new Promise((resolve, reject) => {
      // No other BE has the body of a Stream Load.
      if (this.#draining && !fragment.tables.some(({ external }) => external?.uploadId)) throw SHUTTING_DOWN;
      checkSenders(fragment);
      this.#runCounted(fragment, replies, reject).then(resolve, reject);
    });
  }

  /** Gives how many of the query's fragments were running here, once they have stopped. */
  async cancel(queryId: string, reason: BulkheadError): Promise<number> {
    const runs = this.#running.values().filter((running) => running.queryId === queryId);
    for (const { run } of runs) run.cancel(reason);
    await Promise.all(runs.map(({ run }) => run.ended));
    return runs.length;
  }

  /** Refuses new fragments and waits for the running ones, which it cancels after `graceMs`. */
  async drain(graceMs: number): Promise<void> {
    this.#draining = true;
    const timer = setTimeout(() => {
      for (const { run } of this.#running.values()) run.cancel(SHUTTING_DOWN);
    }, graceMs);
    if (this.#running.size > 0) await once(this.#events, 'idle');
    clearTimeout(timer);
  }

  /** Keeps the FE from taking the query to another BE. It waits for no thread, since the crashed one may hold any lock. */
  #reportCrash(): void {
    const queryId = this.#running.values().find(({ run }) => run.hasCrashed)?.queryId;
    if (queryId === undefined) return;
    this.#draining = true;
    this.#services.log.error({ queryId }, 'a query crashed the engine');
    const error = new BulkheadError('CRASHED', `The query crashed backend ${this.address}, which is a bug in Bulkhead`);
    for (const running of this.#running.values()) if (running.queryId === queryId) running.fail(error);
  }

  async #runCounted(fragment: Fragment, replies: ReplyStream<FragmentReply>, fail: Running['fail']): Promise<void> {
    const { queryId, workloadGroup } = fragment;
    const startMs = performance.now();
    const endPassage = this.#services.workload.beginPassage(workloadGroup);
    let outcome = 'OK';
    try {
      await this.#services.loads.during(fragment, replies, (own, load) => this.#execute(fragment, own, fail, load));
    } catch (error) {
      outcome = toBulkheadError(error).code;
      throw error;
    } finally {
      endPassage();
      const seconds = (performance.now() - startMs) / 1000;
      this.#metrics.seconds.observe(seconds);
      if (outcome === 'OK') this.#metrics.fragments.add(workloadGroup, 1);
      else this.#metrics.fragments.inc({ workload_group: workloadGroup, outcome });
      this.#services.log.debug({ queryId, workloadGroup, outcome, seconds }, 'fragment ended');
    }
  }

  async #execute(
    fragment: Fragment,
    replies: ReplyStream<FragmentReply>,
    fail: Running['fail'],
    load?: LoadHandle,
  ): Promise<void> {
    const { workload, cache, carriers } = this.#services;
    const { tables, workloadGroup, offeredDeletes } = fragment;
    const turn = workload.turnOf(workloadGroup);
    if (turn) await turn;
    replies.signal.throwIfAborted();
    const scans = cache.openScans({ tables, workloadGroup, offeredDeletes });
    let run: FragmentRun;
    try {
      const resources = {
        scheduler: workload.scheduler,
        limits: workload.limitsOf(fragment),
        load,
        scans: scans.handle,
      };
      // The engine makes more rows only as those sent are acknowledged.
      const send: typeof replies.send = (reply) =>
        reply.stats ? replies.send(reply) : replies.send(reply).then(() => workload.giveWay(workloadGroup));
      const paced = { signal: replies.signal, send };
      const runSender: RunSender = (sender, to) => this.#runSender(sender, to, fail);
      run = new FragmentRun(
        fragment,
        resources,
        { runSender, carriers, payer: () => workload.payerOf(workloadGroup) },
        paced,
      );
    } catch (error) {
      scans.close();
      throw error;
    }

    const cancel = (): void => run.cancel(toBulkheadError(replies.signal.reason));
    replies.signal.addEventListener('abort', cancel);
    const id = ++this.#lastId;
    this.#running.add(id, { run, scans, queryId: fragment.queryId, fail });
    try {
      const end = await run.ended;
      const stats = run.withSenders(statsOf(scans.close(), end));
      this.#count(workloadGroup, end);
      if (end.error) {
        void replies.send({ spent: stats });
        throw end.limitHit
          ? new BulkheadError(end.error.code, `${end.error.message}. Backend: ${this.address}`)
          : end.error;
      }
      const finishing = run.finish(end.lastRows, stats);
      if (finishing) await finishing;
    } finally {
      replies.signal.removeEventListener('abort', cancel);
      const closing = run.close();
      if (closing) await closing;
      this.#running.delete(id);
      if (this.#running.size === 0) this.#events.emit('idle');
    }
  }

  #count(group: string, { scannedRows, spilledBytes, limitHit }: FragmentEnd): void {
    this.#metrics.scannedRows.add(group, scannedRows);
    if (spilledBytes > 0) this.#metrics.spilledBytes.inc({ workload_group: group }, spilledBytes);
    if (limitHit) this.#metrics.limitHits.inc({ workload_group: group, limit: limitHit });
  }

  async #runSender(sender: Exchange_Sender, replies: ReplyStream<FragmentReply>, fail: Running['fail']): Promise<void> {
    const fragment = sender.fragment as Fragment;
    fragment.offersParcel = sender.address !== '';
    if (sender.address === '') return this.#runCounted(fragment, replies, fail);

    for await (const reply of this.#services.rpc.runFragment(sender.address, fragment, [replies.signal])) {
      await replies.send(reply);
    }
  }
}
