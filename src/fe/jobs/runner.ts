import { setTimeout as sleep } from 'node:timers/promises';
import type { Counter } from 'prom-client';
import { coalesce } from '../../common/coalesce.ts';
import { BulkheadError, messageOf } from '../../common/errors.ts';
import { counter } from '../../common/metrics.ts';
import { jobsTopic, type StoredJob, storedJobs, updateJob } from '../catalog/jobs.ts';
import { claimLease, RENEW_AFTER_MS } from '../catalog/leases.ts';
import type { Account } from '../state/access/directory.ts';
import type { Executions } from '../state/executions.ts';
import type { Execution } from '../state/session/execution.ts';
import type { Session } from '../state/session/session.ts';
import type { Sessions } from '../state/session/sessions.ts';
import type { Shared } from '../state/shared.ts';

const FIRST_RETRY_MS = 1000;
/** For a job that has ended while the catalog could not be told. */
const LAST_RETRY_MS = 10_000;
/** Node's timers hold 31 bits. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const FOLLOW_EVERY_MS = 500;

export const STOPPING = new BulkheadError('CANCELLED', 'The frontend is stopping');

/** What a job names no longer exists, so no later step can succeed. */
export class JobObsoleteError extends BulkheadError {
  constructor(message: string) {
    super('INVALID', message);
  }
}

export interface Job {
  /** Completes "could not ...", and labels the metric of failures. */
  readonly kind: string;
  /** The jobs of one lane take their steps one at a time. */
  readonly lane?: string;
  readonly firstDelayMs?: number;
  /** A failed step is tried again after waits that double up to this. Without it, a failure ends the job. */
  readonly retryWithinMs?: number;
  /** Gives the wait before the next step, or undefined when the job is done. */
  step(signal: AbortSignal): Promise<number | undefined>;
  /** Records a failure for the job's owner. Without it, the failure is the operator's: logged and counted. */
  failed?(error: unknown, isLast: boolean): Promise<unknown>;
}

/** Whom work on the BEs is charged to. It is listed, killed and audited as a statement of theirs. */
export interface Payer {
  account: Account;
  clientHost: string;
  sql: string;
  settings: Partial<Pick<Session, 'database' | 'variables' | 'computeGroup'>>;
  /** It only looks whether there is work, and is neither audited nor counted. */
  isRepeat?: boolean;
}

interface Uses extends Pick<Shared, 'catalog' | 'frontendAddress' | 'registry' | 'log'> {
  sessions: Sessions;
  executions: Executions;
}

/** Runs all of an FE's background work. */
export class JobRunner {
  readonly #uses: Uses;
  readonly #stop = new AbortController();
  readonly #running = new Map<AbortController, Promise<unknown>>();
  readonly #lanes = new Map<string, Promise<unknown>>();
  readonly #failures: Counter<'task'>;
  readonly stopped = this.#stop.signal;

  constructor(uses: Uses) {
    this.#uses = uses;
    const [name, help] = ['bulkhead_fe_upkeep_failures_total', 'Failed attempts at background work, by its kind'];
    this.#failures = counter(uses.registry, name, help, ['task']);
  }

  /** Runs a job on this FE. Gives the function that cancels it. */
  start(job: Job): () => void {
    const own = new AbortController();
    if (this.stopped.aborted) own.abort(STOPPING);
    this.#running.set(
      own,
      this.#drive(job, own.signal).finally(() => this.#running.delete(own)),
    );
    return () => own.abort(STOPPING);
  }

  every(kind: string, periodMs: number, work: (signal: AbortSignal) => Promise<unknown>): () => void {
    this.#failures.inc({ task: kind }, 0);
    const step = (signal: AbortSignal): Promise<number> => work(signal).then(() => periodMs);
    return this.start({ kind, firstDelayMs: periodMs, retryWithinMs: periodMs, step });
  }

  /** Runs the catalog's unfinished jobs of a kind while this FE holds their lease, and records their failures. */
  async follow(kind: string, define: (stored: StoredJob) => Omit<Job, 'kind' | 'failed'>): Promise<void> {
    const { catalog, frontendAddress } = this.#uses;
    const unfinished = await catalog.mirror(jobsTopic(kind), (tx) => storedJobs(tx, kind, 'active'));
    const cancels = new Map<number, () => void>();
    let [isHeld, askedAtMs] = [false, 0];
    const reconcile = coalesce(async () => {
      if (unfinished.current.length > 0 && Date.now() - askedAtMs > RENEW_AFTER_MS && !this.stopped.aborted) {
        askedAtMs = Date.now();
        isHeld = await claimLease(catalog, kind, frontendAddress).catch(() => false);
      }
      const wanted = isHeld ? unfinished.current : [];
      for (const [id, cancel] of cancels)
        if (!wanted.some((stored) => stored.id === id) && cancels.delete(id)) cancel();
      for (const stored of wanted.filter(({ id }) => !cancels.has(id))) {
        const failed = (error: unknown, isLast: boolean): Promise<boolean> => {
          const outcome = { message: messageOf(error), finished_at_ms: Date.now() };
          return updateJob(catalog, stored, { ...outcome, status: isLast ? 'CANCELLED' : 'RUNNING' });
        };
        cancels.set(stored.id, this.start({ ...define(stored), kind, failed }));
      }
    });
    unfinished.onChange(() => reconcile().catch((err: unknown) => this.report(kind, { err })));
    this.every(kind, FOLLOW_EVERY_MS, reconcile);
  }

  /** For the part of a step that runs plans. `signal` cancels them. */
  charge<T>(
    { account, clientHost, sql, settings, isRepeat }: Payer,
    work: (execution: Execution) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    return this.#uses.sessions.within(account, clientHost, (session) => {
      signal?.throwIfAborted();
      const cancel = (): void => session.running?.cancel(signal?.reason);
      signal?.addEventListener('abort', cancel);
      const request = { sql, isRepeat, writesRows: true };
      const running = this.#uses.executions.run(Object.assign(session, settings), request, work);
      return running.finally(() => signal?.removeEventListener('abort', cancel));
    });
  }

  /** For a failure that a step has got past. */
  report(kind: string, details: { err: unknown; table?: string }): void {
    this.#failures.inc({ task: kind });
    this.#uses.log.warn(details, `could not ${kind}; will try again`);
  }

  /** Cancels every job, and waits for its step to end. Stored jobs stay as they are, for the next FE. */
  async stop(): Promise<void> {
    for (const controller of [this.#stop, ...this.#running.keys()]) controller.abort(STOPPING);
    await Promise.all(this.#running.values());
  }

  async #drive(job: Job, signal: AbortSignal): Promise<void> {
    let failures = 0;
    for (let delayMs: number | undefined = job.firstDelayMs ?? 0; delayMs !== undefined; ) {
      try {
        for (; delayMs > 0; delayMs -= LONGEST_TIMER_MS)
          await sleep(Math.min(delayMs, LONGEST_TIMER_MS), 0, { signal });
        delayMs = await this.#step(job, signal);
        failures = 0;
      } catch (error) {
        if (signal.aborted || (await this.#endsBy(job, error))) return;
        delayMs = Math.min(FIRST_RETRY_MS * 2 ** failures++, job.retryWithinMs ?? LAST_RETRY_MS);
      }
    }
  }

  #step(job: Job, signal: AbortSignal): Promise<number | undefined> {
    const step = (): Promise<number | undefined> => (signal.aborted ? Promise.reject(signal.reason) : job.step(signal));
    if (job.lane === undefined) return step();
    const taken = (this.#lanes.get(job.lane) ?? Promise.resolve()).then(step, step);
    this.#lanes.set(job.lane, taken);
    return taken;
  }

  /** A job goes on for as long as its end cannot be recorded. */
  async #endsBy(job: Job, error: unknown): Promise<boolean> {
    const isLast = job.retryWithinMs === undefined || error instanceof JobObsoleteError;
    try {
      await (job.failed ? job.failed(error, isLast) : this.report(job.kind, { err: error }));
      return isLast;
    } catch (err) {
      this.report(job.kind, { err });
      return false;
    }
  }
}
