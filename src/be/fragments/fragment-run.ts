import { setMaxListeners } from 'node:events';
import type { Carriers } from '../../common/carriers/carriers.ts';
import type { Payer } from '../../common/carriers/contract.ts';
import { BulkheadError, invalid, toBulkheadError } from '../../common/errors.ts';
import { sumOperators, sumStats } from '../../common/fragment-stats.ts';
import type { ReplyStream } from '../../common/rpc/server.ts';
import type { Soon } from '../../common/soon.ts';
import { Stop } from '../../common/stop.ts';
import {
  type Exchange,
  type Exchange_Sender,
  type Fragment,
  type FragmentReply,
  FragmentStats,
  type Rows,
} from '../../generated/fragment.ts';
import type { Parcel } from '../../generated/table.ts';
import type { FragmentScans } from '../cache/fragment-scans.ts';
import {
  type FragmentEnd,
  type FragmentEvent,
  type FragmentHandle,
  type FragmentResources,
  fragmentFunctions,
  startFragment,
} from '../engine/native-fragment.ts';
import { feedExchange, sendRows } from './carried-rows.ts';

/** Settles when the sender has ended, having given all its replies to `replies`. */
export type RunSender = (sender: Exchange_Sender, replies: ReplyStream<FragmentReply>) => Promise<void>;

export interface RunHelpers {
  runSender: RunSender;
  carriers: Pick<Carriers, 'offer' | 'run'>;
  payerOf(group: string): Payer;
}

const ENDED = new BulkheadError('CANCELLED', 'The fragment that reads these rows has ended');

/** One fragment in the engine, with the senders that feed its exchanges. It starts when it is made. */
export class FragmentRun {
  /** Resolves once the engine's threads have left the fragment, whether or not it failed. */
  readonly ended: Promise<FragmentEnd>;

  /** The latest that each has reported. */
  readonly #senderStats: Map<Exchange_Sender, FragmentStats> | undefined;
  readonly #exchanges: readonly Exchange[];
  readonly #helpers: RunHelpers;
  readonly #group: string;
  readonly #native = fragmentFunctions();
  readonly #handle: FragmentHandle;
  readonly #replies: ReplyStream<FragmentReply>;
  /** Absent when there are no senders. */
  readonly #stopSenders: AbortController | undefined;
  /** For each full exchange, the senders that wait for room in it. */
  readonly #waiting: (() => void)[][] = [];
  /** What carriers are doing with it. */
  #trips: Promise<unknown> | undefined;
  #parcel: Stop | undefined;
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
    helpers: RunHelpers,
    replies: ReplyStream<FragmentReply>,
  ) {
    this.#helpers = helpers;
    this.#group = fragment.workloadGroup;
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
      // Those that its own end has stopped are no failure, though its reader may still be behind.
      this.#feed(index, exchange, signal).catch((error) => signal.aborted || this.cancel(toBulkheadError(error)));
    }
  }

  get hasCrashed(): boolean {
    return this.#native.fragmentCrashed(this.#handle);
  }

  cancel(reason: BulkheadError): void {
    this.#abandon?.(reason);
    this.#parcel?.abort(reason);
    if (this.#cancelReason !== undefined) return;
    this.#cancelReason = reason;
    if (this.#state !== 'running') return;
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
      if (this.#cancelReason) throw this.#cancelReason;
      return new Promise<void>((resolve, reject) => {
        this.#abandon = reject;
        this.#caughtUp = resolve;
      }).then(() => this.finish(lastRows, stats));
    }
    for (const rows of lastRows.slice(0, -1)) void this.#replies.send({ rows });
    void this.#replies.send({ rows: lastRows.at(-1), stats });
  }

  /** Frees the rows that the reader has not taken yet from the query's account. */
  close(): Soon<unknown> {
    this.#state = 'closed';
    this.#native.closeFragment(this.#handle);
    this.#parcel?.abort(ENDED);
    return this.#trips;
  }

  #onEvent(event: FragmentEvent): void {
    if (event.kind === 'rows') {
      this.#unacknowledged++;
      void this.#replies.send({ rows: event.rows }).then(() => {
        this.#noteTaken();
        if (this.#state !== 'closed') this.#native.acknowledgeRows(this.#handle);
      });
    } else if (event.kind === 'parcel') {
      this.#offerParcel();
    } else if (event.kind === 'room') {
      this.#resumeSenders(event.exchange);
    } else if (event.kind === 'done') {
      this.#state = 'ended';
      this.#stopSenders?.abort(ENDED);
      for (const exchange of this.#waiting.keys()) this.#resumeSenders(exchange);
      // The reason that was given has more in it than the engine's copy, such as which BE was lost.
      if (event.error && !event.limitHit) event.error = this.#cancelReason ?? event.error;
      if (event.error) this.#parcel?.abort(event.error);
      this.#settle(event);
    }
  }

  #noteTaken(): void {
    if (--this.#unacknowledged === 0) this.#caughtUp?.();
  }

  #offerParcel(): void {
    const { carriers, payerOf } = this.#helpers;
    this.#parcel = new Stop();
    let isClaimed = false;
    const ticket = carriers.offer(
      async (run, options) => {
        if (isClaimed) throw invalid('The rows of a fragment can be collected only once');
        isClaimed = true;
        const sending = run(sendRows, this.#native.lendFragment(this.#handle), options);
        const fail = (error: unknown): void => this.cancel(toBulkheadError(error));
        this.#trips = Promise.allSettled([this.#trips, sending.then(() => this.#noteTaken(), fail)]);
        await sending;
      },
      () => payerOf(this.#group),
      this.#parcel.signal,
    );
    this.#unacknowledged++;
    void this.#replies.send({ ticket });
  }

  async #feed(exchange: number, { senders }: Exchange, signal: AbortSignal): Promise<void> {
    const feedFrom = async (sender: Exchange_Sender): Promise<void> => {
      let collecting: Promise<void> | undefined;
      const take = async ({ rows, ticket, written, spent, stats = spent }: FragmentReply): Promise<void> => {
        if (stats) this.#senderStats?.set(sender, stats);
        if (signal.aborted) return;
        if (written) void this.#replies.send({ written });
        if (ticket) collecting = this.#collect(exchange, { address: sender.address, ticket }, signal);
        if (rows) await this.#push(exchange, rows);
      };
      await this.#helpers.runSender(sender, { signal, send: take });
      await collecting;
    };
    await Promise.all(senders.map(feedFrom));
    if (!signal.aborted) this.#native.endExchange(this.#handle, exchange);
  }

  #collect(exchange: number, parcel: Parcel, signal: AbortSignal): Promise<void> {
    const { carriers, payerOf } = this.#helpers;
    const order = { loan: this.#native.lendFragment(this.#handle), exchange, parcel };
    const answer = (): Soon<void> => (signal.aborted ? undefined : this.#awaitRoom(exchange));
    const collecting = carriers
      .run(feedExchange, order, { payer: payerOf(this.#group), signal, answer })
      .catch((error) => (signal.aborted ? undefined : this.cancel(toBulkheadError(error))));
    this.#trips = Promise.allSettled([this.#trips, collecting]);
    return collecting;
  }

  #push(exchange: number, rows: Rows): Soon<void> {
    try {
      if (!this.#native.pushRows(this.#handle, exchange, rows)) return this.#awaitRoom(exchange);
    } catch (error) {
      this.cancel(toBulkheadError(error));
    }
  }

  #awaitRoom(exchange: number): Soon<void> {
    if (!this.#native.isExchangeFull(this.#handle, exchange)) return;
    this.#waiting[exchange] ??= [];
    return new Promise((resume) => this.#waiting[exchange]?.push(resume));
  }

  #resumeSenders(exchange: number): void {
    for (const resume of this.#waiting[exchange]?.splice(0) ?? []) resume();
  }
}
