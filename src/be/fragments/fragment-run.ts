import { setMaxListeners } from 'node:events';
import { BulkheadError, toBulkheadError } from '../../common/errors.ts';
import { sumOperators, sumStats } from '../../common/fragment-stats.ts';
import type { ReplyStream } from '../../common/rpc/server.ts';
import type { Soon } from '../../common/soon.ts';
import {
  type Exchange,
  type Exchange_Sender,
  type Fragment,
  type FragmentReply,
  FragmentStats,
  type Rows,
} from '../../generated/fragment.ts';
import type { FragmentScans } from '../cache/fragment-scans.ts';
import {
  type FragmentEnd,
  type FragmentEvent,
  type FragmentHandle,
  type FragmentResources,
  fragmentFunctions,
  startFragment,
} from '../engine/native-fragment.ts';

/** Settles when the sender has ended, having given all its replies to `replies`. */
export type RunSender = (sender: Exchange_Sender, replies: ReplyStream<FragmentReply>) => Promise<void>;

const ENDED = new BulkheadError('CANCELLED', 'The fragment that reads these rows has ended');

/** One fragment in the engine, with the senders that feed its exchanges. It starts when it is made. */
export class FragmentRun {
  /** Resolves once the engine's threads have left the fragment, whether or not it failed. */
  readonly ended: Promise<FragmentEnd>;

  /** The latest that each has reported. */
  readonly #senderStats: Map<Exchange_Sender, FragmentStats> | undefined;
  readonly #exchanges: readonly Exchange[];
  readonly #native = fragmentFunctions();
  readonly #handle: FragmentHandle;
  readonly #replies: ReplyStream<FragmentReply>;
  /** Absent when there are no senders. */
  readonly #stopSenders: AbortController | undefined;
  /** For each full exchange, the senders that wait for room in it. */
  readonly #waiting: (() => void)[][] = [];
  #state: 'running' | 'ended' | 'closed' = 'running';
  #cancelReason: BulkheadError | undefined;
  #unacknowledged = 0;
  #isReporting = false;
  #abandon: ((reason: BulkheadError) => void) | undefined;
  #caughtUp: (() => void) | undefined;
  #settle: (end: FragmentEnd) => void = () => {};

  constructor(
    fragment: Fragment,
    resources: FragmentResources,
    runSender: RunSender,
    replies: ReplyStream<FragmentReply>,
  ) {
    this.#replies = replies;
    this.#exchanges = fragment.exchanges;
    this.ended = new Promise((resolve) => {
      this.#settle = resolve;
    });
    this.#handle = startFragment(fragment, resources, (event) => this.#onEvent(event));
    if (fragment.exchanges.length === 0) return;

    this.#senderStats = new Map();
    this.#stopSenders = new AbortController();
    const { signal } = this.#stopSenders;
    setMaxListeners(0, signal);
    for (const [index, exchange] of fragment.exchanges.entries()) {
      this.#feed(index, exchange, runSender, signal).catch((error) => this.cancel(toBulkheadError(error)));
    }
  }

  get hasCrashed(): boolean {
    return this.#native.fragmentCrashed(this.#handle);
  }

  cancel(reason: BulkheadError): void {
    this.#abandon?.(reason);
    if (this.#state !== 'running' || this.#cancelReason !== undefined) return;
    this.#cancelReason = reason;
    this.#native.cancelFragment(this.#handle, reason);
    this.#stopSenders?.abort(ENDED);
  }

  withSenders(own: FragmentStats): FragmentStats {
    const reported = this.#senderStats;
    if (!reported?.size) return own;
    const sent = this.#exchanges.flatMap(({ senders }) =>
      sumOperators(senders.map((sender) => reported.get(sender)?.operators ?? [])),
    );
    return { ...sumStats([own, ...reported.values()]), operators: [...own.operators, ...sent] };
  }

  /** Tells the caller what has been used so far, unless it has yet to read the last such news. */
  reportUsage(scans: Pick<FragmentScans, 'statsSoFar'>): void {
    if (this.#state !== 'running' || this.#isReporting) return;
    this.#isReporting = true;
    const spent = this.withSenders(
      FragmentStats.create({ ...scans.statsSoFar(), ...this.#native.fragmentUsage(this.#handle) }),
    );
    void this.#replies.send({ spent }).then(() => {
      this.#isReporting = false;
    });
  }

  /** Sends the last replies. If the reader is behind, it waits for it, so that what is queued stays charged. */
  finish(lastRows: Rows[], stats: FragmentStats): Soon<void> {
    if (this.#unacknowledged > 0) {
      return new Promise<void>((resolve, reject) => {
        this.#abandon = reject;
        this.#caughtUp = resolve;
      }).then(() => this.finish(lastRows, stats));
    }
    for (const rows of lastRows.slice(0, -1)) void this.#replies.send({ rows });
    void this.#replies.send({ rows: lastRows.at(-1), stats });
  }

  /** Frees the rows that the reader has not taken yet from the query's account. */
  close(): void {
    this.#state = 'closed';
    this.#native.closeFragment(this.#handle);
  }

  #onEvent(event: FragmentEvent): void {
    if (event.kind === 'rows') {
      this.#unacknowledged++;
      void this.#replies.send({ rows: event.rows }).then(() => {
        if (--this.#unacknowledged === 0) this.#caughtUp?.();
        if (this.#state !== 'closed') this.#native.acknowledgeRows(this.#handle);
      });
    } else if (event.kind === 'room') {
      this.#resumeSenders(event.exchange);
    } else {
      this.#state = 'ended';
      this.#stopSenders?.abort(ENDED);
      for (const exchange of this.#waiting.keys()) this.#resumeSenders(exchange);
      // The reason that was given has more in it than the engine's copy, such as which BE was lost.
      if (event.error && !event.limitHit) event.error = this.#cancelReason ?? event.error;
      this.#settle(event);
    }
  }

  async #feed(index: number, { senders }: Exchange, runSender: RunSender, signal: AbortSignal): Promise<void> {
    const take = async (sender: Exchange_Sender, reply: FragmentReply): Promise<void> => {
      const { rows, written, spent, stats = spent } = reply;
      if (written && !signal.aborted) void this.#replies.send({ written });
      if (stats) this.#senderStats?.set(sender, stats);
      if (rows && !signal.aborted) await this.#push(index, rows);
    };
    await Promise.all(senders.map((sender) => runSender(sender, { signal, send: (reply) => take(sender, reply) })));
    if (!signal.aborted) this.#native.endExchange(this.#handle, index);
  }

  #push(exchange: number, rows: Rows): Promise<void> | undefined {
    try {
      if (this.#native.pushRows(this.#handle, exchange, rows)) return;
    } catch (error) {
      this.cancel(toBulkheadError(error));
      return;
    }
    this.#waiting[exchange] ??= [];
    return new Promise((resume) => this.#waiting[exchange]?.push(resume));
  }

  #resumeSenders(exchange: number): void {
    for (const resume of this.#waiting[exchange]?.splice(0) ?? []) resume();
  }
}
